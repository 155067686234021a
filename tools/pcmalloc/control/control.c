// SPDX-License-Identifier: MIT
/* pcmalloc trim and pcmalloc set. All the processes are asked first, and then share one wait. */
#include <string.h>

#include "../stats/table.h"
#include "../target/selection.h"
#include "pageout.h"

/* A helper thread with nothing to do looks at the mailbox every two seconds. */
#define DEFAULT_WAIT_MS 3000

#define WAITING "waiting: process %d (%s) will act at its next allocation"

/* Leaves optind at the first argument that is no flag. */
static u64 parse_flags(int argc, char **argv, struct selection *selection)
{
	static const struct option known[] = {
		{ "wait", required_argument, NULL, 'w' },
		SELECTION_FLAGS,
		{ 0 },
	};
	u64 wait_ms = DEFAULT_WAIT_MS;
	int flag;

	while ((flag = next_flag(argc, argv, "", known)) != -1)
		if (!selection_add(selection, flag, optarg))
			wait_ms = parse_seconds("--wait", optarg);
	return wait_ms;
}

static void await_all(struct selection *selection, u64 wait_ms)
{
	u64 deadline = now_ms() + wait_ms;

	for_each_target(target, selection)
		target_await(target, sub_or_zero(deadline, now_ms()));
}

static double mib(u64 bytes)
{
	return (double)bytes / MiB;
}

/* What the processes that have not answered still hold. */
struct sleepers {
	size_t count, with_helper;
	u64 free, lazy;
	const char *obstacle; /* to taking the lazy pages */
};

static void take_from_sleepers(struct selection *selection, struct sleepers *sleepers)
{
	for_each_target(target, selection) {
		struct snapshot snapshot = { 0 };

		if (!target_await(target, 0) && remote_snapshot(target, &snapshot) &&
		    snapshot.totals.lazy_held)
			sleepers->obstacle = page_out_lazy(target) ?: sleepers->obstacle;
	}
}

static void print_trimmed(const struct reading *after, bool answered)
{
	u64 resident = after->gauges[GAUGE_RESIDENT];
	long change = after->step[GAUGE_RESIDENT];

	if (!answered && change < 0)
		printf(WAITING "; meanwhile its heap", after->pid, after->target->name);
	else if (!answered)
		printf(WAITING, after->pid, after->target->name);
	else
		printf("done: the heap of process %d (%s)", after->pid, after->target->name);
	if (answered && after->unknown[GAUGE_RESIDENT])
		printf(" is trimmed");
	else if (answered || change < 0)
		printf(" went from %.1f to %.1f MiB resident", mib(resident - change),
		       mib(resident));
	putchar('\n');
}

static void add_sleeper(struct sleepers *sleepers, const struct pcmalloc_stats *totals)
{
	sleepers->count++;
	sleepers->with_helper += totals->helper == PCMALLOC_HELPER_RUNNING;
	sleepers->free += totals->cached + totals->dirty;
	sleepers->lazy += totals->lazy_held;
}

static void print_hints(const struct sleepers *sleepers)
{
	if (sleepers->obstacle)
		printf("hint: %s of lazily freed pages stay until the kernel needs them: %s\n",
		       format_size(sleepers->lazy).text, sleepers->obstacle);
	if (sleepers->with_helper)
		puts("hint: a helper thread answers within 2 s, unless its process is stopped");
	if (sleepers->count > sleepers->with_helper && sleepers->free)
		printf("hint: only a process itself can give back its cached and dirty memory (%s in all).\n"
		       "hint: Send it work, or start it with purge_thread:always, which answers while it sleeps.\n",
		       format_size(sleepers->free).text);
}

int cmd_trim(int argc, char **argv)
{
	static struct selection selection;
	static struct readings readings;
	u64 wait_ms = parse_flags(argc, argv, &selection);
	struct sleepers sleepers = { 0 };
	unsigned int extras;
	struct reading total;
	bool *answered;

	for (int i = optind; i < argc; i++)
		selection_add(&selection, SELECT_PID, argv[i]);
	selection_open(&selection);
	extras = selection_is_bare(&selection) ? 0 : READINGS_PSS;
	readings_take(&readings, selection.targets, selection.count, extras);
	for_each_target(target, &selection)
		target_ask_trim(target);
	await_all(&selection, wait_ms);
	take_from_sleepers(&selection, &sleepers);

	/* Before the figures, so that those of a process that is done are from after its trim. */
	answered = resize_array(NULL, selection.count, sizeof(*answered));
	for_each_target(target, &selection)
		answered[target - selection.targets] = target_await(target, 0);
	readings_take(&readings, selection.targets, selection.count, extras);
	for (size_t i = 0; i < readings.count; i++) {
		const struct reading *reading = &readings.list[i];
		bool done = answered[reading->target - selection.targets];

		print_trimmed(reading, done);
		if (!done)
			add_sleeper(&sleepers, &reading->snapshot.totals);
	}
	free(answered);

	total = readings_total(&readings);
	if (extras && readings.count && !total.unknown[GAUGE_PSS])
		printf("total: %zu done, %zu waiting; the heap went from %.1f to %.1f MiB, with shared pages counted once\n",
		       readings.count - sleepers.count, sleepers.count,
		       mib(total.gauges[GAUGE_PSS] - total.growth[GAUGE_PSS]),
		       mib(total.gauges[GAUGE_PSS]));
	print_hints(&sleepers);
	return selection_report(&selection);
}

/* Joined by blanks, "limit = 2 G" means the same with and without quotes. */
static char *join_words(char **words, int count)
{
	char *text = format_string("%s", words[0]);

	for (int i = 1; i < count; i++) {
		char *longer = format_string("%s %s", text, words[i]);

		free(text);
		text = longer;
	}
	return text;
}

int cmd_set(int argc, char **argv)
{
	static struct selection selection;
	u64 wait_ms = parse_flags(argc, argv, &selection);
	size_t done = 0, waiting = 0;
	char *settings;

	/* No option's name starts with a digit. */
	while (optind < argc && strspn(argv[optind] + strspn(argv[optind], " \t"), "0123456789"))
		selection_add(&selection, SELECT_PID, argv[optind++]);
	if (optind == argc || !selection.selector_count)
		fail_usage("expected a PID, --tree, --name or --cgroup, and NAME:VALUE");
	settings = join_words(argv + optind, argc - optind);
	selection_open(&selection);
	for_each_target(target, &selection)
		target_ask_set(target, settings);
	free(settings);
	await_all(&selection, wait_ms);
	for_each_target(target, &selection) {
		if (target_await(target, 0) && target_accepted(target)) {
			printf("done: process %d (%s) has the new settings\n", target->pid,
			       target->name);
			done++;
		} else if (!target_failed(target)) {
			printf(WAITING "\n", target->pid, target->name);
			waiting++;
		}
	}
	if (!selection_is_bare(&selection))
		printf("total: %zu done, %zu waiting\n", done, waiting);
	return selection_report(&selection);
}
