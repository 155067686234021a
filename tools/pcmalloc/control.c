// SPDX-License-Identifier: MIT
/* pcmalloc trim and pcmalloc set. */
#include "commands.h"
#include "remote_heap.h"

/* A helper thread with nothing to do looks at the mailbox every two seconds. */
#define DEFAULT_WAIT_MS 3000

/* Leaves optind at the PID. */
static u64 parse_wait(int argc, char **argv)
{
	static const struct option flags[] = { { "wait", required_argument, NULL, 'w' }, { 0 } };
	u64 wait_ms = DEFAULT_WAIT_MS;

	while (next_flag(argc, argv, "", flags) != -1)
		wait_ms = parse_seconds("--wait", optarg);
	return wait_ms;
}

static void print_waiting(const struct target *target)
{
	printf("waiting: process %d (%s) will act at its next allocation\n", target->pid,
	       target->name);
}

static double resident_mib(struct target *target)
{
	struct snapshot snapshot = { 0 };

	remote_snapshot(target, &snapshot);
	return (double)snapshot.totals.resident / MiB;
}

int cmd_trim(int argc, char **argv)
{
	u64 wait_ms = parse_wait(argc, argv);
	struct target target;
	double before;

	if (argc - optind != 1)
		fail_usage("expected one PID");
	target_open(&target, argv[optind]);
	before = resident_mib(&target);
	if (target_ask_trim(&target) && target_await(&target, wait_ms))
		printf("done: the heap of process %d (%s) went from %.1f to %.1f MiB resident\n",
		       target.pid, target.name, before, resident_mib(&target));
	else
		print_waiting(&target);
	return EXIT_SUCCESS;
}

int cmd_set(int argc, char **argv)
{
	u64 wait_ms = parse_wait(argc, argv);
	struct target target;
	char *settings;

	if (argc - optind < 2)
		fail_usage("expected a PID and NAME:VALUE");
	/* Joined by blanks, "limit = 2 G" means the same with and without quotes. */
	settings = format_string("%s", argv[optind + 1]);
	for (int i = optind + 2; i < argc; i++) {
		char *longer = format_string("%s %s", settings, argv[i]);

		free(settings);
		settings = longer;
	}
	target_open(&target, argv[optind]);
	if (target_set(&target, settings, wait_ms))
		printf("done: process %d (%s) has the new settings\n", target.pid, target.name);
	else
		print_waiting(&target);
	free(settings);
	return EXIT_SUCCESS;
}
