// SPDX-License-Identifier: GPL-2.0
/* The policy of pages/retention.h on made-up counts. Each figure is one that the manual gives. */
#include "load.h"
#include "pages/retention.h"

#define MIB(count) PAGES((count)*MiB)

static const struct conditions alone = { .ratio = 25 },
			       attended = { .ratio = 25, .attended = true };

/* A process that has come down from @peak MiB to @active so many times. */
static struct demand after_falls(size_t peak, size_t active, size_t falls)
{
	return (struct demand){ .counts.active = MIB(active),
				.peak = MIB(peak),
				.turnover = falls * MIB(peak - active) };
}

static size_t may_keep(struct demand demand, struct conditions now)
{
	struct allowance allowed = retention_allowance(&demand, &now);

	return min_size(min_size(allowed.ceiling, allowed.cap), allowed.bound);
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

TEST(without_a_helper_three_falls_earn_nothing)
{
	check_eq(may_keep(after_falls(20, 0, 3), alone), MIB(1));
	check_eq(may_keep(after_falls(20, 0, 4), alone), MIB(1 + 20));
}

/* Such as a PostgreSQL backend, with a few sorts. */
TEST(a_forked_worker_earns_nothing_by_a_few_small_jobs)
{
	struct demand few = after_falls(7, 1, 16), many = after_falls(7, 1, 32);

	few.inherited = many.inherited = MIB(1);
	check_eq(may_keep(few, alone), MIB(1));
	check(may_keep(many, alone) >= MIB(1 + 6), "a busy worker keeps too little");
}

TEST(without_a_helper_the_caches_share_the_bound)
{
	struct demand demand = after_falls(1000, 0, 50);

	check_eq(may_keep(demand, alone), MIB(1 + 58));
	demand.cached = MIB(24);
	check_eq(may_keep(demand, alone), MIB(1 + 58 - 24));
}

TEST(a_worker_gets_no_share_of_what_it_inherited)
{
	struct demand demand = after_falls(500, 240, 1);

	demand.inherited = MIB(200);
	check_eq(may_keep(demand, alone), MIB(1 + 10));
}

TEST(at_the_peak_only_turnover_leaves_slack)
{
	struct demand demand = after_falls(1600, 1600, 0);

	check_eq(may_keep(demand, attended), MIB(1));
	demand.turnover = MIB(160);
	check_eq(may_keep(demand, attended), MIB(1 + 10));
	demand.turnover = MIB(100000);
	check_eq(may_keep(demand, attended), MIB(1 + 100));
	demand.peak = demand.counts.active = MIB(10);
	check_eq(may_keep(demand, attended), MIB(1 + 6));
}

TEST(huge_blocks_count_as_in_use)
{
	struct demand demand = after_falls(100, 0, 2);

	demand.huge = MIB(100);
	check(may_keep(demand, attended) <= MIB(8), "kept pages raise the peak");
}

TEST(an_eighth_of_a_limit_is_kept_and_less_near_it)
{
	struct conditions now = attended;

	now.limit = MIB(96);
	check_eq(may_keep(after_falls(60, 0, 10), now), MIB(12));
	now.pressure = true;
	check(may_keep(after_falls(60, 0, 10), now) < MIB(1), "the floor stays under pressure");
}

TEST(what_mallopt_asks_for_stays)
{
	struct conditions now = alone;

	now.requested = PAGES(SIZE_MAX);
	check_eq(may_keep(after_falls(500, 0, 1), now), MIB(1 + 500));
	now.requested = MIB(100);
	check_eq(may_keep(after_falls(500, 0, 1), now), MIB(100));
}

/* By default a tick comes each second, and an idle process has given its pages back after five. */
TEST(demand_outlives_the_pages_that_decay)
{
	struct demand demand = after_falls(100, 0, 3);

	demand.counts.kept[STAGE_DIRTY] = MIB(100);
	check_eq(retention_fade(demand, 5).peak, MIB(100));
	check(retention_fade(demand, 5).turnover > MIB(100), "the surplus is forgotten too soon");
	check(retention_fade(demand, 10).turnover < MIB(100), "the surplus is not forgotten");
	demand.counts.kept[STAGE_DIRTY] = 0;
	demand = retention_fade(demand, UINT64_MAX);
	check_eq(demand.peak + demand.turnover, 0);
}

TEST(huge_pages_are_for_twice_what_was_written)
{
	check_eq(retention_trust(800, 0, 0), 1600);
	check_eq(retention_trust(800, 100, 600), 1000);
	check_eq(retention_trust(800, 101, 0), 0);
	check_eq(retention_trust(800, 0, 1600), 0);
}

TEST(no_counts_break_the_promises)
{
	u64 state = new_seed();

	for (int i = 0; i < 100000; i++) {
		size_t peak = next_random(&state) % 4096, active = next_random(&state) % (peak + 1);
		struct demand demand = after_falls(peak, active, next_random(&state) % 20);
		struct conditions now = { .ratio = next_random(&state) % 200,
					  .limit = i % 3 ? 0 : MIB(1 + next_random(&state) % 8192),
					  .attended = i % 2 };
		size_t kept = may_keep(demand, now);

		check(MIB(active) + kept <= MIB(peak) + max_size(MIB(peak) / 16, MIB(6)) + MIB(1),
		      "%zu pages beside %zu MiB raise a peak of %zu", kept, active, peak);
		check(!now.limit || kept <= now.limit / 8, "%zu pages of %zu", kept, now.limit);
		check(now.attended || kept <= MIB(64) + MIB(active) * now.ratio / 100,
		      "%zu pages without a helper", kept);
		check(now.ratio || !kept, "%zu pages at a ratio of 0", kept);
	}
}
