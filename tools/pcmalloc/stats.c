// SPDX-License-Identifier: MIT
/* pcmalloc stats. */
#include <unistd.h>

#include "commands.h"
#include "remote_heap.h"

#define FORMAT_FLAGS (PCMALLOC_STATS_JSON | PCMALLOC_STATS_PROMETHEUS)
#define DETAIL_FLAGS (PCMALLOC_STATS_CLASSES | PCMALLOC_STATS_ARENAS | PCMALLOC_STATS_CPUS)
#define CLEAR_SCREEN "\033[H\033[J"

/* Beside PCMALLOC_STATS_*, which stand for themselves. */
enum {
	FLAG_WATCH = 'w',
	FLAG_INTERVAL = 'i'
};

static void write_to_stdout(void *context __maybe_unused, const char *text)
{
	fputs(text, stdout);
}

static void report(struct target *target, unsigned int flags, bool watch)
{
	static struct details details;
	struct snapshot snapshot = { .details = &details };

	if (!remote_snapshot(target, &snapshot))
		fail(target->failure->code == EXIT_GONE ? EXIT_SUCCESS : target->failure->code,
		     "%s", target->failure->text);
	if (!(flags & FORMAT_FLAGS))
		printf("%sprocess %d (%s)\n", watch && isatty(STDOUT_FILENO) ? CLEAR_SCREEN : "",
		       target->pid, target->name);
	snapshot_print(&snapshot, flags, write_to_stdout, NULL);
	if (watch && !(flags & PCMALLOC_STATS_JSON))
		putchar('\n');
}

int cmd_stats(int argc, char **argv)
{
	static const struct option known[] = {
		{ "json", no_argument, NULL, PCMALLOC_STATS_JSON },
		{ "prometheus", no_argument, NULL, PCMALLOC_STATS_PROMETHEUS },
		{ "classes", no_argument, NULL, PCMALLOC_STATS_CLASSES },
		{ "arenas", no_argument, NULL, PCMALLOC_STATS_ARENAS },
		{ "cpus", no_argument, NULL, PCMALLOC_STATS_CPUS },
		{ "all", no_argument, NULL, DETAIL_FLAGS },
		{ "watch", no_argument, NULL, FLAG_WATCH },
		{ "interval", required_argument, NULL, FLAG_INTERVAL },
		{ 0 },
	};
	unsigned int flags = 0;
	struct target_failure failure = { 0 };
	struct target target;
	u64 interval_ms = 1000;
	bool watch = false;
	int flag;

	while ((flag = next_flag(argc, argv, "", known)) != -1) {
		if (flag == FLAG_INTERVAL)
			interval_ms = max_size(parse_seconds("--interval", optarg), 10);
		if (flag == FLAG_INTERVAL || flag == FLAG_WATCH)
			watch = true;
		else
			flags |= flag;
	}
	if ((flags & FORMAT_FLAGS) == FORMAT_FLAGS)
		fail_usage("choose --json or --prometheus, not both");
	if (argc - optind != 1)
		fail_usage("expected one PID");

	target_open(&target, argv[optind]);
	report(&target, flags, watch);
	target.failure = &failure;
	while (watch && !fflush(stdout)) {
		sleep_ms(interval_ms);
		report(&target, flags, watch);
	}
	return EXIT_SUCCESS;
}
