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
#include "profile/dump.h"
#include "profile/sampler.h"

struct mailbox mailbox;

/* This may run inside malloc, so it starts no thread. A helper that is unwanted ends itself. */
static void apply_setting(const struct option_info *info, u64 value)
{
	u64 old_budget = option(cache_budget), old_cap = option(dirty_max) ?: UINT64_MAX;

	option_store(&options, &(struct option_setting){ .info = info, .value = value });
	if (option(cache_budget) < old_budget)
		caches_drain(false);
	/* Without a helper, the pages above a new cap would wait until more are freed. */
	if (option(dirty_max) && option(dirty_max) < old_cap && !helper_running())
		housekeeping_trim_in_call();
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

static void apply_message(const struct option_info *info)
{
	/* A second command may be halfway through writing the value. It will ask again. */
	u64 value = READ_ONCE(mailbox.value[info - option_table]);

	if (info->type == OPTION_TEXT)
		profile_set_prefix(
			&(struct option_setting){ info, .text = span_of(mailbox.prefix) });
	else if (info->live && (info->type == OPTION_WORD || value <= info->max))
		apply_setting(info, value);
}

/*
 * The settings that need dumps stand or fall together. A command posts the prefix first, and it
 * follows the others in the table, so none of them is taken without it.
 */
static __noinline void serve_settings(void)
{
	bool taken[OPTION_COUNT_MAX] = { 0 }, needs_dumps[OPTION_COUNT_MAX] = { 0 };
	bool any_needs_dumps = false, has_prefix = false;
	int error = 0;

	for (size_t i = 0; i < option_count; i++) {
		taken[i] = replace_if(mailbox.set[i], MESSAGE_ASKED, MESSAGE_TAKEN);
		needs_dumps[i] = option_needs_dumps(&option_table[i], READ_ONCE(mailbox.value[i]));
		any_needs_dumps |= taken[i] && needs_dumps[i];
		has_prefix |= taken[i] && option_table[i].type == OPTION_TEXT;
	}
	if (any_needs_dumps) {
		mailbox.prefix[sizeof(mailbox.prefix) - 1] = '\0';
		error = profile_try_prefix(has_prefix ? mailbox.prefix : NULL);
		WRITE_ONCE(mailbox.dump_error, error);
	}
	/* Backwards, so that no dump goes under the old prefix. */
	for (size_t i = option_count; i--;) {
		if (!taken[i])
			continue;
		if (!error || !needs_dumps[i])
			apply_message(&option_table[i]);
		replace_if(mailbox.set[i], MESSAGE_TAKEN, MESSAGE_IDLE);
	}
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
	serve_settings();
	if (replace_if(mailbox.trim, MESSAGE_ASKED, MESSAGE_TAKEN)) {
		housekeeping_trim_in_call();
		replace_if(mailbox.trim, MESSAGE_TAKEN, MESSAGE_IDLE);
	}
	errno = saved;
}
