// SPDX-License-Identifier: MIT
#include <errno.h>

#include "observe/gates.h"
#include "observe/housekeeping.h"
#include "observe/limit.h"
#include "observe/requests.h"
#include "observe/sampler.h"

void option_change(const struct option_setting *setting)
{
	u64 old_budget = option(cache_budget);

	option_store(&options, setting);
	if (option(cache_budget) < old_budget)
		caches_drain();
	limit_configure();
	sampler_configure();
	gates_update();
}

static bool move_request(u8 *request, u8 from, u8 to)
{
	return __atomic_compare_exchange_n(request, &from, to, false, __ATOMIC_SEQ_CST,
					   __ATOMIC_RELAXED);
}

static void serve_setting(struct mailbox *mailbox, size_t index)
{
	struct option_setting setting = { .info = &option_table[index] };

	if (!move_request(&mailbox->set[index], REQUEST_ASKED, REQUEST_TAKEN))
		return;
	/* A second command may be halfway through writing the value. It will ask again. */
	setting.value = READ_ONCE(mailbox->value[index]);
	if (setting.info->live &&
	    (setting.info->type == OPTION_WORD || setting.value <= setting.info->max))
		option_change(&setting);
	move_request(&mailbox->set[index], REQUEST_TAKEN, REQUEST_IDLE);
}

void requests_serve(void)
{
	struct mailbox *mailbox = &statistics_block.mailbox;
	int saved = errno;

	if (process_is_vfork_child() ||
	    !__atomic_exchange_n(&mailbox->doorbell, 0, __ATOMIC_SEQ_CST))
		return;
	gates_update();
	for (size_t i = 0; i < option_count; i++)
		serve_setting(mailbox, i);
	if (move_request(&mailbox->trim, REQUEST_ASKED, REQUEST_TAKEN)) {
		housekeeping_trim();
		move_request(&mailbox->trim, REQUEST_TAKEN, REQUEST_IDLE);
	}
	errno = saved;
}
