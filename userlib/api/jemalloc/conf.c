// SPDX-License-Identifier: MIT
/* Turns the settings in malloc_conf and MALLOC_CONF into pcmalloc's. Nothing here allocates. */
#include "api/init.h"
#include "api/jemalloc/jemalloc.h"
#include "base/report.h"
#include "options/loader.h"
#include "options/parser.h"

#define QUOTED_MAX 48

__attribute__((weak)) const char *malloc_conf;

enum conversion {
	AS_IS,
	CAPPED, /* a number, of which pcmalloc may take less */
	POWER_OF_TWO, /* the same, as an exponent */
	DECAY, /* milliseconds, or -1 for never */
	ONLY_OFF, /* it can only undo another setting */
};

static const struct equivalent {
	char name[20], ours[20];
	enum conversion conversion;
	char on[2][8], off[2][12]; /* jemalloc's own words for these */
} equivalents[] = {
	{ "abort", "abort", .conversion = AS_IS },
	{ "background_thread", "purge_thread", .conversion = AS_IS },
	{ "dirty_decay_ms", "dirty_decay", .conversion = DECAY },
	{ "dss", "dss", .on = { "primary" }, .off = { "secondary", "disabled" } },
	{ "junk", "junk", .on = { "alloc", "free" } },
	{ "lg_prof_sample", "profile_rate", .conversion = POWER_OF_TWO },
	{ "lg_tcache_max", "cache_max_size", .conversion = POWER_OF_TWO },
	{ "muzzy_decay_ms", "lazy_decay", .conversion = DECAY },
	{ "narenas", "arenas", .conversion = CAPPED },
	{ "prof", "profile", .conversion = AS_IS },
	{ "prof_active", "profile", .conversion = ONLY_OFF },
	{ "prof_gdump", "profile_peak", .conversion = AS_IS },
	{ "prof_leak", "profile_leaks", .conversion = AS_IS },
	{ "prof_prefix", "profile_prefix", .conversion = AS_IS },
	{ "stats_print", "stats_print", .conversion = AS_IS },
	{ "tcache", "cache", .conversion = AS_IS },
	{ "tcache_max", "cache_max_size", .conversion = CAPPED },
	{ "thp", "huge_pages", .on = { "always" }, .off = { "never", "default" } },
	{ "xmalloc", "xmalloc", .conversion = AS_IS },
	{ "zero", "zero", .conversion = AS_IS },
};

struct translation {
	struct option_loader *loader;
	const char *source;
	bool tell_ignored;
	bool profile_inactive;
};

static const struct equivalent *find_equivalent(struct span name)
{
	for (size_t i = 0; i < ARRAY_SIZE(equivalents); i++)
		if (same_word(name, span_of(equivalents[i].name)))
			return &equivalents[i];
	return NULL;
}

static bool is_word(struct span text, const char *word)
{
	return *word && same_word(text, span_of(word));
}

static struct span in_our_words(const struct equivalent *row, struct span text)
{
	if (is_word(text, row->on[0]) || is_word(text, row->on[1]))
		return span_of("on");
	if (is_word(text, row->off[0]) || is_word(text, row->off[1]))
		return span_of("off");
	return text;
}

static bool convert(const struct equivalent *row, struct span text, struct option_setting *setting)
{
	static const struct option_info any_number = { .type = OPTION_SIZE, .max = INT64_MAX };
	const struct option_info *info = option_find(span_of(row->ours));

	if (row->conversion == AS_IS || row->conversion == ONLY_OFF)
		return option_parse_value(info, in_our_words(row, text), setting);
	if (row->conversion == DECAY && is_word(text, "-1"))
		setting->value = info->max;
	else if (!option_parse_value(&any_number, text, setting))
		return false;
	if (row->conversion == POWER_OF_TWO)
		setting->value = 1UL << min_size(setting->value, 63);
	setting->value = min_size(setting->value, info->max);
	setting->info = info;
	return true;
}

static void complain(const struct translation *translation, struct span item, const char *why)
{
	char quoted[QUOTED_MAX + 1] = "";

	for (size_t i = 0; i < min_size(span_length(item), QUOTED_MAX); i++)
		quoted[i] =
			(char)(item.start[i] >= ' ' && item.start[i] <= '~' ? item.start[i] : '?');
	report_warning("%s: '%s' ignored: %s", translation->source, quoted, why);
}

static void translate_item(struct translation *translation, struct span item)
{
	const char *colon = item.start + min_size(strcspn(item.start, ":="), span_length(item));
	const struct equivalent *row =
		find_equivalent(span_trim((struct span){ item.start, colon }));
	struct option_setting setting = { 0 };

	if (!row) {
		if (translation->tell_ignored)
			complain(translation, item, "pcmalloc has no such setting");
	} else if (colon == item.end ||
		   !convert(row, span_trim((struct span){ colon + 1, item.end }), &setting)) {
		complain(translation, item, "bad value");
		translation->loader->errors++;
	} else if (row->conversion == ONLY_OFF) {
		translation->profile_inactive = !setting.value;
	} else {
		option_store(&translation->loader->values, &setting);
	}
}

static void translate(struct translation *translation, const char *source, const char *text)
{
	translation->source = source;
	if (!text || !option_source_fits(translation->loader, source, strlen(text)))
		return;
	while (*text) {
		struct span item = { text, text + strcspn(text, ",\r\n") };

		text = item.end + !!*item.end;
		if (span_length(span_trim(item)))
			translate_item(translation, span_trim(item));
	}
}

void option_load_foreign(struct option_loader *loader)
{
	struct translation translation = { .loader = loader };

	/* Redis's operators set the kernel to "madvise" so as to get none. */
	loader->values.huge_pages = TRISTATE_OFF;
	/* An operator can do nothing about what is compiled into the program. */
	translate(&translation, "malloc_conf", malloc_conf);
	translation.tell_ignored = true;
	translate(&translation, "MALLOC_CONF", option_variable("MALLOC_CONF"));
	if (translation.profile_inactive)
		loader->values.profile = false;
}
