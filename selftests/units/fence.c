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

static bool is_registered(void)
{
	return !syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED_RSEQ, 0, 0);
}

/* This mode never registers, so the process is like one that CRIU has restored. */
TEST(a_lost_registration_is_made_again, .conf = "rseq:off")
{
	ensure_initialized();
	if (!(syscall(SYS_membarrier, MEMBARRIER_CMD_QUERY, 0, 0) &
	      MEMBARRIER_CMD_PRIVATE_EXPEDITED_RSEQ))
		skip("this kernel has no fence for rseq");
	check(!is_registered(), "it is registered already");
	check(fence_all_threads(), "the fence failed");
}

TEST(the_fence_is_ready_before_the_first_drain_and_after_fork)
{
	pid_t pid;

	ensure_initialized();
	if (cache_mode == CACHE_FALLBACK)
		skip("rseq is not usable here");
	check(is_registered(), "start-up did not register");
	pid = fork();
	if (!pid) {
		check(is_registered(), "the child is not registered");
		_exit(KSFT_PASS);
	}
	reap(pid);
}
