// SPDX-License-Identifier: MIT
/* The command's side of the mailbox; control/mailbox.c is the process's. */
#include <string.h>

#include "../commands.h"
#include "description.h"
#include "dump_folder.h"
#include "options/parser.h"
#include "remote_options.h"

#define POLL_MS 10

static bool can_ring(const struct target *target)
{
	return target_require(target, "requests", VARIABLE_GATES_ADDRESS, VARIABLE_MAILBOX_ADDRESS,
			      VALUE_GATES_DOORBELL_BYTES, FIELD_MAILBOX_DOORBELL,
			      VALUE_MESSAGE_ASKED) &&
	       (target->mailbox || target_fail_starting(target));
}

static bool ask(const struct target *target, enum layout_name flag, size_t position)
{
	return target_write_element(target, target->mailbox, flag, position,
				    target_value(target, VALUE_MESSAGE_ASKED));
}

/* Keeps the contract at struct gates. */
bool target_ring(const struct target *target)
{
	u64 size = target_value(target, VALUE_GATES_DOORBELL_BYTES);
	const u8 zero[256] = { 0 };

	if (!can_ring(target))
		return false;
	if (size > sizeof(zero))
		return target_corrupt(target, "its description makes no sense");
	return target_write(target, target->gates, zero, size) &&
	       ask(target, FIELD_MAILBOX_DOORBELL, 0);
}

bool target_await(struct target *target, u64 wait_ms)
{
	u64 deadline = now_ms() + wait_ms;

	while (target_refresh(target)) {
		if (!target->waiting)
			return true;
		if (now_ms() >= deadline)
			break;
		sleep_ms(POLL_MS);
	}
	return false;
}

bool target_ask_trim(struct target *target)
{
	bool asked = target_begin_writes(target) && can_ring(target) &&
		     target_require(target, "trim", FIELD_MAILBOX_TRIM) &&
		     ask(target, FIELD_MAILBOX_TRIM, 0) && target_ring(target);

	target_end_writes(target);
	return asked;
}

/* By row of option_table. */
struct request {
	bool wanted[OPTION_COUNT_MAX];
	u64 value[OPTION_COUNT_MAX];
	bool has_prefix;
	char prefix[OPTION_TEXT_SIZE];
};

static void parse_request(struct request *request, const char *settings)
{
	struct option_setting setting;
	struct option_parser parser;
	enum option_result result;
	bool empty = true;

	option_parser_init(&parser, settings, strlen(settings));
	while ((result = option_parse_next(&parser, &setting)) != OPTION_END) {
		if (result == OPTION_BAD)
			fail(EXIT_USAGE, "%s", parser.error);
		if (!setting.info->live)
			fail(EXIT_USAGE,
			     "%s cannot change while running; set it in PCMALLOC_CONF and restart",
			     setting.info->name);
		request->value[setting.info - option_table] = setting.value;
		request->wanted[setting.info - option_table] = true;
		if (setting.info->type == OPTION_TEXT) {
			request->has_prefix = true;
			snprintf(request->prefix, sizeof(request->prefix), "%.*s",
				 (int)span_length(setting.text), setting.text.start);
		}
		empty = false;
	}
	if (empty)
		fail_usage("expected NAME:VALUE");
}

static bool translate(const struct target *target, const struct option_info *ours,
		      const struct remote_option *theirs, u64 *value)
{
	if (!theirs->present || !theirs->info.live)
		return target_fail(
			target, EXIT_USAGE, "process %d (%s) runs pcmalloc %s, in which %s %s",
			target->pid, target->name, target->release, ours->name,
			theirs->present ? "cannot change while running" : "is not an option");
	return ours->type == OPTION_TEXT || option_translate(ours, *value, &theirs->info, value) ||
	       target_fail(target, EXIT_USAGE,
			   "process %d (%s) runs pcmalloc %s, in which %s takes %s", target->pid,
			   target->name, target->release, ours->name,
			   option_describe(&theirs->info).text);
}

static bool check_dumps(struct target *target, const struct request *request)
{
	int error;

	target->dumps_asked = false;
	for (size_t i = 0; i < option_count; i++)
		target->dumps_asked |= request->wanted[i] &&
				       option_needs_dumps(&option_table[i], request->value[i]);
	if (!target->dumps_asked)
		return true;
	memcpy(target->dump_prefix,
	       request->has_prefix ? request->prefix : target->asked.profile_prefix,
	       sizeof(target->dump_prefix));
	error = dump_folder_check(target, target->dump_prefix);
	return !error || dump_folder_fail(target, target->dump_prefix, error, "nothing was set");
}

static bool post_prefix(const struct target *target, const char *prefix)
{
	const struct layout_entry *field = &target->layout[FIELD_MAILBOX_PREFIX];

	if (!target_require(target, "a new prefix", FIELD_MAILBOX_PREFIX))
		return false;
	if (strlen(prefix) >= field->count)
		return target_fail(
			target, EXIT_USAGE,
			"process %d (%s) runs pcmalloc %s, which takes no prefix so long",
			target->pid, target->name, target->release);
	return target_write(target, target->mailbox + field->value, prefix, strlen(prefix) + 1);
}

/* All or nothing: the process hears of no setting until all have been checked. */
static bool post_request(struct target *target, struct request request)
{
	struct remote_option theirs[OPTION_COUNT_MAX];

	if (!can_ring(target) ||
	    !target_require(target, "settings", FIELD_MAILBOX_VALUES, FIELD_MAILBOX_SET) ||
	    !remote_options_match(target, theirs))
		return false;
	for (size_t i = 0; i < option_count; i++)
		if (request.wanted[i] &&
		    !translate(target, &option_table[i], &theirs[i], &request.value[i]))
			return false;
	if (!check_dumps(target, &request) ||
	    (request.has_prefix && !post_prefix(target, request.prefix)))
		return false;
	/* The process counts on the prefix, the last of the profile's options, being posted first. */
	for (size_t i = option_count; i--;)
		if (request.wanted[i] &&
		    !(target_write_element(target, target->mailbox, FIELD_MAILBOX_VALUES,
					   theirs[i].position, request.value[i]) &&
		      ask(target, FIELD_MAILBOX_SET, theirs[i].position)))
			return false;
	return target_ring(target);
}

bool target_ask_set(struct target *target, const char *settings)
{
	struct request request = { 0 };
	bool asked;

	parse_request(&request, settings);
	asked = target_begin_writes(target) && post_request(target, request);
	target_end_writes(target);
	return asked;
}

bool target_accepted(const struct target *target)
{
	u64 error = 0;

	if (target->dumps_asked)
		target_read_number(target, target->mailbox, FIELD_MAILBOX_DUMP_ERROR, &error);
	return !error || dump_folder_fail(target, target->dump_prefix, (int)error,
					  "it has refused the settings for dumps");
}
