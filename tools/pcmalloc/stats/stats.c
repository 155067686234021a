// SPDX-License-Identifier: MIT
/* pcmalloc stats. */
#include "../commands.h"
#include "../target/selection.h"
#include "../target/target_core.h"
#include "stats.h"

#define FORMAT_FLAGS (PCMALLOC_STATS_JSON | PCMALLOC_STATS_PROMETHEUS)

/* Beside PCMALLOC_STATS_*, which stand for themselves. */
enum {
	FLAG_WATCH = 'w',
	FLAG_INTERVAL = 'i',
	FLAG_LABEL = 'l'
};

/* Returns false, and prints nothing, if every target has failed. */
static bool report(const struct stats_request *request, struct readings *readings,
		   struct target *targets, size_t count)
{
	/* The findings need the rows too. */
	bool details =
		(request->flags & DETAIL_FLAGS) || !(request->flags & PCMALLOC_STATS_PROMETHEUS);

	readings_take(readings, targets, count,
		      (details ? READINGS_DETAILS : 0) | (request->single ? 0 : READINGS_PSS));
	if (!readings->count)
		return false;
	if (request->flags & PCMALLOC_STATS_JSON)
		stats_print_json(request, readings);
	else if (request->flags & PCMALLOC_STATS_PROMETHEUS)
		stats_print_metrics(request, readings, stdout);
	else
		stats_print_text(request, readings);
	if (request->watch && !(request->flags & PCMALLOC_STATS_JSON))
		putchar('\n');
	return true;
}

static bool await_next_report(const struct stats_request *request)
{
	if (!request->watch || fflush(stdout))
		return false;
	sleep_ms(request->interval_ms);
	return true;
}

/* @target has nowhere to record a failure. */
static int follow_one(const struct stats_request *request, struct target *target)
{
	static struct target_failure failure;
	static struct readings readings;

	report(request, &readings, target, 1);
	target->failure = &failure;
	while (await_next_report(request))
		if (!report(request, &readings, target, 1))
			fail(failure.code == EXIT_GONE ? EXIT_SUCCESS : failure.code, "%s",
			     failure.text);
	return EXIT_SUCCESS;
}

/* Workers come and go, so each report selects them afresh. Only the first has notes. */
static int follow_many(const struct stats_request *request, struct selection *selection)
{
	static struct readings readings;
	int code;

	report(request, &readings, selection->targets, selection->count);
	code = selection_report(selection);
	while (readings.count && await_next_report(request)) {
		selection_scan(selection);
		if (!report(request, &readings, selection->targets, selection->count))
			warn_line("no process is left");
	}
	return code;
}

static int report_core(struct stats_request *request, const char *path)
{
	static struct target target;

	if (request->watch)
		fail_usage("a core does not change, so there is nothing to watch");
	request->single = true;
	stats_check_labels(request);
	target_open_core(&target, path);
	return follow_one(request, &target);
}

static void parse_flags(int argc, char **argv, struct stats_request *request,
			struct selection *selection)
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
		{ "label", required_argument, NULL, FLAG_LABEL },
		SELECTION_FLAGS,
		{ 0 },
	};
	int flag;

	while ((flag = next_flag(argc, argv, "", known)) != -1) {
		if (flag == FLAG_INTERVAL)
			request->interval_ms = parse_interval(optarg);
		if (flag == FLAG_INTERVAL || flag == FLAG_WATCH)
			request->watch = true;
		else if (flag == FLAG_LABEL)
			stats_add_label(request, optarg);
		else if (!selection_add(selection, flag, optarg))
			request->flags |= flag;
	}
	if ((request->flags & FORMAT_FLAGS) == FORMAT_FLAGS)
		fail_usage("choose --json or --prometheus, not both");
	if (request->label_count && !(request->flags & PCMALLOC_STATS_PROMETHEUS))
		fail_usage("--label goes with --prometheus");
}

int cmd_stats(int argc, char **argv)
{
	static struct stats_request request = { .interval_ms = DEFAULT_INTERVAL_MS };
	static struct selection selection;

	parse_flags(argc, argv, &request, &selection);
	if (argc - optind == 1 && !selection.selector_count && names_file(argv[optind]))
		return report_core(&request, argv[optind]);
	for (int i = optind; i < argc; i++) {
		if (names_core(argv[i]))
			fail_usage("give processes or one core; %s must stand alone", argv[i]);
		selection_add(&selection, SELECT_PID, argv[i]);
	}
	request.single = selection_is_bare(&selection);
	stats_check_labels(&request);
	selection_open(&selection);
	return request.single ? follow_one(&request, selection.targets) :
				follow_many(&request, &selection);
}
