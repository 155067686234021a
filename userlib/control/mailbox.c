// SPDX-License-Identifier: MIT
#include <errno.h>

#include "base/os.h"
#include "base/process.h"
#include "cache/cache.h"
#include "control/gates.h"
#include "control/housekeeping.h"
#include "control/limit.h"
#include "control/mailbox.h"
#include "control/thread_tracker.h"
#include "profile/sampler.h"

struct mailbox mailbox;

/* This may run inside malloc, so it starts no thread. A helper that is unwanted ends itself. */
static void apply_setting(const struct option_setting *setting)
{
	u64 old_budget = option(cache_budget);

	options_set(setting);
	if (option(cache_budget) < old_budget)
		caches_drain();
	limit_configure();
	sampler_configure();
	gates_update();
	tracker_show_helper();
	if (helper_running())
		helper_wake();
}

void option_change(const struct option_setting *setting)
{
	apply_setting(setting);
	if (setting->info->offset == offsetof(struct options, purge_thread))
		tracker_apply_option();
}

static bool move_message(u8 *message, u8 from, u8 to)
{
	return __atomic_compare_exchange_n(message, &from, to, false, __ATOMIC_SEQ_CST,
					   __ATOMIC_RELAXED);
}

static void serve_setting(size_t index)
{
	struct option_setting setting = { .info = &option_table[index] };

	if (!move_message(&mailbox.set[index], MESSAGE_ASKED, MESSAGE_TAKEN))
		return;
	/* A second command may be halfway through writing the value. It will ask again. */
	setting.value = READ_ONCE(mailbox.value[index]);
	if (setting.info->live &&
	    (setting.info->type == OPTION_WORD || setting.value <= setting.info->max))
		apply_setting(&setting);
	move_message(&mailbox.set[index], MESSAGE_TAKEN, MESSAGE_IDLE);
}

void mailbox_serve(void)
{
	int saved = errno;

	if (os_in_hook || process_is_vfork_child() ||
	    !__atomic_exchange_n(&mailbox.doorbell, 0, __ATOMIC_SEQ_CST))
		return;
	/* The profiler's heartbeat may have begun or ended. */
	sampler_configure();
	gates_update();
	for (size_t i = 0; i < option_count; i++)
		serve_setting(i);
	if (move_message(&mailbox.trim, MESSAGE_ASKED, MESSAGE_TAKEN)) {
		housekeeping_trim();
		move_message(&mailbox.trim, MESSAGE_TAKEN, MESSAGE_IDLE);
	}
	errno = saved;
}
