// SPDX-License-Identifier: MIT
/* pcmalloc compare: the order of its runs. */
#include "../../measure/output_file.h"
#include "compare.h"

#define OUTPUT_LINES_SHOWN 10
/* Enough for the summary of a load generator, in which the user must find the figure. */
#define OUTPUT_LINES_FOR_A_PATTERN 30
#define OUTPUT_COLUMNS_SHOWN 300

/* Without --timeout, a run hangs once it has taken this many times the first, and a minute more. */
#define HANG_FACTOR 10
#define HANG_SECONDS 60

struct session {
	struct plan plan;
	struct contenders contenders;
	struct comparison comparison;
	struct probe_log logs[MAX_CONTENDERS];
	/* Of the untimed run. */
	int status;
	double seconds, peak_bytes;
};

static void show_end_of(const char *output, int lines)
{
	const char *end = output + strlen(output), *line;

	while (end > output && end[-1] == '\n')
		end--;
	for (line = end; line > output; line--)
		if (line[-1] == '\n' && !--lines)
			break;
	for (size_t length; line < end; line += length + 1) {
		char *text;

		length = strcspn(line, "\n");
		text = format("%.*s", (int)min_size(length, OUTPUT_COLUMNS_SHOWN), line);
		for (char *tab; (tab = strchr(text, '\t'));)
			*tab = ' ';
		fprintf(stderr, "  | %s\n", make_readable(text));
		free(text);
	}
}

static void report_failure(const char *when, const struct run *run)
{
	bool has_patterns = run->plan->nr_metrics > FIRST_USER_METRIC;

	progress_clear();
	warn_line("%s: %s", when, run->error);
	if (run->culprit)
		show_end_of(run->culprit->output,
			    has_patterns ? OUTPUT_LINES_FOR_A_PATTERN : OUTPUT_LINES_SHOWN);
}

static void __noreturn fail_without_results(void)
{
	progress_clear();
	fail(EXIT_FAILURE, "interrupted before any timed run had finished");
}

/* The untimed run checks the command, and warms the page cache for the first timed one. */
static void run_untimed(struct session *session)
{
	const struct plan *plan = &session->plan;
	struct run run = {
		.plan = plan,
		.log = &session->logs[0],
		.expected_status = plan->any_status ? ANY_EXIT_STATUS : 0,
		.timeout = plan->timeout ?: INFINITY,
		.sharers = 1,
	};
	double started = now_seconds();

	progress_plan(1, 0);
	progress_show("a first run, untimed");
	if (plan->paired)
		paired_check_begin();
	run_together(&run, 1);
	if (jobs_interrupted())
		fail_without_results();
	if (run.error) {
		int error = run.culprit ? run.culprit->exec_error : 0;

		report_failure("cannot compare", &run);
		exit(!error ? EXIT_FAILURE : error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
	}
	session->status = run.status;
	session->seconds = now_seconds() - started;
	session->peak_bytes = run.values[PEAK_MEMORY];
	run_free(&run);
	preloads_displace_linked(&session->contenders, run.log);
	if (plan->paired)
		paired_check_end(plan);
}

static struct run timed_run(struct session *session, int contender, int sharers)
{
	return (struct run){
		.plan = &session->plan,
		.contender = &session->contenders.list[contender],
		.log = &session->logs[contender],
		.expected_status = session->status,
		.sharers = sharers,
		.timeout = session->plan.timeout ?
				   session->plan.timeout * sharers :
				   ceil(HANG_FACTOR * session->seconds * sharers + HANG_SECONDS),
	};
}

/* Frees @run. One that was cut short by Ctrl-C leaves no trace. */
static void record(struct session *session, struct run *run)
{
	int contender = (int)(run->contender - session->contenders.list);
	struct result *result = &session->comparison.results[contender];

	if (!jobs_interrupted()) {
		result->error = run->error;
		result->trace = run->sampler.trace;
		comparison_add_run(&session->comparison, contender, run->values);
		if (run->error)
			report_failure(format("on %s", run->contender->name), run);
	}
	run_free(run);
}

static void take_turn(void *session, int contender)
{
	struct run run = timed_run(session, contender, 1);

	run_together(&run, 1);
	record(session, &run);
}

static void run_in_turns(struct session *session)
{
	const struct plan *plan = &session->plan;

	progress_plan(plan->runs * session->contenders.count,
		      session->seconds + (plan->load ? plan->idle_seconds : 0));
	for (int round = 0; round < plan->runs; round++)
		comparison_run_round(&session->comparison, round,
				     format("run %d of %d", round + 1, plan->runs), take_turn,
				     session);
}

/* Returns the sum of the runs' peak memory. */
static double run_paired_round(struct session *session, int round)
{
	static struct run runs[MAX_CONTENDERS];
	double peak_bytes = 0;
	int count = 0;

	for (int turn = 0; turn < session->contenders.count; turn++) {
		int contender = comparison_turn(&session->comparison, round, turn);

		if (contender >= 0)
			runs[count++] = timed_run(session, contender, session->contenders.count);
	}
	if (count)
		run_together(runs, count);
	for (int i = 0; i < count; i++) {
		peak_bytes += runs[i].values[PEAK_MEMORY];
		/* On shared CPUs, wall time is mostly that of the other runs. */
		runs[i].values[WALL_TIME] = NAN;
		record(session, &runs[i]);
	}
	return peak_bytes;
}

static void run_paired(struct session *session)
{
	struct plan *plan = &session->plan;
	int asked = plan->runs, rounds = asked ?: MOST_PAIRED_ROUNDS;
	double bytes = session->peak_bytes * session->contenders.count;

	plan->shared_cpus = paired_choose_cpus(plan, bytes);
	progress_plan(rounds, session->seconds * session->contenders.count +
				      (plan->load ? plan->idle_seconds : 0));
	for (int round = 0; round < rounds && !jobs_interrupted(); round++) {
		if (!asked && round >= LEAST_PAIRED_ROUNDS &&
		    paired_is_settled(&session->comparison))
			break;
		progress_show(
			format("round %d of %s%d", round + 1, asked ? "" : "at most ", rounds));
		paired_warm_memory(bytes);
		bytes = run_paired_round(session, round);
		progress_step_done();
	}
}

int cmd_compare(int argc, char **argv)
{
	static struct session session;
	struct comparison *comparison = &session.comparison;
	struct plan *plan = &session.plan;

	plan_parse(plan, argc, argv);
	if (plan->html)
		output_file_check(plan->html);
	jobs_init();
	scratch_create();
	preloads_find(&session.contenders, plan->contenders);
	comparison->contenders = &session.contenders;
	comparison->metrics = plan->metrics;
	comparison->nr_metrics = plan->nr_metrics;
	comparison->time_metric = plan->time_metric;
	comparison->paired = plan->paired;
	run_untimed(&session);

	busy_watch_start();
	if (plan->paired)
		run_paired(&session);
	else
		run_in_turns(&session);
	progress_clear();
	if (!comparison_has_results(comparison))
		fail_without_results();
	if (!print_report(plan, comparison, busy_watch_stop()) || comparison_failures(comparison))
		return EXIT_FAILURE;
	return EXIT_SUCCESS;
}
