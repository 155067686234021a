// SPDX-License-Identifier: GPL-2.0
/* Seeded sequences of calls against the shadow heap, under the options that change their paths. */
#include "shadow.h"

/* A slow machine, such as an emulated one, runs shorter sequences. */
static void alone(long operations)
{
	static struct shadow shadow;

	shadow_run(&shadow, new_seed(), operations / slowdown());
	shadow_clear(&shadow);
}

static void together(int threads, long operations)
{
	shadow_run_shared(threads, operations / slowdown());
}

TEST(one_thread)
{
	alone(100000);
}

TEST(many_threads)
{
	together(6, 15000);
}

TEST(hasty_purging, .conf = "dirty_decay:10ms,lazy_decay:10ms,cache_sweep:10ms,cache_budget:64K")
{
	together(4, 15000);
}

TEST(one_arena_and_no_cache, .conf = "arenas:1,cache:off", .one_mode = true)
{
	together(4, 10000);
}

TEST(checked, .conf = "check:on", .one_mode = true)
{
	together(2, 4000);
}

TEST(guarded, .conf = "guard:on,guard_rate:1", .one_mode = true)
{
	together(4, 3000);
}

TEST(junk, .conf = "junk:on", .one_mode = true)
{
	alone(5000);
}
