// SPDX-License-Identifier: MIT
/* Who is judged against whom: pcmalloc against its peers, and each row of settings against its own. */
#include "compare.h"

struct judging {
	const struct comparison *comparison;
	struct verdicts verdicts;
	const char *heading; /* for the next verdict */
};

static void add_verdict(struct judging *judging, int contender, int against, int metric,
			bool names_peer)
{
	const struct comparison *comparison = judging->comparison;

	if (!comparison->metrics[metric].label ||
	    isnan(comparison_median(comparison, contender, metric)) ||
	    isnan(comparison_median(comparison, against, metric)))
		return;
	*append(judging->verdicts.list, judging->verdicts.count) = (struct verdict){
		.heading = judging->heading,
		.contender = contender,
		.against = against,
		.metric = metric,
		.names_peer = names_peer,
		.difference = comparison_difference(comparison, contender, against, metric),
	};
	judging->heading = NULL;
}

static void begin_group(struct judging *judging, int contender, const char *against)
{
	const struct verdicts *verdicts = &judging->verdicts;
	const char *name = judging->comparison->contenders->list[contender].name;

	if (!verdicts->count)
		judging->heading = format("Verdict: %s against %s", name, against);
	else if (verdicts->list[verdicts->count - 1].contender == contender)
		judging->heading = format("and against %s", against);
	else
		judging->heading = format("and %s against %s", name, against);
}

static void judge_pair(struct judging *judging, int contender, int against)
{
	if (contender < 0 || against < 0)
		return;
	begin_group(judging, contender, judging->comparison->contenders->list[against].name);
	for (int metric = 0; metric < judging->comparison->nr_metrics; metric++)
		add_verdict(judging, contender, against, metric, false);
}

/* A metric with no better direction has no best peer, so it is judged against each. */
static void judge_against_peers(struct judging *judging, int ours, int glibc)
{
	const struct comparison *comparison = judging->comparison;

	begin_group(judging, ours, "the best of the others");
	for (int metric = 0; metric < comparison->nr_metrics; metric++) {
		bool each = comparison->metrics[metric].direction == NEITHER_IS_BETTER;
		int best = comparison_best_peer(comparison, metric, glibc);

		for (int i = 0; i < comparison->contenders->count; i++)
			if (each ? !comparison->contenders->list[i].ours && i != glibc : i == best)
				add_verdict(judging, ours, i, metric, true);
	}
}

struct verdicts verdicts_of(const struct comparison *comparison)
{
	const struct contenders *contenders = comparison->contenders;
	int ours = contenders_first_ours(contenders), glibc = contenders_index(contenders, "glibc");
	struct judging judging = { .comparison = comparison };

	judge_pair(&judging, ours, glibc);
	if (ours >= 0)
		judge_against_peers(&judging, ours, glibc);
	for (int i = 0; i < contenders->count; i++)
		judge_pair(&judging, i, contenders_varied_by(contenders, i));
	return judging.verdicts;
}

const char *verdict_judgement(const struct comparison *comparison, const struct verdict *verdict)
{
	enum direction direction = comparison->metrics[verdict->metric].direction;

	if (direction == NEITHER_IS_BETTER || !difference_is_clear(verdict->difference))
		return NULL;
	return (verdict->difference.ratio > 1) == (direction == HIGHER_IS_BETTER) ? "better" :
										    "worse";
}
