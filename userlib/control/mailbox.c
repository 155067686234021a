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
static void apply_setting(const struct option_info *info, u64 value)
{
	u64 old_budget = option(cache_budget);

	option_store(&options, &(struct option_setting){ .info = info, .value = value });
	if (option(cache_budget) < old_budget)
		caches_drain(false);
	limit_configure();
	sampler_configure();
	gates_update();
	tracker_show_helper();
	if (helper_running())
		helper_wake();
}

void option_change(const struct option_info *info, u64 value)
{
	apply_setting(info, value);
	if (info->offset == offsetof(struct options, purge_thread))
		tracker_apply_option();
}

static void serve_setting(size_t index)
{
	const struct option_info *info = &option_table[index];
	u64 value;

	if (!replace_if(mailbox.set[index], MESSAGE_ASKED, MESSAGE_TAKEN))
		return;
	/* A second command may be halfway through writing the value. It will ask again. */
	value = READ_ONCE(mailbox.value[index]);
	if (info->live && (info->type == OPTION_WORD || value <= info->max))
		apply_setting(info, value);
	replace_if(mailbox.set[index], MESSAGE_TAKEN, MESSAGE_IDLE);
}

void mailbox_serve(void)
{
	int saved = errno;

	if (os_in_hook || process_is_vfork_child() ||
	    !__atomic_exchange_n(&mailbox.doorbell, 0, __ATOMIC_SEQ_CST))
		return;
	/* `pcmalloc profile` may have started or stopped sampling. */
	sampler_configure();
	gates_update();
	for (size_t i = 0; i < option_count; i++)
		serve_setting(i);
	if (replace_if(mailbox.trim, MESSAGE_ASKED, MESSAGE_TAKEN)) {
		housekeeping_trim_in_call();
		replace_if(mailbox.trim, MESSAGE_TAKEN, MESSAGE_IDLE);
	}
	errno = saved;
}
