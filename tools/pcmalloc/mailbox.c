// SPDX-License-Identifier: MIT
/* The command's side of the mailbox; control/mailbox.c is the process's. */
#include <string.h>

#include "commands.h"
#include "control/gates.h"
#include "options/parser.h"
#include "target.h"

#define POLL_MS 10

#define MAILBOX(target, field) ((target)->anchor.mailbox + offsetof(struct mailbox, field))

static void ask(const struct target *target, u64 flag)
{
	const u8 asked = MESSAGE_ASKED;

	target_write(target, flag, &asked, sizeof(asked));
}

/* Keeps the contract at struct gates. */
static void ring(const struct target *target)
{
	const u8 zero[GATES_DOORBELL_BYTES] = { 0 };

	target_write(target, target->anchor.gates, &zero, sizeof(zero));
	ask(target, MAILBOX(target, doorbell));
}

static bool answered(const struct mailbox *messages)
{
	for (size_t i = 0; i < option_count; i++)
		if (messages->set[i])
			return false;
	return !messages->trim;
}

static bool await_answer(struct target *target, u64 wait_ms)
{
	u64 deadline = now_ms() + wait_ms;

	ring(target);
	for (;;) {
		target_refresh(target);
		if (answered(&target->mailbox))
			return true;
		if (now_ms() >= deadline)
			return false;
		sleep_ms(POLL_MS);
	}
}

bool target_trim(struct target *target, u64 wait_ms)
{
	target_refresh(target);
	ask(target, MAILBOX(target, trim));
	return await_answer(target, wait_ms);
}

bool target_set(struct target *target, const char *settings, u64 wait_ms)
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

	target_refresh(target);
	for (size_t i = 0; i < option_count; i++) {
		if (!wanted.set[i])
			continue;
		target_write(target, MAILBOX(target, value) + i * sizeof(u64), &wanted.value[i],
			     sizeof(u64));
		ask(target, MAILBOX(target, set) + i);
	}
	return await_answer(target, wait_ms);
}
