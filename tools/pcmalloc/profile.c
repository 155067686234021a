// SPDX-License-Identifier: MIT
/* pcmalloc profile */
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "commands.h"
#include "options/value.h"
#include "profile.h"
#include "profile/sampler.h"

#define DEFAULT_DURATION_MS 10000
#define NO_DURATION UINT64_MAX
#define POLL_MS 100

static u64 current_session(const struct target *target)
{
	struct profile_table table;

	if (!target_read(target, target->anchor.profile, &table, sizeof(table)))
		target_corrupt(target, "its profile is not mapped");
	return table.session;
}

/* An idle process may not have heard its last requests yet. */
static bool asked_to_sample(const struct target *target)
{
	struct options values = target->options;

	for (size_t i = 0; i < option_count; i++)
		if (target->mailbox.set[i] && option_table[i].live)
			option_store(&values,
				     &(struct option_setting){ .info = &option_table[i],
							       .value = target->mailbox.value[i] });
	return sampler_wanted(&values);
}

static void start_sampling(struct target *target)
{
	const bool restart = true;

	target_write(target, target->anchor.profile + offsetof(struct profile_table, restart),
		     &restart, sizeof(restart));
	target_set(target, "profile:on", 0);
}

/* Returns the time that passed, which is less than @duration if one of @signals came. */
static u64 watch(const struct target *target, u64 duration, const sigset_t *signals)
{
	u64 start = now_ms(), passed;

	while ((passed = now_ms() - start) < duration) {
		struct timespec pause = { .tv_nsec =
						  min_size(duration - passed, POLL_MS) * 1000000 };

		if (sigtimedwait(signals, NULL, &pause) > 0)
			return now_ms() - start;
		if (!target_alive(target))
			fail(EXIT_GONE,
			     "process %d (%s) exited; to profile a whole run, start it with profile_leaks:on",
			     target->pid, target->name);
	}
	return passed;
}

/* Leaves sampling as it found it, also when interrupted. */
static void sample_process(struct profile *profile, struct target *target, u64 duration)
{
	bool was_sampling = asked_to_sample(target);
	bool same_session = was_sampling && sampler_wanted(&target->options);
	u64 session = current_session(target);
	sigset_t signals, before;

	if (duration == NO_DURATION)
		duration = was_sampling ? 0 : DEFAULT_DURATION_MS;
	if (duration && isatty(STDERR_FILENO))
		warn_line("sampling process %d (%s) for %g s; Ctrl-C ends it early", target->pid,
			  target->name, duration / 1000.0);
	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, &before);
	if (!was_sampling)
		start_sampling(target);
	profile->duration_ms = watch(target, duration, &signals);
	target_refresh(target);
	if (!was_sampling)
		target_set(target, "profile:off", 0);
	sigprocmask(SIG_SETMASK, &before, NULL);

	/* A process that never woke up still holds the previous session's counts. */
	if (same_session || current_session(target) != session)
		profile_read_process(profile, target);
	if (!profile->sample_count)
		warn_line(
			"the profile is empty: process %d (%s) allocated too little while it was sampled",
			target->pid, target->name);
}

static FILE *open_output(const char *path)
{
	FILE *out = strcmp(path, "-") ? fopen(path, "we") : stdout;

	if (!out)
		fail(EXIT_FAILURE, "cannot write %s: %m", path);
	return out;
}

typedef void profile_writer(const struct profile *profile, FILE *out);

static profile_writer *writer_for(const char *path)
{
	const char *extension = strrchr(path, '.') ?: "";

	if (!strcasecmp(extension, ".folded"))
		return profile_write_folded;
	return strcasecmp(extension, ".txt") ? profile_write_pprof : profile_write_text;
}

int cmd_profile(int argc, char **argv)
{
	static const struct option flags[] = {
		{ "seconds", required_argument, NULL, 's' },
		{ "output", required_argument, NULL, 'o' },
		{ "folded", no_argument, NULL, 'f' },
		{ "text", no_argument, NULL, 't' },
		{ 0 },
	};
	static struct profile profile;
	profile_writer *writer = NULL;
	u64 duration = NO_DURATION;
	const char *path = NULL, *source;
	struct target target;
	FILE *out;

	for (int flag; (flag = next_flag(argc, argv, "o:", flags)) != -1;) {
		if (flag == 's')
			duration = parse_seconds("--seconds", optarg);
		else if (flag == 'o')
			path = optarg;
		else
			writer = flag == 'f' ? profile_write_folded : profile_write_text;
	}
	if (optind != argc - 1)
		fail_usage("give one process id or dump");
	source = argv[optind];
	if (!writer)
		writer = path ? writer_for(path) : profile_write_text;
	path = path ?: "-";

	if (source[strspn(source, "0123456789 \t\r\n")]) {
		if (duration != NO_DURATION)
			fail_usage("--seconds needs a process id, which '%s' is not", source);
		profile_read_dump(&profile, source);
		out = open_output(path);
	} else {
		target_open(&target, source);
		out = open_output(path);
		sample_process(&profile, &target, duration);
	}
	profile_symbolize(&profile);
	writer(&profile, out);
	if (out != stdout && (ferror(out) || fclose(out)))
		fail(EXIT_FAILURE, "cannot write %s: %m", path);
	return EXIT_SUCCESS;
}
