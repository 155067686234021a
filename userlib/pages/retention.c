// SPDX-License-Identifier: MIT
#include "pages/retention.h"

struct allowance retention_allowance(const struct demand *demand, const struct conditions *now)
{
	size_t active = demand->counts.active,
	       gap = sub_or_zero(demand->peak, active + demand->huge);
	size_t recurred = sub_or_zero(demand->turnover, gap + (now->worker ? WORKER_TURNOVER : 0));
	size_t unearned = min_size(active / UNEARNED_HOLE_SHARE, UNEARNED_HOLES_MAX);
	size_t holes = max_size(retention_holes(demand, 0, 0, 0), unearned);
	/* Workers share what they inherited, and must not each keep a part of that. */
	size_t own = sub_or_zero(active, now->worker ? demand->inherited : 0);
	size_t base = RETENTION_FLOOR + own * now->ratio / 100;
	size_t bound = now->attended ? SIZE_MAX : base + UNATTENDED_MAX;
	size_t earned = now->worker ? min_size(recurred, WORKER_MAX) : recurred;
	struct allowance allowed = {
		.ceiling = min_size(RETENTION_FLOOR + gap + holes, now->most),
		.cap = max_size(min_size(base + earned, bound), now->reserve),
		.below_peak = RETENTION_FLOOR + gap,
		.bound = max_size(bound, now->reserve),
	};

	allowed.credit = sub_or_zero(min_size(allowed.ceiling, allowed.cap), base);
	return allowed;
}

/* The peak falls no lower than what is held, so that decay alone decides when idle pages go. */
struct demand retention_fade(struct demand demand, u64 ticks)
{
	size_t held = demand.counts.active + demand.huge + all_kept(&demand.counts);

	demand.turnover = faded(demand.turnover, ticks);
	demand.holes = faded(demand.holes, ticks);
	for (; ticks && demand.peak > held; ticks--)
		demand.peak -= (demand.peak - held + 1) / 2;
	return demand;
}
