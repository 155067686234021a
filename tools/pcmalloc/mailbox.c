// SPDX-License-Identifier: MIT
/* The command's side of the mailbox; control/mailbox.c is the process's. */
#include <string.h>

#include "commands.h"
#include "control/gates.h"
#include "options/parser.h"
#include "target.h"

#define POLL_MS 10

#define MAILBOX(target, field) ((target)->anchor.mailbox + offsetof(struct mailbox, field))

static bool ask(const struct target *target, u64 flag)
{
	const u8 asked = MESSAGE_ASKED;

	return target_write(target, flag, &asked, sizeof(asked));
}

/* Keeps the contract at struct gates. */
bool target_ring(const struct target *target)
{
	const u8 zero[GATES_DOORBELL_BYTES] = { 0 };

	return target_write(target, target->anchor.gates, &zero, sizeof(zero)) &&
	       ask(target, MAILBOX(target, doorbell));
}

static bool can_be_asked(struct target *target)
{
	return target_refresh(target) &&
	       (target->anchor.mailbox ||
		target_fail(target, EXIT_GONE, "process %d (%s) is only just starting", target->pid,
			    target->name));
}

static bool answered(const struct mailbox *messages)
{
	for (size_t i = 0; i < option_count; i++)
		if (messages->set[i])
			return false;
	return !messages->trim;
}

bool target_await(struct target *target, u64 wait_ms)
{
	u64 deadline = now_ms() + wait_ms;

	while (target_refresh(target)) {
		if (answered(&target->mailbox))
			return true;
		if (now_ms() >= deadline)
			break;
		sleep_ms(POLL_MS);
	}
	return false;
}

bool target_ask_trim(struct target *target)
{
	return can_be_asked(target) && ask(target, MAILBOX(target, trim)) && target_ring(target);
}

bool target_ask_set(struct target *target, const char *settings)
{
	struct mailbox wanted = { 0 };
	struct option_setting setting;
	struct option_parser parser;
	enum option_result result;

	/* All or nothing: the process hears of none until all have been checked. */
	option_parser_init(&parser, settings, strlen(settings));
	while ((result = option_parse_next(&parser, &setting)) != OPTION_END) {
		if (result == OPTION_BAD)
			fail(EXIT_USAGE, "%s", parser.error);
		if (!setting.info->live)
			fail(EXIT_USAGE,
			     "%s cannot change while running; set it in PCMALLOC_CONF and restart",
			     setting.info->name);
		wanted.value[setting.info - option_table] = setting.value;
		wanted.set[setting.info - option_table] = MESSAGE_ASKED;
	}
	if (answered(&wanted))
		fail_usage("expected NAME:VALUE");

	if (!can_be_asked(target))
		return false;
	for (size_t i = 0; i < option_count; i++) {
		if (!wanted.set[i])
			continue;
		target_write(target, MAILBOX(target, value) + i * sizeof(u64), &wanted.value[i],
			     sizeof(u64));
		ask(target, MAILBOX(target, set) + i);
	}
	return target_ring(target);
}
