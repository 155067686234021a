// SPDX-License-Identifier: MIT
/* What must be preloaded to get each allocator, into a program that may change its user. */
#include <gnu/lib-names.h>
#include <libgen.h>

#include "../../probe/probe.h"
#include "compare.h"

static const char *probe, *glibc;
/* What the glibc row preloads behind the probe. */
static const char *glibc_preload = "";

/* Starts a shell with @preload. Returns the library whose malloc it got, if that has such a name. */
static const char *try_preload(const char *preload, char *const *environment, struct job **job)
{
	static struct probe_log log;

	probe_log_begin(&log);
	job_free(*job);
	*job = job_start((struct job_spec){
		.argv = SHELL_ARGV(":"),
		.input = NO_INPUT,
		.preload = format("%s:%s", probe, preload),
		.environment = environment,
	});
	job_finish(*job);
	return probe_log_library_with(&log, preload);
}

static const char *trial(struct contender *contender, struct job **job)
{
	char *const *environment = contender->environment.changes;
	const char *path = contender->preload;

	if (!path) {
		contender->library = glibc;
		return NULL;
	}
	if (!strchr(path, '/'))
		path = try_preload(path, environment, job);
	if (!path)
		return format("%s is not installed, or does not replace malloc",
			      contender->preload);
	contender->library = path;
	contender->preload = scratch_share(path);
	if (!try_preload(contender->preload, environment, job))
		return format("%s cannot be preloaded, or does not replace malloc", path);
	return NULL;
}

void preloads_find(struct contenders *contenders, struct contender_request request)
{
	struct job *job = NULL;

	probe = scratch_share(beside_us(PROBE_LIBRARY));
	glibc = try_preload(LIBC_SO, NULL, &job);
	job_free(job);
	if (!glibc)
		fail(EXIT_FAILURE, "cannot preload %s; if it is mounted noexec, set TMPDIR", probe);
	request.trial = trial;
	contenders_find(contenders, &request);
}

const char *preload_of(const struct contender *contender)
{
	const char *library = contender ? contender->preload ?: glibc_preload : "";

	return *library ? format("%s:%s", probe, library) : probe;
}

const char *preload_expected(const struct contender *contender)
{
	return contender ? contender->preload ?: glibc : NULL;
}

/* Each build of pcmalloc has its own library with jemalloc's API beside it. */
static void use_jemalloc_api(struct contender *contender)
{
	const char *library =
		format("%s/libpcmalloc-jemalloc.so", dirname(format("%s", contender->library)));

	if (access(library, R_OK)) {
		add_note(format("%s is missing, so %s does not replace mallocx", library,
				contender->name));
		return;
	}
	contender->library = library;
	contender->preload = scratch_share(library);
}

void preloads_displace_linked(struct contenders *contenders, struct probe_log *log)
{
	const char *linked = probe_log_library_other_than(log, glibc);

	if (!linked)
		return;
	add_note(format("the command brings %s along. Each row replaces its malloc and new, but "
			"only pcmalloc replaces calls such as jemalloc's mallocx",
			linked));
	/* Allocators define C++'s new as well. That of libstdc++ calls malloc. */
	glibc_preload = format("%s:libstdc++.so.6", glibc);
	if (!probe_log_library_with(log, "libjemalloc.so"))
		return;
	for (int i = 0; i < contenders->count; i++)
		if (contenders->list[i].ours)
			use_jemalloc_api(&contenders->list[i]);
}
