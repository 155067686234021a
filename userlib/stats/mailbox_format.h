/* SPDX-License-Identifier: MIT */
/* What the pcmalloc command writes into a process. control/mailbox.c acts on it. */
#ifndef STATS_MAILBOX_FORMAT_H
#define STATS_MAILBOX_FORMAT_H

#include "options/table.h"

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
	char prefix[OPTION_TEXT_SIZE]; /* the value of profile_prefix, which is no number */
	u8 set[OPTION_COUNT_MAX];
	u8 dump_error; /* the answer: the errno for which settings that need dumps were refused */
	u8 trim;
	u8 doorbell; /* written last */
};

/* How much of struct gates the command zeroes before it rings. */
#define GATES_DOORBELL_BYTES (2 * sizeof(size_t))

#endif
