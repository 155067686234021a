// SPDX-License-Identifier: MIT
#include <errno.h>
#include <pthread.h>

#include "api/init.h"
#include "arena/arena.h"
#include "arena/purge.h"
#include "base/os.h"
#include "base/spare_stack.h"
#include "cache/cache.h"
#include "control/gates.h"
#include "control/limit.h"
#include "control/mailbox.h"
#include "control/thread_tracker.h"
#include "debug/ledger.h"
#include "heaps/source_file.h"
#include "heaps/source_segment.h"
#include "options/loader.h"
#include "profile/dump.h"
#include "profile/sampler.h"
#include "stats/anchor.h"
#include "threads/slots.h"

bool initialized;

static void load_options(void *unused __maybe_unused)
{
	options_load(load_jemalloc_options);
}

/* Nothing called here may allocate, or take a lock of libc's. */
void init_slow(void)
{
	static struct lock init_lock;
	int saved = errno;

	lock(&init_lock, RANK_INIT);
	if (!initialized) {
		os_init();
		if (libc_table_redirect)
			libc_table_redirect();
		call_on_spare_stack(load_options, NULL);
		cpu_init();
		size_classes_init();
		arenas_init(option(dss) ? &dss_source : &anonymous_source);
		caches_init();
		anchor_link(&gates, &mailbox);
		limit_configure();
		if (option(check))
			ledger_init();
		sampler_configure();
		store_release(initialized, true);
		gates_update();
	}
	unlock(&init_lock, RANK_INIT);
	errno = saved;
}

static void before_fork(void)
{
	process_before_fork();
	rcu_before_fork();
}

static void after_fork_in_parent(void)
{
	rcu_after_fork_in_parent();
	process_after_fork_in_parent();
}

static void after_fork_in_child(void)
{
	process_after_fork_in_child();
	rcu_after_fork_in_child();
	file_sources_after_fork_in_child();
	purge_after_fork_in_child();
	caches_after_fork_in_child();
	tracker_after_fork_in_child();
}

/* pthread_atfork() may allocate, and the first malloc() may come from inside it. */
__attribute__((constructor)) static void init_library(void)
{
	int saved = errno;

	ensure_initialized();
	if (!pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child))
		process_rely_on_fork_handlers();
	spawn_init();
	if (option(purge_thread) == PURGE_THREAD_ALWAYS)
		tracker_apply_option();
	threads_attach_if_asked();
	if (option(stats_print))
		stats_prepare_for_exit();
	errno = saved;
}

/* As late as can be: what the program frees in its own destructors is no leak. */
__attribute__((destructor(101))) static void finish_library(void)
{
	if (option(stats_print))
		stats_print_at_exit();
	profile_report_leaks();
}
