// SPDX-License-Identifier: MIT
#include "pages/retention.h"

struct allowance retention_allowance(const struct demand *demand, const struct conditions *now)
{
	size_t gap = less(demand->peak, demand->counts.active + demand->huge);
	size_t surplus = less(demand->turnover, (now->attended ? 1 : UNATTENDED_FALLS) * gap);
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
