// SPDX-License-Identifier: MIT
/* The flags of pcmalloc compare. */
#include "compare.h"

#define DEFAULT_RUNS 5
#define DEFAULT_WAIT_SECONDS 60

static const struct metric_info built_in[FIRST_USER_METRIC] = {
	[WALL_TIME] = { "seconds", "seconds", "time", 1, 3, LOWER_IS_BETTER },
	[CPU_TIME] = { "cpu_seconds", "CPU seconds", "CPU time", 1, 3, LOWER_IS_BETTER },
	[LOAD_CPU_TIME] = { "load_cpu_seconds", "under load", "CPU in load", 1, 3,
			    LOWER_IS_BETTER },
	[CPU_PER_REQUEST] = { "cpu_seconds_per_request", "CPU us/request", "CPU/request", 1e-6,
			      SIGNIFICANT_DIGITS, LOWER_IS_BETTER },
	[PEAK_MEMORY] = { "peak_bytes", "peak MiB", "peak memory", MiB, 1, LOWER_IS_BETTER },
	[PEAK_ANONYMOUS] = { "peak_anonymous_bytes", "peak anon", NULL, MiB, 1, LOWER_IS_BETTER },
	[IDLE_MEMORY] = { "idle_bytes", "idle MiB", "idle memory", MiB, 1, LOWER_IS_BETTER },
	[IDLE_ANONYMOUS] = { "idle_anonymous_bytes", "idle anon", NULL, MiB, 1, LOWER_IS_BETTER },
	[PAGE_FAULTS] = { "page_faults", "faults", "page faults", 1, 0, LOWER_IS_BETTER },
};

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

static void apply_flag(struct plan *plan, int flag)
{
	struct contender_request *request = &plan->contenders;

	switch (flag) {
	case 'r':
		plan->runs = parse_runs(optarg);
		break;
	case 'a':
		request->only = optarg;
		break;
	case 'W':
		*append(request->libraries, request->nr_libraries) = optarg;
		break;
	case 'o':
		*append(request->options, request->nr_options) = optarg;
		break;
	case 'm':
		user_metric_add(plan, optarg);
		break;
	case 'p':
		plan->paired = true;
		break;
	case 'f':
		plan->any_status = true;
		break;
	case 't':
		plan->timeout = (double)parse_seconds("--timeout", optarg) / 1000 ?: INFINITY;
		break;
	case 'j':
		plan->json = true;
		break;
	case 'H':
		plan->html = optarg;
		break;
	case 'l':
		plan->load = optarg;
		break;
	case 'R':
		plan->ready = optarg;
		break;
	case 'w':
		plan->wait_seconds = (double)parse_seconds("--wait", optarg) / 1000;
		break;
	case 'i':
		plan->idle_seconds = parse_idle(optarg);
	}
}

/* A metric without a label gets no verdict, which here would not be one on the same work. */
static void choose_time_metric(struct plan *plan)
{
	if (plan->count_metric)
		plan->time_metric = CPU_PER_REQUEST;
	else if (plan->paired)
		plan->time_metric = plan->load ? LOAD_CPU_TIME : CPU_TIME;
	else
		plan->time_metric = WALL_TIME;
	if (plan->time_metric != LOAD_CPU_TIME)
		plan->metrics[LOAD_CPU_TIME].label = NULL;
	if (plan->time_metric == LOAD_CPU_TIME || plan->time_metric == CPU_PER_REQUEST)
		plan->metrics[CPU_TIME].label = NULL;
}

void plan_parse(struct plan *plan, int argc, char **argv)
{
	static const struct option flags[] = {
		{ "runs", required_argument, NULL, 'r' },
		{ "only", required_argument, NULL, 'a' },
		{ "with", required_argument, NULL, 'W' },
		{ "option", required_argument, NULL, 'o' },
		{ "metric", required_argument, NULL, 'm' },
		{ "paired", no_argument, NULL, 'p' },
		{ "ignore-failure", no_argument, NULL, 'f' },
		{ "timeout", required_argument, NULL, 't' },
		{ "json", no_argument, NULL, 'j' },
		{ "html", required_argument, NULL, 'H' },
		{ "load", required_argument, NULL, 'l' },
		{ "ready", required_argument, NULL, 'R' },
		{ "wait", required_argument, NULL, 'w' },
		{ "idle", required_argument, NULL, 'i' },
		{ 0 },
	};
	bool for_a_server = false;
	int flag;

	*plan = (struct plan){
		.arguments = argv + 1,
		.idle_seconds = DEFAULT_IDLE_SECONDS,
		.wait_seconds = DEFAULT_WAIT_SECONDS,
		.nr_metrics = FIRST_USER_METRIC,
	};
	memcpy(plan->metrics, built_in, sizeof(built_in));
	while ((flag = next_flag(argc, argv, "+r:o:", flags)) != -1) {
		for_a_server |= flag == 'R' || flag == 'w' || flag == 'i';
		apply_flag(plan, flag);
	}
	if (optind == argc)
		fail_usage("expected a command to run");
	if (for_a_server && !plan->load)
		fail_usage("--ready, --wait and --idle are for a server, which needs --load");
	choose_time_metric(plan);
	if (!plan->runs && !plan->paired)
		plan->runs = DEFAULT_RUNS;
	plan->command = argv + optind;
}
