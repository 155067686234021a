/* SPDX-License-Identifier: MIT */
/* Changes to a running allocator, by the program or by the pcmalloc command. Hold no lock. */
#ifndef CONTROL_MAILBOX_H
#define CONTROL_MAILBOX_H

#include "options/value.h"

enum message_state {
	MESSAGE_IDLE,
	MESSAGE_ASKED, /* by the command */
	MESSAGE_TAKEN, /* by the process, which then returns it to idle unless asked again */
};

/*
 * Another process can store a byte atomically, and no more than that. So each message has a byte
 * of its own, and any number of commands can ask at once without a lock or a queue.
 */
struct mailbox {
	u64 value[OPTION_COUNT_MAX]; /* by position in the option table */
	u8 set[OPTION_COUNT_MAX];
	u8 trim;
	u8 doorbell; /* written last */
};

extern __hidden struct mailbox mailbox;

/* Stores a live option and puts it into effect. Not for use inside malloc. */
void option_change(const struct option_setting *setting);

__cold void mailbox_serve(void);

/* For malloc's slow path and for housekeeping. */
static inline void mailbox_poll(void)
{
	if (unlikely(READ_ONCE(mailbox.doorbell)))
		mailbox_serve();
}

#endif
