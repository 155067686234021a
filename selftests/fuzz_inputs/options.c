// SPDX-License-Identifier: GPL-2.0
/* libFuzzer target: any text gives settings that are in range, or one printable line each. */
#include <assert.h>
#include <string.h>

#include "options/parser.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

static void check_setting(const struct option_setting *setting)
{
	const struct option_info *info = setting->info;
	struct option_setting again;
	struct options values = { 0 };
	struct option_text printed;

	option_store(&values, setting);
	printed = option_format(&values, info);
	if (info->type == OPTION_TEXT)
		return;
	assert(info->type == OPTION_WORD || setting->value <= info->max);
	assert(option_parse_value(info, span_of(printed.text), &again));
	assert(again.value == setting->value);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct option_setting setting;
	struct option_parser parser;
	enum option_result result;
	size_t steps = 0;

	option_parser_init(&parser, (const char *)data, size);
	while ((result = option_parse_next(&parser, &setting)) != OPTION_END) {
		steps++;
		assert(steps <= size);
		if (result == OPTION_GOOD)
			check_setting(&setting);
		else
			assert(parser.error[0] && !strpbrk(parser.error, "\n\r\033"));
	}
	return 0;
}
