// SPDX-License-Identifier: MIT
/* The contenders of each kind of workload. */
#include "bench.h"

#define STARTUP_BASELINE "empty-preload"
#define SLOTS_BASELINE "pthread_getspecific"

static struct contenders allocators, starters, slot_readers;

static const char *trial(struct contender *contender, struct job **job)
{
	struct worker_report report;

	if (contender->preload && strpbrk(contender->preload, " :\n"))
		return format("%s cannot be preloaded: its path has a space, colon or newline",
			      contender->preload);
	*job = worker_start(contender, NULL, false);
	job_finish(*job);
	report = worker_report(*job);
	contender->library = report.library;
	contender->mode = report.mode;
	contender->ours |= report.mode != NO_MODE;
	return report.error;
}

static void add_empty_preload(void)
{
	struct contender empty = {
		.name = STARTUP_BASELINE,
		.preload = beside_us("pcmalloc-bench-empty.so"),
	};
	struct job *job = NULL;
	const char *error = trial(&empty, &job);

	if (error)
		errx(1, "%s", error);
	job_free(job);
	contenders_add(&starters, empty);
}

void find_contenders(struct contender_request request)
{
	static const char *const readers[] = { "pcmalloc_slot_get", SLOTS_BASELINE, "__thread" };

	/* A worker takes all of LD_PRELOAD for the allocator to measure. */
	unsetenv("LD_PRELOAD");
	request.trial = trial;
	contenders_find(&allocators, &request);
	starters = allocators;
	add_empty_preload();
	for (size_t i = 0; i < ARRAY_SIZE(readers); i++)
		contenders_add(&slot_readers,
			       (struct contender){ .name = readers[i], .mode = NO_MODE });
}

void choose_contenders(struct comparison *comparison, const struct workload *workload)
{
	comparison->contenders = &allocators;
	if (workload->kind == SLOTS) {
		comparison->contenders = &slot_readers;
		comparison->baseline = SLOTS_BASELINE;
	} else if (workload->kind == STARTUP) {
		comparison->contenders = &starters;
		comparison->baseline = STARTUP_BASELINE;
	}
}
