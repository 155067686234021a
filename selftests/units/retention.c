// SPDX-License-Identifier: GPL-2.0
/* The policy of pages/retention.h on made-up counts. Each figure is one that the manual gives. */
#include "api/init.h"
#include "load.h"
#include "pages/demand.h"

#define MIB(count) PAGES((count)*MiB)

static const struct conditions alone = { .ratio = 25, .most = SIZE_MAX },
			       attended = { .ratio = 25, .most = SIZE_MAX, .attended = true },
			       worker = { .ratio = 25, .most = SIZE_MAX, .worker = true };

/* A process that has come down from @peak MiB to @active so many times. */
static struct demand after_falls(size_t peak, size_t active, size_t falls)
{
	return (struct demand){ .counts.active = MIB(active),
				.peak = MIB(peak),
				.turnover = falls * MIB(peak - active) };
}

static size_t may_keep(struct demand seen, struct conditions now)
{
	struct allowance allowed = retention_allowance(&seen, &now);

	return min_size(allowed.ceiling, allowed.cap);
}

TEST(a_peak_that_has_not_recurred_earns_nothing)
{
	check_eq(may_keep(after_falls(100, 0, 1), attended), MIB(1));
	check_eq(may_keep(after_falls(200, 40, 1), attended), MIB(1 + 10));
}

TEST(one_that_has_is_kept_whole)
{
	check_eq(may_keep(after_falls(100, 0, 2), attended), MIB(1 + 100));
}

TEST(without_a_helper_at_most_54_mib_count_as_having_recurred)
{
	check_eq(may_keep(after_falls(20, 0, 2), alone), MIB(1 + 20));
	check_eq(may_keep(after_falls(1000, 40, 50), alone), MIB(1 + 10 + 54));
}

TEST(a_worker_keeps_a_share_of_its_own_pages_and_after_128_mib_of_turnover_3_more)
{
	struct demand seen = after_falls(304, 240, 3);

	seen.inherited = MIB(200);
	check_eq(may_keep(seen, worker), MIB(1 + 10));
	seen.turnover += MIB(1000);
	check_eq(may_keep(seen, worker), MIB(1 + 10 + 3));
}

TEST(at_the_peak_a_64th_is_kept_in_holes_up_to_4_mib)
{
	check_eq(may_keep(after_falls(128, 128, 0), attended), MIB(1 + 2));
	check_eq(may_keep(after_falls(1200, 1200, 0), attended), MIB(1 + 4));
}

TEST(more_are_kept_as_far_as_they_are_used_again)
{
	struct demand seen = after_falls(1200, 1200, 0);

	seen.turnover = MIB(100000);
	seen.holes = retention_holes(&seen, MIB(200), MIB(40), 0);
	check_eq(may_keep(seen, attended), MIB(1 + 160));
	seen.holes = retention_holes(&seen, MIB(1000), 0, 0);
	check_eq(may_keep(seen, attended), MIB(1 + 1200 / 4));
	check_eq(retention_allowance(&seen, &attended).below_peak, MIB(1));
}

TEST(a_rising_peak_costs_eight_times_as_much_in_holes)
{
	struct demand seen = after_falls(1200, 1200, 0);

	check_eq(retention_holes(&seen, MIB(100), MIB(10), MIB(10)), MIB(10));
}

TEST(huge_blocks_count_as_in_use)
{
	struct demand seen = after_falls(100, 0, 2);

	seen.huge = MIB(100);
	check_eq(may_keep(seen, attended), MIB(1));
}

TEST(at_most_dirty_max_or_an_eighth_of_a_limit_is_kept_and_less_near_it, .conf = "dirty_max:20M")
{
	ensure_initialized();
	check_eq(demand_most_kept(), MIB(20));
	demand_set_limit(96 * MiB);
	check_eq(demand_most_kept(), MIB(12));
	demand_set_pressure(true);
	check(demand_most_kept() < MIB(1), "the floor stays under pressure");
}

TEST(what_mallopt_asks_for_stays)
{
	struct conditions now = alone;

	now.reserve = PAGES(SIZE_MAX);
	check_eq(may_keep(after_falls(500, 0, 1), now), MIB(1 + 500));
	now.reserve = MIB(100);
	check_eq(may_keep(after_falls(500, 0, 1), now), MIB(100));
}

/* By default a tick comes each second, and an idle process has given its pages back after five. */
TEST(demand_outlives_the_pages_that_decay)
{
	struct demand seen = after_falls(100, 0, 3);

	seen.counts.kept[STAGE_DIRTY] = MIB(100);
	check_eq(retention_fade(seen, 5).peak, MIB(100));
	check(retention_fade(seen, 5).turnover > MIB(100), "the surplus is forgotten too soon");
	check(retention_fade(seen, 10).turnover < MIB(100), "the surplus is not forgotten");
	seen.counts.kept[STAGE_DIRTY] = 0;
	seen = retention_fade(seen, UINT64_MAX);
	check_eq(seen.peak + seen.turnover, 0);
}

TEST(no_counts_break_the_promises)
{
	u64 state = new_seed();

	for (int i = 0; i < 100000; i++) {
		size_t peak = next_random(&state) % 4096, active = next_random(&state) % (peak + 1);
		struct demand seen = after_falls(peak, active, next_random(&state) % 20);
		struct conditions now = { .ratio = next_random(&state) % 200,
					  .most = i % 3 ? SIZE_MAX :
							  MIB(next_random(&state) % 1024),
					  .attended = i % 2 };
		size_t kept;

		seen.holes = MIB(next_random(&state) % 4096);
		kept = may_keep(seen, now);
		check(MIB(active) + kept <= MIB(peak) + MIB(peak) / 4 + MIB(1),
		      "%zu pages beside %zu MiB raise a peak of %zu", kept, active, peak);
		check(kept <= now.most, "%zu pages of %zu", kept, now.most);
		check(now.attended || kept <= MIB(55) + MIB(active) * now.ratio / 100,
		      "%zu pages without a helper", kept);
	}
}
