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
	ARENAS, /* a number other than 0 */
	DECAY, /* milliseconds, or -1 for never */
	/* Switches that act once all settings are known. They have the values of our option. */
	ABORT_CONF,
	PROF_ACTIVE,
	PROF_FINAL,
	NR_CONVERSIONS
};

static const struct equivalent {
	char name[20], ours[20];
	enum conversion conversion;
	char on[2][8], off[2][12], automatic[8]; /* jemalloc's own words for these */
} equivalents[] = {
	{ "abort", "abort", .conversion = AS_IS },
	{ "abort_conf", "abort", .conversion = ABORT_CONF },
	{ "background_thread", "purge_thread", .conversion = AS_IS },
	{ "dirty_decay_ms", "dirty_decay", .conversion = DECAY },
	{ "dss", "dss", .on = { "primary" }, .off = { "secondary", "disabled" } },
	{ "junk", "junk", .on = { "alloc", "free" } },
	{ "lg_prof_sample", "profile_rate", .conversion = POWER_OF_TWO },
	{ "lg_tcache_max", "cache_max_size", .conversion = POWER_OF_TWO },
	{ "muzzy_decay_ms", "lazy_decay", .conversion = DECAY },
	{ "narenas", "arenas", .conversion = ARENAS, .automatic = "default" },
	{ "prof", "profile", .conversion = AS_IS },
	{ "prof_active", "profile", .conversion = PROF_ACTIVE },
	{ "prof_final", "profile_leaks", .conversion = PROF_FINAL },
	{ "prof_gdump", "profile_peak", .conversion = AS_IS },
	{ "prof_leak", "profile_leaks", .conversion = AS_IS },
	{ "prof_prefix", "profile_prefix", .conversion = AS_IS },
	{ "stats_print", "stats_print", .conversion = AS_IS },
	{ "tcache", "cache", .conversion = AS_IS },
	{ "tcache_max", "cache_max_size", .conversion = CAPPED },
	{ "thp", "huge_pages", .on = { "always" }, .off = { "never" }, .automatic = "default" },
	{ "xmalloc", "xmalloc", .conversion = AS_IS },
	{ "zero", "zero", .conversion = AS_IS },
};

/* The rest of jemalloc 5.3.1's settings, which abort_conf lets pass. "*" stands for any ending. */
static const char without_effect[] =
	"bin_shards cache_oblivious calloc_madvise_threshold confirm_conf "
	"debug_double_free_max_scan disable_large_size_classes experimental_* hpa hpa_* "
	"huge_arena_pac_thp lg_extent_max_active_fit lg_prof_interval lg_san_uaf_align "
	"lg_tcache_flush_* lg_tcache_nslots_mul log max_background_threads metadata_thp "
	"mutex_max_spin narenas_ratio oversize_threshold percpu_arena process_madvise_max_batch "
	"prof_accum prof_bt_max prof_leak_error prof_log prof_pid_namespace prof_recent_alloc_max "
	"prof_stats prof_sys_thread_name prof_thread_active_init prof_time_resolution prof_unbias "
	"retain san_guard_* slab_sizes stats_interval stats_interval_opts stats_print_opts "
	"tcache_gc_* tcache_ncached_max tcache_nslots_* trust_madvise utrace zero_realloc ";

struct translation {
	struct option_loader *loader;
	const char *source;
	bool tell_ignored;
	bool switches[NR_CONVERSIONS];
	unsigned int bad_values, bad_names;
};

static bool is_jemallocs(struct span name)
{
	for (const char *at = without_effect; *at; at = strchr(at, ' ') + 1) {
		struct span known = { at, at + strcspn(at, "* ") }, start = name;

		if (*known.end == '*' && span_length(name) > span_length(known))
			start.end = name.start + span_length(known);
		if (same_word(start, known))
			return true;
	}
	return false;
}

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

/* As C's strtoumax() with base 0, which is not safe this early. A size with a unit is read too. */
static bool parse_integer(struct span text, u64 *value)
{
	static const struct option_info size = { .type = OPTION_SIZE, .max = INT64_MAX };
	const char *at = text.start + (*text.start == '-' || *text.start == '+');
	u64 base = *at != '0' ? 10 : ascii_lower(at[1]) == 'x' ? 16 : 8;
	struct option_setting setting;

	at += base == 16 ? 2 : 0;
	if (at >= text.end ||
	    at + strspn(at, base == 16 ? "0123456789abcdefABCDEF" : "0123456789") < text.end) {
		bool good = option_parse_value(&size, text, &setting);

		*value = setting.value;
		return good;
	}
	for (*value = 0; at < text.end; at++) {
		u64 digit = ascii_digit(*at) ? *at - '0' : ascii_lower(*at) - 'a' + 10;

		if (digit >= base || __builtin_mul_overflow(*value, base, value) ||
		    __builtin_add_overflow(*value, digit, value))
			return false;
	}
	*value = *text.start == '-' ? -*value : *value;
	return true;
}

static bool convert(const struct equivalent *row, struct span text, struct option_setting *setting)
{
	const struct option_info *info = option_find(span_of(row->ours));
	u64 value;

	if (is_word(text, row->automatic))
		return option_parse_value(info, span_of("auto"), setting);
	if (row->conversion == AS_IS || row->conversion >= ABORT_CONF)
		return option_parse_value(info, in_our_words(row, text), setting);
	if (!span_length(text) || !parse_integer(text, &value) ||
	    (row->conversion == ARENAS && !value) || (row->conversion == DECAY && (long)value < -1))
		return false;
	if (row->conversion == POWER_OF_TWO)
		value = 1UL << min_size(value, 63);
	*setting = (struct option_setting){ .info = info, .value = min_size(value, info->max) };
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
	struct span name = span_trim((struct span){ item.start, colon });
	const struct equivalent *row = find_equivalent(name);
	struct option_setting setting = { 0 };

	if (!row) {
		if (!translation->tell_ignored)
			return;
		complain(translation, item, "pcmalloc has no such setting");
		translation->bad_names += !is_jemallocs(name);
	} else if (colon == item.end ||
		   !convert(row, span_trim((struct span){ colon + 1, item.end }), &setting)) {
		complain(translation, item, "bad value");
		translation->bad_values++;
	} else if (row->conversion >= ABORT_CONF) {
		translation->switches[row->conversion] = setting.value;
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

void load_jemalloc_options(struct option_loader *loader)
{
	struct translation translation = { .loader = loader, .switches[PROF_ACTIVE] = true };

	/* jemalloc asks for no huge pages by default, and Redis's operators rely on that. */
	loader->values.huge_pages = TRISTATE_OFF;
	/* Unknown names in malloc_conf get no warning: an operator cannot change them. */
	translate(&translation, "malloc_conf", malloc_conf);
	translation.tell_ignored = true;
	translate(&translation, "MALLOC_CONF", option_variable("MALLOC_CONF"));
	if (translation.switches[ABORT_CONF] && translation.bad_values + translation.bad_names)
		report_fatal("abort_conf is set, and a setting above is invalid");
	/* jemalloc's abort does not cover bad settings. Ours, from a later source, does. */
	if (!loader->values.abort)
		loader->errors += translation.bad_values;
	loader->values.profile_leaks |= loader->values.profile && translation.switches[PROF_FINAL];
	loader->values.profile &= translation.switches[PROF_ACTIVE];
}
