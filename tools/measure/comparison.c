// SPDX-License-Identifier: MIT
#include <math.h>

#include "../common/text.h"
#include "comparison.h"
#include "progress.h"

int comparison_turn(const struct comparison *comparison, int round, int turn)
{
	int contender = (round + turn) % comparison->contenders->count;
	const struct result *result = &comparison->results[contender];

	return result->error || result->retired ? -1 : contender;
}

void comparison_run_round(struct comparison *comparison, int round, const char *label,
			  void (*run)(void *context, int contender), void *context)
{
	for (int turn = 0; turn < comparison->contenders->count && !jobs_interrupted(); turn++) {
		int contender = comparison_turn(comparison, round, turn);

		if (contender < 0) {
			progress_step_skipped();
			continue;
		}
		progress_show(
			format("%s, %s", label, comparison->contenders->list[contender].name));
		run(context, contender);
		progress_step_done();
	}
}

void comparison_add_run(struct comparison *comparison, int contender, const double *values)
{
	for (int metric = 0; metric < comparison->nr_metrics; metric++)
		series_add(&comparison->results[contender].series[metric], values[metric]);
}

bool comparison_has_results(const struct comparison *comparison)
{
	for (int i = 0; i < comparison->contenders->count; i++)
		if (comparison->results[i].series[comparison->time_metric].count)
			return true;
	return comparison_failures(comparison);
}

int comparison_failures(const struct comparison *comparison)
{
	int failures = 0;

	for (int i = 0; i < comparison->contenders->count; i++)
		failures += comparison->results[i].error != NULL;
	return failures;
}

static const struct series *series_of(const struct comparison *comparison, int contender,
				      int metric)
{
	static const struct series empty;

	if (contender < 0 || comparison->results[contender].error)
		return &empty;
	return &comparison->results[contender].series[metric];
}

struct summary comparison_summary(const struct comparison *comparison, int contender, int metric)
{
	return series_summary(series_of(comparison, contender, metric));
}

double comparison_median(const struct comparison *comparison, int contender, int metric)
{
	return comparison_summary(comparison, contender, metric).median;
}

struct difference comparison_difference(const struct comparison *comparison, int contender,
					int against, int metric)
{
	const struct series *ours = series_of(comparison, contender, metric);
	const struct series *theirs = series_of(comparison, against, metric);

	/* A run that was too short to be sampled leaves a gap, after which the pairs are lost. */
	if (comparison->paired && ours->count == theirs->count)
		return series_paired_difference(ours, theirs);
	return series_difference(ours, theirs);
}

static bool is_better(const struct comparison *comparison, int contender, int against, int metric)
{
	double excess = comparison_difference(comparison, contender, against, metric).ratio - 1;

	if (isnan(excess))
		excess = comparison_median(comparison, contender, metric) -
			 comparison_median(comparison, against, metric);
	return comparison->metrics[metric].direction == HIGHER_IS_BETTER ? excess > 0 : excess < 0;
}

int comparison_best_peer(const struct comparison *comparison, int metric, int except)
{
	int best = -1;

	for (int i = 0; i < comparison->contenders->count; i++)
		if (!comparison->contenders->list[i].ours && i != except &&
		    series_of(comparison, i, metric)->count &&
		    (best < 0 || is_better(comparison, i, best, metric)))
			best = i;
	return best;
}

int comparison_baseline(const struct comparison *comparison, int metric)
{
	if (comparison->baseline)
		return contenders_index(comparison->contenders, comparison->baseline);
	return comparison_best_peer(comparison, metric, -1);
}

struct difference comparison_to_baseline(const struct comparison *comparison, int contender,
					 int metric)
{
	return comparison_difference(comparison, contender, comparison_baseline(comparison, metric),
				     metric);
}

void comparison_put_json(struct json *json, const struct comparison *comparison, int contender)
{
	const struct contender *entry = &comparison->contenders->list[contender];

	json_string(json, "allocator", entry->name);
	json_string(json, "library", entry->library);
	json_string(json, "conf",
		    entry->ours ? settings_get(&entry->environment, "PCMALLOC_CONF") : NULL);
	json_string(json, "error", comparison->results[contender].error);
	json_begin_object(json, "metrics");
	for (int metric = 0; metric < comparison->nr_metrics; metric++) {
		const struct series *series = series_of(comparison, contender, metric);

		if (!series->count)
			continue;
		json_newline(json);
		series_put_json(json, comparison->metrics[metric].key, series);
	}
	json_end_object(json);
}
