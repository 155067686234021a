// SPDX-License-Identifier: MIT
/* Starts a worker and reads what it measured. */
#include <signal.h>
#include <sys/wait.h>

#include "bench.h"

struct job *worker_start(const struct contender *contender, const struct row *row, bool linger)
{
	bool slots = row && row->workload->kind == SLOTS;
	bool confined = row && row->workload->kind == CPU_SWEEP;
	struct cpu_mask cpus = sweep_cpus(confined ? row->point : 0);
	const char *argv[] = {
		beside_us(slots ? "pcmalloc-bench-slots" : "pcmalloc-bench-worker"),
		!row  ? "probe" :
		slots ? contender->name :
			row->workload->name,
		format("%ld", row ? row->point : 0),
		format("%g", settings.scale),
		linger ? "linger" : NULL,
		NULL,
	};

	return job_start((struct job_spec){
		.argv = (char *const *)argv,
		.input = NO_INPUT,
		.preload = contender->preload,
		.environment = contender->environment.changes,
		.cpus = confined ? &cpus : NULL,
	});
}

bool worker_is_lingering(const struct job *job)
{
	return job_command_is_running(job) && strstr(job->output, "\nidle\n");
}

static const char *value_of(const char *line, const char *name)
{
	size_t length = strlen(name);

	return !strncmp(line, name, length) && line[length] == ' ' ? line + length + 1 : NULL;
}

/* False if @line is not of the form "NAME VALUE" with a known name. */
static bool parse_line(struct worker_report *report, const char *line)
{
	const char *library = value_of(line, "library"), *mode = value_of(line, "mode");

	if (library)
		report->library = library;
	if (mode)
		report->mode = (int)strtol(mode, NULL, 10);
	for (int metric = 0; metric < NR_METRICS; metric++) {
		const char *value = value_of(line, metric_name(metric));

		if (value) {
			report->values[metric] = strtod(value, NULL);
			return true;
		}
	}
	return library || mode;
}

static const char *error_of(const struct job *job, const char *last_message)
{
	if (!job->status)
		return NULL;
	if (WIFSIGNALED(job->status) && WTERMSIG(job->status) == SIGALRM)
		return "timed out";
	return WIFEXITED(job->status) && last_message ? last_message :
							format("the worker %s", job_ending(job));
}

struct worker_report worker_report(const struct job *job)
{
	struct worker_report report = { .mode = NO_MODE };
	char *rest = format("%s", job->output);
	const char *last_message = NULL;

	for (int metric = 0; metric < NR_METRICS; metric++)
		report.values[metric] = NAN;
	for (const char *line; (line = strsep(&rest, "\n"));)
		if (*line && !parse_line(&report, line))
			last_message = value_of(line, "pcmalloc-bench-worker:") ?: line;
	report.values[PAGE_FAULTS] = job->page_faults;
	report.error = error_of(job, last_message);
	return report;
}
