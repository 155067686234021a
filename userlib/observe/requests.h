/* SPDX-License-Identifier: MIT */
/* Changes to a running allocator, by the program or by the pcmalloc command. Hold no lock. */
#ifndef OBSERVE_REQUESTS_H
#define OBSERVE_REQUESTS_H

#include "base/option_value.h"
#include "observe/block.h"

/* Stores a live option and puts it into effect. */
void option_change(const struct option_setting *setting);

__cold void requests_serve(void);

/* For malloc's slow path and for housekeeping. */
static inline void requests_poll(void)
{
	if (unlikely(READ_ONCE(statistics_block.mailbox.doorbell)))
		requests_serve();
}

#endif
