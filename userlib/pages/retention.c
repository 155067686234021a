// SPDX-License-Identifier: MIT
#include "pages/retention.h"

/*
 * The turnover that earns nothing. A forked worker is one of many, and may soon sleep for good, so
 * it first faults in twice the most that it could keep. That takes some 50 ms, once.
 */
static size_t unproven(const struct demand *demand, size_t gap, bool attended)
{
	if (attended)
		return gap;
	return max_size(UNATTENDED_FALLS * gap, demand->inherited ? 2 * UNATTENDED_MAX : 0);
}

struct allowance retention_allowance(const struct demand *demand, const struct conditions *now)
{
	size_t gap = less(demand->peak, demand->counts.active + demand->huge);
	size_t surplus = less(demand->turnover, unproven(demand, gap, now->attended));
	/* Forked workers share what they inherited, and must not each keep a part of that. */
	size_t own = less(demand->counts.active, now->attended ? 0 : demand->inherited);
	size_t base = RETENTION_FLOOR + own * now->ratio / 100;
	size_t slack = max_size(demand->peak / SLACK_SHARE, SLACK_MIN);
	size_t most = now->ratio ? SIZE_MAX : now->requested;
	struct allowance allowed;

	if (now->limit)
		most = min_size(most, now->limit / LIMIT_SHARE);
	if (now->pressure)
		most = min_size(most, RETENTION_FLOOR / 4);
	allowed.ceiling = RETENTION_FLOOR + gap + min_size(slack, surplus / SLACK_SHARE);
	allowed.ceiling = min_size(allowed.ceiling, most);
	allowed.cap = max_size(base + surplus, now->requested);
	allowed.bound = now->attended ? SIZE_MAX : base + less(UNATTENDED_MAX, demand->cached);
	allowed.bound = max_size(allowed.bound, now->requested);
	allowed.credit =
		less(min_size(min_size(allowed.ceiling, allowed.cap), allowed.bound), base);
	return allowed;
}

/* The peak falls no lower than what is held, so that decay alone decides when idle pages go. */
struct demand retention_fade(struct demand demand, u64 ticks)
{
	size_t held = demand.counts.active + demand.huge + all_kept(&demand.counts);

	for (; ticks && (demand.turnover || demand.peak > held); ticks--) {
		demand.turnover = less(demand.turnover, demand.turnover / FADE_SHARE + 1);
		demand.peak -= (less(demand.peak, held) + 1) / 2;
	}
	return demand;
}
