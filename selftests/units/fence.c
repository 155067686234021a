// SPDX-License-Identifier: GPL-2.0
/* The rseq modes need a fence to drain other CPUs' caches, so start-up makes sure of one. */
#include "cache/cache.h"
#include "cache/fence.h"
#include "fixture.h"
#include "pcmalloc.h"
#include "process.h"

static void like_linux_5_4(void)
{
	refuse_call(SYS_membarrier, EINVAL);
}

TEST(without_the_fence_caches_use_locks_and_drain, .before_exec = like_linux_5_4)
{
	u64 cached;

	become_threaded();
	pcmalloc_free(pcmalloc_malloc(100));
	check_eq(cache_mode, CACHE_FALLBACK);
	caches_drain(true);
	check_eq(pcmalloc_ctl("bytes.cached", &cached, NULL), 0);
	check_eq(cached, 0);
}

TEST(the_fence_is_ready_before_the_first_drain_and_after_fork)
{
	pid_t pid;

	ensure_initialized();
	if (cache_mode == CACHE_FALLBACK)
		skip("rseq is not usable here");
	check(fence_all_threads(), "start-up did not register");
	pid = fork();
	if (!pid) {
		check(fence_all_threads(), "the child is not registered");
		_exit(KSFT_PASS);
	}
	reap(pid);
}
