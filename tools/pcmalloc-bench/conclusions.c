// SPDX-License-Identifier: MIT
/* What the rows come to: the verdict, how sweeps grow, geometric means, and pcmalloc's losses. */
#include "bench.h"

/* The least ratio that is not printed as 1.00. */
#define LOSING_RATIO 1.005
#define LABEL_WIDTH 13
/* In place of a contender: the best peer of each row. */
#define BEST_PEER (-1)

static bool is_pattern(const struct row *row)
{
	return row->workload->kind == PATTERN;
}

static bool is_against_peers(const struct row *row)
{
	return !row->comparison.baseline;
}

/* The contenders of the rows that are against peers, or NULL if there is no such row. */
static const struct contenders *allocators(void)
{
	for (const struct row *row = rows; row; row = row->next)
		if (is_against_peers(row))
			return row->comparison.contenders;
	return NULL;
}

static struct difference difference_in(const struct row *row, int contender, int against,
				       enum metric metric)
{
	if (against == BEST_PEER)
		return comparison_to_baseline(&row->comparison, contender, metric);
	return comparison_difference(&row->comparison, contender, against, metric);
}

/* NAN if a row that @counts has no ratio: a mean without it would flatter. */
static struct difference geometric_mean(bool (*counts)(const struct row *row), int contender,
					int against, enum metric metric)
{
	double sum = 0, squared_noise = 0, count = 0;

	for (const struct row *row = rows; row; row = row->next) {
		if (counts(row)) {
			struct difference difference =
				difference_in(row, contender, against, metric);

			sum += log(difference.ratio);
			squared_noise += difference.noise * difference.noise;
			count++;
		}
	}
	return (struct difference){ exp(sum / count), sqrt(squared_noise) / count };
}

const char *row_verdict(const struct row *row)
{
	const struct contenders *contenders = row->comparison.contenders;
	int ours = contenders_first_ours(contenders);
	int baseline = comparison_baseline(&row->comparison, SECONDS);

	if (ours < 0 || baseline < 0)
		return NULL;
	return format("time of %s against %s: %s", contenders->list[ours].name,
		      contenders->list[baseline].name,
		      difference_in_words(difference_in(row, ours, baseline, SECONDS)));
}

static void report_verdict_on(const struct report *report, int contender, int against,
			      enum metric metric)
{
	int won = 0, lost = 0, open = 0;

	for (const struct row *row = rows; row; row = row->next) {
		struct difference difference;

		if (!is_against_peers(row))
			continue;
		difference = difference_in(row, contender, against, metric);
		if (!difference_is_clear(difference))
			open += !isnan(difference.ratio);
		else if (difference.ratio < 1)
			won++;
		else
			lost++;
	}
	report_item(
		report, LABEL_WIDTH, metric_infos()[metric].label,
		difference_in_words(geometric_mean(is_against_peers, contender, against, metric)));
	if (against == BEST_PEER)
		report_item(report, LABEL_WIDTH, "",
			    format("rows: %d won, %d lost, %d too close to call", won, lost, open));
}

static bool has_peer_to_judge_by(void)
{
	for (const struct row *row = rows; row; row = row->next)
		if (is_against_peers(row) && row_verdict(row))
			return true;
	return false;
}

/* The first pcmalloc is judged against the peers, and each variation against what it varies. */
void report_verdict(const struct report *report, double busy_share)
{
	const struct contenders *contenders = allocators();
	bool begun = false;

	for (int i = 0; contenders && i < contenders->count; i++) {
		int against = contenders_varied_by(contenders, i);

		if (i == contenders_first_ours(contenders) && has_peer_to_judge_by())
			against = BEST_PEER;
		else if (against < 0)
			continue;
		report_heading(report,
			       format("%s %s against %s",
				      begun ? "and" : "Verdict:", contenders->list[i].name,
				      against == BEST_PEER ? "the best peer of each row" :
							     contenders->list[against].name));
		report_verdict_on(report, i, against, SECONDS);
		report_verdict_on(report, i, against, PEAK_RSS);
		begun = true;
	}
	if (report_conditions(report, busy_share) || begun)
		report_gap(report);
}

/* NULL if the sweep has nothing to say of @contender. */
static const char *growth_in_words(const struct row *first, const struct row *last, int contender)
{
	double added =
		median(last, contender, OVERHEAD_BYTES) - median(first, contender, OVERHEAD_BYTES);
	double share = median(last, contender, SHARE_OF_IDEAL);
	double points = (double)last->point / (double)first->point;

	if (!isnan(share))
		return format(
			"throughput x %5.2f, %3.0f%% of ideal, peak memory x %5.2f, %.0f lock waits",
			share * points, share * 100,
			median(last, contender, PEAK_RSS) / median(first, contender, PEAK_RSS),
			median(last, contender, LOCK_WAITS));
	if (isnan(added))
		return NULL;
	return format("time x %5.2f, memory beyond the live bytes %+.0f bytes a %s",
		      median(last, contender, SECONDS) / median(first, contender, SECONDS),
		      added / (double)(last->point - first->point), first->workload->each);
}

static void report_growth(const struct report *report, const struct row *first,
			  const struct row *last)
{
	const struct contenders *contenders = first->comparison.contenders;

	report_gap(report);
	report_heading(report, format("%s, from %ld to %ld %s:", first->workload->name,
				      first->point, last->point, first->workload->unit));
	for (int i = 0; i < contenders->count; i++) {
		const char *growth = growth_in_words(first, last, i);

		if (growth)
			report_item(report, NAME_WIDTH, contenders->list[i].name, growth);
	}
}

static void report_pattern_means(const struct report *report, const struct contenders *contenders)
{
	bool begun = false;

	for (int i = 0; i < contenders->count; i++) {
		double time = geometric_mean(is_pattern, i, BEST_PEER, SECONDS).ratio;

		if (isnan(time))
			continue;
		if (!begun) {
			report_gap(report);
			report_heading(
				report,
				"geometric mean of the ratios to the best peer, sweeps left out:");
		}
		begun = true;
		report_item(report, NAME_WIDTH, contenders->list[i].name,
			    format("time %5.2f  peak RSS %5.2f", time,
				   geometric_mean(is_pattern, i, BEST_PEER, PEAK_RSS).ratio));
	}
}

static void report_losses(const struct report *report, int ours, enum metric metric)
{
	int losses = 0;

	report_text(report, format("rows that lose on %s:", metric_infos()[metric].label));
	for (const struct row *row = rows; row; row = row->next) {
		const struct comparison *comparison = &row->comparison;
		struct difference loss = difference_in(row, ours, BEST_PEER, metric);

		if (!is_against_peers(row) || !(loss.ratio >= LOSING_RATIO))
			continue;
		report_item(
			report, NAME_WIDTH, row_name(row),
			format("%5.2f of %s%s", loss.ratio,
			       comparison->contenders->list[comparison_baseline(comparison, metric)]
				       .name,
			       difference_is_clear(loss) ? "" : "  (too close to call)"));
		losses++;
	}
	if (!losses)
		report_item(report, 1, "none", "");
}

static void report_overall_means(const struct report *report, const struct contenders *contenders)
{
	int ours = contenders_first_ours(contenders), nr_rows = 0;
	double time = geometric_mean(is_against_peers, ours, BEST_PEER, SECONDS).ratio;

	if (isnan(time))
		return;
	for (const struct row *row = rows; row; row = row->next)
		nr_rows += is_against_peers(row);
	report_gap(report);
	report_heading(report,
		       format("%s over the best peer of each row, geometric mean of all %d rows:",
			      contenders->list[ours].name, nr_rows));
	report_text(report,
		    format("  time %.2f  peak memory %.2f", time,
			   geometric_mean(is_against_peers, ours, BEST_PEER, PEAK_RSS).ratio));
	report_losses(report, ours, SECONDS);
	report_losses(report, ours, PEAK_RSS);
}

void report_conclusions(const struct report *report)
{
	const struct contenders *contenders = allocators();

	for (const struct row *row = rows; row; row = last_row_of_workload(row)->next) {
		const struct row *last = last_row_of_workload(row);

		if (row != last && (row->workload->each || row->workload->kind == CPU_SWEEP))
			report_growth(report, row, last);
	}
	if (!contenders)
		return;
	report_pattern_means(report, contenders);
	report_overall_means(report, contenders);
}
