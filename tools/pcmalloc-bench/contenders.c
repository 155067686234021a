// SPDX-License-Identifier: MIT
/* Decides what is compared. Each allocator is tried once before it is admitted. */
#include <stdlib.h>
#include <string.h>

#include "bench.h"
#include "pcmalloc.h"

static struct field allocators, starters, slot_readers;

static void admit(struct field *field, const struct contender *contender)
{
	if (field->count == MAX_CONTENDERS)
		errx(EXIT_USAGE, "at most %d allocators can be compared", MAX_CONTENDERS);
	field->contenders[field->count++] = *contender;
}

/* Fills in what only a run can tell. Returns NULL, or why @contender does not work. */
static const char *probe(struct contender *contender)
{
	struct run run;

	if (contender->preload && strpbrk(contender->preload, " :\n"))
		return format("%s cannot be preloaded: its path has a space, colon or newline",
			      contender->preload);
	contender->worker = beside_us("pcmalloc-bench-worker");
	run = run_worker(contender, "probe", 0, false);
	contender->library = run.library;
	contender->mode = run.mode;
	contender->ours = run.mode != NO_MODE;
	return run.error;
}

static void must_work(struct contender *contender)
{
	const char *error = probe(contender);

	if (error)
		errx(1, "%s", error);
}

static bool is_admitted(const char *name)
{
	for (size_t i = 0; i < allocators.count; i++)
		if (!strcasecmp(name, allocators.contenders[i].name))
			return true;
	return false;
}

static void add_pcmalloc(const char *rseq, int mode, const char *meaning)
{
	const char *inherited = getenv("PCMALLOC_CONF");
	struct contender contender = {
		.name = format("pcmalloc-%s", rseq),
		.meaning = meaning,
		.preload = beside_us("libpcmalloc.so.1"),
		.conf = inherited ? format("%s,rseq:%s", inherited, rseq) : format("rseq:%s", rseq),
	};

	if (!is_wanted(settings.only, contender.name))
		return;
	must_work(&contender);
	if (contender.mode == mode)
		admit(&allocators, &contender);
	else
		warnx("leaving out %s: this system does not offer that mode", contender.name);
}

static void add_peer_if_installed(const char *name, const char *soname)
{
	struct contender contender = { .name = name, .preload = soname };

	if (is_wanted(settings.only, name) && !probe(&contender))
		admit(&allocators, &contender);
}

static void add_library(const char *path)
{
	struct contender contender = {
		.name = name_library(path, is_admitted),
		.preload = strchr(path, '/') ? realpath(path, NULL) : path,
		.conf = getenv("PCMALLOC_CONF"),
	};

	if (!contender.preload)
		err(EXIT_USAGE, "%s", path);
	must_work(&contender);
	admit(&allocators, &contender);
}

static void check_wanted_were_found(void)
{
	const char *name = first_unavailable(settings.only, is_admitted);

	if (name)
		errx(EXIT_USAGE, "--only: no allocator named '%s' is available", name);
}

static void add_startup_contenders(void)
{
	struct contender empty = {
		.name = "empty-preload",
		.preload = beside_us("pcmalloc-bench-empty.so"),
	};

	starters = allocators;
	must_work(&empty);
	admit(&starters, &empty);
	starters.baseline = &starters.contenders[starters.count - 1];
}

static void add_slot_reader(const char *name)
{
	struct contender reader = {
		.name = name,
		.worker = beside_us("pcmalloc-bench-slots"),
		.argument = name,
		.mode = NO_MODE,
	};

	admit(&slot_readers, &reader);
}

void find_contenders(char **libraries, size_t count)
{
	add_pcmalloc("cid", PCMALLOC_MODE_RSEQ_CID, "rseq by concurrency id");
	add_pcmalloc("cpu", PCMALLOC_MODE_RSEQ_CPU, "rseq by CPU");
	add_pcmalloc("off", PCMALLOC_MODE_FALLBACK, "locks instead of rseq");
	for (const struct peer *peer = peers; peer->name; peer++)
		add_peer_if_installed(peer->name, peer->soname);
	for (size_t i = 0; i < count; i++)
		add_library(libraries[i]);
	check_wanted_were_found();

	add_startup_contenders();
	add_slot_reader("pcmalloc_slot_get");
	add_slot_reader("pthread_getspecific");
	add_slot_reader("__thread");
	slot_readers.baseline = &slot_readers.contenders[1];
}

const struct field *field_of(const struct workload *workload)
{
	if (workload->kind == SLOTS)
		return &slot_readers;
	return workload->kind == STARTUP ? &starters : &allocators;
}
