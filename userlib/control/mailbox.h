/* SPDX-License-Identifier: MIT */
/* Changes to a running allocator, by the program or by the pcmalloc command. Hold no lock. */
#ifndef CONTROL_MAILBOX_H
#define CONTROL_MAILBOX_H

#include "options/value.h"
#include "stats/mailbox_format.h"

extern __hidden struct mailbox mailbox;

/* Stores a live option and puts it into effect. Not for use inside malloc. */
void option_change(const struct option_info *info, u64 value);

__cold void mailbox_serve(void);

/* For malloc's slow path and for housekeeping. */
static inline void mailbox_poll(void)
{
	if (unlikely(READ_ONCE(mailbox.doorbell)))
		mailbox_serve();
}

#endif
