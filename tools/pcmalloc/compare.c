// SPDX-License-Identifier: MIT
/* pcmalloc compare: its flags, and the order of its runs. */
#include <fcntl.h>

#include "compare.h"

#define DEFAULT_RUNS 5
#define DEFAULT_WAIT_SECONDS 60
#define OUTPUT_LINES_SHOWN 10

static int parse_runs(const char *text)
{
	char *end;
	long runs = strtol(text, &end, 10);

	if (end[strspn(end, " \t\r\n")] || runs < 1 || runs > MAX_RUNS)
		fail_usage("--runs takes a whole number from 1 to %d, not '%s'", MAX_RUNS, text);
	return (int)runs;
}

static double parse_idle(const char *text)
{
	double seconds = (double)parse_seconds("--idle", text) / 1000;

	if (seconds && seconds < DECAY_SECONDS)
		fail_usage("--idle takes 0, or at least the %d s that allocators need to give "
			   "memory back",
			   DECAY_SECONDS);
	return seconds;
}

static struct plan parse_plan(int argc, char **argv)
{
	static const struct option flags[] = {
		{ "runs", required_argument, NULL, 'r' },
		{ "only", required_argument, NULL, 'a' },
		{ "with", required_argument, NULL, 'W' },
		{ "ignore-failure", no_argument, NULL, 'f' },
		{ "json", no_argument, NULL, 'j' },
		{ "load", required_argument, NULL, 'l' },
		{ "ready", required_argument, NULL, 'R' },
		{ "wait", required_argument, NULL, 'w' },
		{ "idle", required_argument, NULL, 'i' },
		{ 0 },
	};
	struct plan plan = {
		.runs = DEFAULT_RUNS,
		.idle_seconds = DEFAULT_IDLE_SECONDS,
		.wait_seconds = DEFAULT_WAIT_SECONDS,
	};
	bool for_a_server = false;
	int flag;

	while ((flag = next_flag(argc, argv, "+r:", flags)) != -1) {
		for_a_server |= flag == 'R' || flag == 'w' || flag == 'i';
		switch (flag) {
		case 'r':
			plan.runs = parse_runs(optarg);
			break;
		case 'a':
			plan.only = optarg;
			break;
		case 'W':
			if (plan.nr_libraries == MAX_CONTENDERS)
				fail_usage("at most %d allocators can be compared", MAX_CONTENDERS);
			plan.libraries[plan.nr_libraries++] = optarg;
			break;
		case 'f':
			plan.any_status = true;
			break;
		case 'j':
			plan.json = true;
			break;
		case 'l':
			plan.load = optarg;
			break;
		case 'R':
			plan.ready = optarg;
			break;
		case 'w':
			plan.wait_seconds = (double)parse_seconds("--wait", optarg) / 1000;
			break;
		case 'i':
			plan.idle_seconds = parse_idle(optarg);
		}
	}
	if (optind == argc)
		fail_usage("expected a command to run");
	if (for_a_server && !plan.load)
		fail_usage("--ready, --wait and --idle are for a server, which needs --load");
	plan.command = argv + optind;
	return plan;
}

/* With the last lines that the command printed, made safe for a terminal. */
static void report_failure(const char *when, const struct outcome *outcome)
{
	const char *output = outcome->culprit.output;
	size_t end = outcome->culprit.output_length, start;
	int lines = 0;

	show_progress(NULL);
	warn_line("%s: %s", when, outcome->error);
	end -= end && output[end - 1] == '\n';
	for (start = end; start; start--)
		if (output[start - 1] == '\n' && ++lines == OUTPUT_LINES_SHOWN)
			break;
	for (size_t i = start; i < end; i++) {
		bool is_control = (u8)output[i] < ' ' && output[i] != '\n' && output[i] != '\t';

		if (i == start || output[i - 1] == '\n')
			fputs("  | ", stderr);
		fputc(is_control ? '?' : output[i], stderr);
	}
	if (end)
		fputc('\n', stderr);
}

/* It also warms the page cache for whoever is timed first. Returns the status to expect. */
static int run_untimed(struct plan plan, struct field *field)
{
	struct contender as_it_is = field_as_it_is();
	struct outcome outcome;

	show_progress("a first run, untimed");
	plan.idle_seconds = 0;
	outcome = run_once(&plan, &as_it_is, plan.any_status ? ANY_EXIT_STATUS : 0);
	if (outcome.error) {
		int error = outcome.culprit.exec_error;

		report_failure("cannot compare", &outcome);
		exit(!error ? EXIT_FAILURE : error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
	}
	field_displace_linked(field);
	return outcome.status;
}

static bool run_timed(const struct plan *plan, struct contender *contender, int status)
{
	struct outcome outcome = run_once(plan, contender, status);

	contender->error = outcome.error;
	if (outcome.error)
		report_failure(format("on %s", contender->name), &outcome);
	for (int measure = 0; measure < NR_MEASURES; measure++)
		series_add(&contender->measures[measure], outcome.measures[measure]);
	return !outcome.error;
}

int cmd_compare(int argc, char **argv)
{
	struct plan plan = parse_plan(argc, argv);
	static struct field field;
	bool all_ran = true;
	int status;

	/* If there is no standard input, no file of ours may take its place. */
	if (fcntl(STDIN_FILENO, F_GETFD) < 0)
		open("/dev/null", O_RDONLY);
	jobs_init(scratch_remove);
	scratch_create();
	field_find(&field, &plan);
	status = run_untimed(plan, &field);

	busy_watch_start();
	/* The order rotates, so that a change in the machine's load falls on all. */
	for (int round = 0; round < plan.runs; round++) {
		for (size_t turn = 0; turn < field.count; turn++) {
			struct contender *next = &field.contenders[(turn + round) % field.count];

			if (next->error)
				continue;
			show_progress(format("run %d of %d, %s", round + 1, plan.runs, next->name));
			all_ran &= run_timed(&plan, next, status);
		}
	}
	show_progress(NULL);
	print_report(&plan, &field, busy_watch_stop());
	return all_ran ? EXIT_SUCCESS : EXIT_FAILURE;
}
