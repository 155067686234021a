// SPDX-License-Identifier: MIT
/* The policy on a made-up clock. Expected values are worked out by hand from docs/design.md. */
#include "pages/retention.h"
#include "load.h"
#include "options/options.h"

#define MB(n) ((size_t)(n)*256)

static struct retention state;
static struct stock held;
static struct conditions now_is = {
	.ratio = 25, .decay_ms = { 2000, 3000 }, .huge_pages = TRISTATE_AUTO, .arenas = 1
};
static u64 clock_ms = 1000;

static size_t cap(void)
{
	return retention_cap(&state, &held, &now_is);
}

static void give_back(enum stage stage, size_t pages)
{
	held.kept[stage] -= pages;
	retention_note_fewer(&state, &held);
}

/* As an arena would: kept pages first. Returns the faults. */
static size_t take(size_t pages)
{
	size_t reused = min_size(pages, held.kept[STAGE_DIRTY]);

	give_back(STAGE_DIRTY, reused);
	held.active += pages;
	retention_note_reuse(&state, reused);
	if (reused < pages) {
		retention_note_fresh(&state, pages - reused);
		retention_weigh_refaults(&state, &held, &now_is, clock_ms);
		now_is.total_credit = state.credit;
	}
	return pages - reused;
}

static void put(size_t pages)
{
	size_t discard;

	held.active -= pages;
	held.kept[STAGE_DIRTY] += pages;
	discard = retention_after_free(&state, &held, &now_is).discard;
	give_back(STAGE_DIRTY, discard);
	retention_note_forced(&state, discard);
}

/* Returns the faults of the last one. */
static size_t run_jobs(int count, size_t pages, u64 every_ms)
{
	size_t faults = 0;

	while (count--) {
		faults = take(pages);
		put(pages);
		clock_ms += every_ms;
	}
	return faults;
}

static size_t tick(void)
{
	retention_tick(&state, &held, STAGE_DIRTY);
	give_back(STAGE_DIRTY, state.due[STAGE_DIRTY]);
	return state.due[STAGE_DIRTY];
}

TEST(only_impossible_refaults_call_for_the_peak)
{
	/* 198 MiB of each job are faulted in again: 2 GB a second, then 200. */
	run_jobs(50, MB(256), 100);
	check(!retention_doubts_refaults(&state, &now_is, clock_ms), "pages that may be written");
	run_jobs(7, MB(256), 1);
	check(retention_doubts_refaults(&state, &now_is, clock_ms), "pages that cannot be");
	check(!retention_doubts_refaults(&state, &now_is, clock_ms + 100),
	      "time enough has passed");
}

TEST(a_low_peak_covers_the_rest_of_the_cap)
{
	run_jobs(10, MB(256), 1);
	held.kept[STAGE_DIRTY] = MB(256);
	check_eq(cap(), MB(59));
	check(!retention_note_peak(&state, &held, &now_is, MB(30), state.freed), "over half");
	check(retention_note_peak(&state, &held, &now_is, MB(9), state.freed), "under half");
	retention_note_freed(&state, MB(50));
	check_eq(retention_after_free(&state, &held, &now_is).discard, 0);
	retention_note_freed(&state, 1);
	check_eq(retention_after_free(&state, &held, &now_is).discard, MB(256 - 59 + 2));
}

TEST(the_cap_is_a_floor_and_a_ratio)
{
	check_eq(cap(), MB(1));
	held.active = MB(100);
	check_eq(cap(), MB(26));
	now_is.attended = true;
	check_eq(cap(), MB(29));
	now_is.arenas = 4;
	check_eq(cap(), MB(26));
}

TEST(inherited_pages_count_only_with_a_helper)
{
	held.active = MB(100);
	held.inherited = MB(80);
	check_eq(cap(), MB(6));
	now_is.attended = true;
	check_eq(cap(), MB(29));
}

TEST(a_purge_goes_under_the_cap_by_half_of_it_or_a_huge_page)
{
	held.kept[STAGE_DIRTY] = MB(1);
	check(!retention_may_order(&state, &held, &now_is), "pages at the cap are too many");
	held.kept[STAGE_DIRTY] = MB(3);
	check_eq(retention_after_free(&state, &held, &now_is).discard, MB(5) / 2);
	held = (struct stock){ .active = MB(100), .kept = { MB(30) } };
	check_eq(retention_after_free(&state, &held, &now_is).discard, MB(6));
}

TEST(lazy_pages_count_unless_a_helper_will_discard_them)
{
	held.kept[STAGE_LAZY] = MB(10);
	check_eq(retention_after_free(&state, &held, &now_is).discard, MB(19) / 2);
	check(!retention_decays_lazily(&now_is), "nobody would finish a lazy purge");
	now_is.attended = true;
	check_eq(retention_after_free(&state, &held, &now_is).discard, 0);
	check(retention_decays_lazily(&now_is), "the lazy stage is skipped");
}

TEST(a_ratio_of_zero_keeps_nothing_however_often_it_refaults)
{
	now_is.ratio = 0;
	now_is.attended = true;
	check_eq(run_jobs(100, MB(20), 1), MB(20));
	check_eq(held.kept[STAGE_DIRTY], 0);
}

TEST(decay_times_of_zero_act_at_once)
{
	held.kept[STAGE_DIRTY] = 3;
	now_is.decay_ms[STAGE_DIRTY] = 0;
	check(retention_may_order(&state, &held, &now_is), "nothing is ordered");
	check_eq(retention_after_free(&state, &held, &now_is).make_lazy, 3);
	check_eq(retention_after_free(&state, &held, &now_is).discard, 0);
	now_is.decay_ms[STAGE_LAZY] = 0;
	check_eq(retention_after_free(&state, &held, &now_is).discard, 3);
}

TEST(a_few_jobs_earn_a_worker_nothing)
{
	run_jobs(4, MB(16), 1);
	check_eq(cap(), MB(1));
}

/* 5 MiB in 30 ms are 43 faults a millisecond. */
TEST(refaults_that_take_little_of_the_time_earn_nothing)
{
	run_jobs(10000, MB(5), 30);
	check_eq(cap(), MB(1));
}

TEST(nor_does_a_large_job_now_and_then)
{
	run_jobs(100, MB(200), 10000);
	check_eq(cap(), MB(1));
}

TEST(a_tight_loop_earns_its_buffer)
{
	check_eq(run_jobs(8, MB(7), 1), 0);
	check(cap() <= MB(10), "a cap of %zu MiB for a buffer of 7", cap() / MB(1));
}

TEST(a_quiet_time_pays_for_a_seconds_worth_of_refaults)
{
	run_jobs(2, MB(10), 3600000);
	run_jobs(25, MB(10), 0);
	check_eq(cap(), MB(1));
	check_eq(run_jobs(10, MB(10), 0), 0);
}

TEST(without_a_helper_credit_stops_at_58_mib_for_the_process)
{
	run_jobs(50, MB(1024), 1);
	check_eq(cap(), MB(59));
	now_is.total_credit += MB(40);
	check_eq(cap(), MB(19));
}

TEST(a_helper_advances_credit_at_the_first_refault_and_takes_it_along)
{
	now_is.attended = true;
	check_eq(run_jobs(3, MB(200), 500), 0);
	run_jobs(20, MB(800), 1);
	now_is.attended = false;
	check(cap() <= MB(59), "a cap of %zu MiB", cap() / MB(1));
}

TEST(pressure_overrides_credit_and_huge_pages)
{
	now_is.attended = true;
	run_jobs(20, MB(50), 1);
	held.dense = held.active = MB(100);
	now_is.pressure = true;
	check_eq(cap(), 64);
	check_eq(retention_huge_pages(&state, &held, &now_is), HUGE_PAGES_NONE);
}

TEST(only_pages_that_sat_out_a_whole_tick_decay)
{
	now_is.attended = true;
	now_is.ratio = 10000;
	take(MB(20));
	put(MB(10));
	check_eq(tick(), 0);
	run_jobs(5, MB(3), 1);
	check_eq(tick(), MB(7));
	run_jobs(5, MB(3), 1);
	check_eq(tick(), 0);
	check_eq(tick(), MB(3));
	check_eq(retention_period_ms(&now_is, STAGE_DIRTY), 1000);
	check_eq(retention_period_ms(&now_is, STAGE_LAZY), 1500);
}

TEST(credit_lasts_while_it_is_used_and_then_ticks_end)
{
	run_jobs(20, MB(10), 1);
	check_eq(retention_empty_chunks(&state), 8);
	for (int i = 0; i < 3; i++) {
		tick();
		check_eq(run_jobs(1, MB(10), 1000), 0);
	}
	for (int i = 0; i < 3; i++)
		tick();
	check_eq(cap(), MB(1));
	check_eq(retention_empty_chunks(&state), 1);
	check(!retention_needs_ticks(&state, &held), "an empty heap still wants ticks");
}

TEST(growth_discards_page_for_page_down_to_a_sixteenth_of_the_ratio)
{
	held = (struct stock){ .active = MB(640), .kept = { MB(100) } };
	check_eq(retention_after_growth(&state, &held, &now_is, MB(2)), MB(2));
	check_eq(retention_after_growth(&state, &held, &now_is, MB(500)), MB(89));
	check_eq(retention_hollow_for_growth(&state, &held, &now_is, MB(12), MB(2)), MB(1));
	retention_note_reuse(&state, MB(3200));
	check_eq(retention_after_growth(&state, &held, &now_is, MB(500)), 0);
}

TEST(a_huge_block_is_kept_whole_or_as_far_as_credit_goes)
{
	held.active = MB(400);
	check_eq(retention_keep_of_huge(&state, &held, &now_is, MB(100)), MB(100));
	check_eq(retention_keep_of_huge(&state, &held, &now_is, MB(102)), 0);
	now_is.total_credit = state.credit = MB(30);
	check_eq(retention_keep_of_huge(&state, &held, &now_is, MB(200)), MB(30));
}

TEST(a_bin_keeps_the_sparse_runs_that_it_is_drawing_on)
{
	check_eq(retention_spare_runs(1000, 0, true), 1000);
	check_eq(retention_spare_runs(1000, 1, true), 0);
	check_eq(retention_spare_runs(1000, 100, false), 800);
	check_eq(retention_spare_runs(1000, 600, false), 0);
}

TEST(huge_pages_wait_for_12_mib_of_dense_runs)
{
	held = (struct stock){ .active = MB(1000), .dense = MB(11) };
	check_eq(retention_huge_pages(&state, &held, &now_is), HUGE_PAGES_NONE);
	held.dense = MB(12);
	check_eq(retention_huge_pages(&state, &held, &now_is), HUGE_PAGES_DENSE);
	retention_weigh_refaults(&state, &held, &now_is, clock_ms);
	held.dense = 0;
	check_eq(retention_huge_pages(&state, &held, &now_is), HUGE_PAGES_DENSE);
	tick();
	check_eq(retention_huge_pages(&state, &held, &now_is), HUGE_PAGES_NONE);
	held.dense = MB(12);
	now_is.huge_pages = TRISTATE_OFF;
	check_eq(retention_huge_pages(&state, &held, &now_is), HUGE_PAGES_NONE);
	now_is.huge_pages = TRISTATE_ON;
	check_eq(retention_huge_pages(&state, &held, &now_is), HUGE_PAGES_ALL);
}
