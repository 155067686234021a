// SPDX-License-Identifier: GPL-2.0
/* Settings as people type them give the right value, or a message that names the cause. */
#include "options/loader.h"
#include "options/parser.h"
#include "load.h"

static struct option_parser parser;

/* Returns how many settings were refused; the last message stays in the parser. */
static int parse(const char *text, struct options *values)
{
	struct option_setting setting;
	enum option_result result;
	int refused = 0;

	memset(values, 0, sizeof(*values));
	option_parser_init(&parser, text, strlen(text));
	while ((result = option_parse_next(&parser, &setting)) != OPTION_END) {
		if (result == OPTION_GOOD)
			option_store(values, &setting);
		refused += result == OPTION_BAD;
	}
	return refused;
}

TEST(layouts)
{
	static const char *const texts[] = {
		"cache_budget:64M,junk:on",
		"cache_budget=64M;junk=on;",
		"CACHE_BUDGET:64m,Junk:ON",
		"  cache-budget = 64 MiB ,\tjunk : yes  ",
		"cache budget: 64MB junk: 1",
		"cache_budget = 64 M junk = true",
		"\xef\xbb\xbf# tuned, see zero:on\r\n\r\ncache_budget:64M # big, zero:on\r\njunk:on\r\n",
		"; zero:on\rcache_budget:'64M'\rjunk:\"on\"",
		"cache_budget:\u00a064\u00a0Mi\n\u00a0junk:on#why",
		",,cache_budget:1M,junk:off,,cache_budget:67108864,junk:enabled",
	};
	const struct options expected = { .cache_budget = 64 * MiB, .junk = true };
	struct options values;

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		check(!parse(texts[i], &values), "text %zu: %s", i, parser.error);
		check(!memcmp(&values, &expected, sizeof(values)), "text %zu was misread", i);
	}
}

TEST(values)
{
	static const struct {
		const char *text;
		u64 value;
	} cases[] = {
		{ "limit:1.5G", 1536 * MiB },
		{ "limit:2 TiB", 2048 * GiB },
		{ "limit:off", LIMIT_OFF },
		{ "limit:0", LIMIT_OFF },
		{ "limit:AUTO", LIMIT_AUTO },
		{ "cache_max_size:32kb", 32 * KiB },
		{ "cache_max_size:512B", 512 },
		{ "dirty_decay:500ms", 500 },
		{ "dirty_decay:10s", 10000 },
		{ "dirty_decay:.25 sec", 250 },
		{ "dirty_decay:2min", 120000 },
		{ "dirty_decay:0", 0 },
		{ "dirty_max:0", 4 * KiB },
		{ "dirty_max:off", 0 },
		{ "dirty_ratio:50", 50 },
		{ "dirty_ratio:50 %", 50 },
		{ "arenas:008", 8 },
		{ "arenas:4.0", 4 },
		{ "arenas:auto", 0 },
		{ "rseq:false", RSEQ_OFF },
		{ "rseq:Cpu", RSEQ_CPU },
		{ "huge_pages:1", TRISTATE_ON },
		{ "huge_pages:auto", TRISTATE_AUTO },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct option_setting setting;

		option_parser_init(&parser, cases[i].text, strlen(cases[i].text));
		check(option_parse_next(&parser, &setting) == OPTION_GOOD, "%s", parser.error);
		check(setting.value == cases[i].value, "%s gave %lu", cases[i].text, setting.value);
	}
}

TEST(paths)
{
	static const char *const cases[][2] = {
		{ "profile_prefix:/tmp/My Dumps/a=b:c#1 # comment", "/tmp/My Dumps/a=b:c#1" },
		{ "profile_prefix:/tmp/a b  Profile-Peak = on", "/tmp/a b" },
		{ "profile_prefix:'/tmp/a junk:on' zero:on", "/tmp/a junk:on" },
		{ "profile_prefix = \"/tmp/a, b; #c\",junk:on", "/tmp/a, b; #c" },
	};
	char long_path[OPTION_TEXT_SIZE + 32];
	struct options values;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		check(!parse(cases[i][0], &values), "%s", parser.error);
		check(!strcmp(values.profile_prefix, cases[i][1]), "got %s", values.profile_prefix);
	}
	snprintf(long_path, sizeof(long_path), "profile_prefix:%0*d", OPTION_TEXT_SIZE, 0);
	check_eq(parse(long_path, &values), 1);
}

/* Each is refused, changes nothing, and does not disturb the setting after it. */
TEST(mistakes)
{
	static const char *const cases[][2] = {
		{ "cache_buget:1M", "'cache_buget'; did you mean cache_budget?" },
		{ "budget:1M", "did you mean cache_budget?" },
		{ "hugepages:on", "did you mean huge_pages?" },
		{ "narenas:4", "did you mean arenas?" },
		{ "zero", "zero needs a value: off or on" },
		{ "zero on", "expected name:value, not 'zero on'" },
		{ "frobnicate_everything:1", "'pcmalloc help options' lists them" },
		{ "zero:", "bad value '' for zero" },
		{ "rseq:maybe", "it takes auto, cid, cpu or off" },
		{ "dirty_decay:10", "with a unit" },
		{ "dirty_decay:-1s", "bad value '-1s'" },
		{ "dirty_ratio:0.25", "bad value '0.25'" },
		{ "cache_budget:65M", "it takes 0 to 64M" },
		{ "cache_budget:1,5M", "bad value '1,5M'" },
		{ "cache_budget:1.000", "bad value '1.000'" },
		{ "cache_budget:10s", "bad value '10s'" },
		{ "limit:512", "it takes auto, off or 1M to" },
		{ "limit:16777216T", "bad value" },
		{ "arenas:18446744073709551617", "bad value" },
		{ "\033[2Jzero:on", "'?[2Jzero'" },
	};
	const struct options expected = { .junk = true };
	struct options values;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char text[64];

		snprintf(text, sizeof(text), "%s,junk:on", cases[i][0]);
		check(parse(text, &values) == 1, "%s was not refused once", text);
		check(strstr(parser.error, cases[i][1]), "%s: %s", text, parser.error);
		check(!memcmp(&values, &expected, sizeof(values)), "%s was misread", text);
	}
}

/* The table is consistent, and every value is printed in a form that reads back the same. */
TEST(round_trip)
{
	struct option_loader defaults;
	u64 seed = new_seed();

	option_loader_init(&defaults);
	for (size_t i = 0; i < option_count; i++) {
		const struct option_info *info = &option_table[i];
		struct options written = defaults.values, read;

		check(memchr(info->help, '\0', sizeof(info->help)), "%s: help too long",
		      info->name);
		if (info->type == OPTION_TEXT) {
			check(!info->live ||
				      info->offset == offsetof(struct options, profile_prefix),
			      "%s: the mailbox holds numbers, and the prefix", info->name);
			continue;
		}
		for (int round = 0; round < 200; round++) {
			u64 value = info->min + next_random(&seed) % (info->max - info->min + 1);
			char text[2 * OPTION_TEXT_SIZE];

			snprintf(text, sizeof(text), "%s:%s", info->name,
				 option_format(&written, info).text);
			check(!parse(text, &read), "%s", parser.error);
			check_eq(option_value(&read, info), option_value(&written, info));
			option_store(&written,
				     &(struct option_setting){ .info = info, .value = value });
		}
	}
}
