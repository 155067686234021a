// SPDX-License-Identifier: MIT
/* What the library is, the options that it started with, and those that can be changed. */
#include <errno.h>
#include <sys/types.h>

#include "api/jemalloc/controls.h"
#include "api/jemalloc/settings.h"
#include "control/mailbox.h"
#include "profile/dump.h"
#include "profile/sampler.h"
#include "profile/samples.h"

#define OFFSET(name) offsetof(struct options, name)

static const struct option_info *option_at(size_t offset)
{
	const struct option_info *info = option_table;

	while (info->offset != offset)
		info++;
	return info;
}

const struct option_info *decay_option(enum stage stage)
{
	return option_at(stage == STAGE_DIRTY ? OFFSET(dirty_decay) : OFFSET(lazy_decay));
}

static u64 value_for_jemalloc(const struct options *values, size_t offset)
{
	static const char *const thp[] = {
		[TRISTATE_OFF] = "default", [TRISTATE_ON] = "always", [TRISTATE_AUTO] = "default"
	};
	const struct option_info *info = option_at(offset);
	u64 value = option_value(values, info);

	switch (offset) {
	case OFFSET(dirty_decay):
	case OFFSET(lazy_decay):
		return decay_to_jemalloc(info, value);
	case OFFSET(profile_rate):
		return ilog2(value ?: SAMPLER_DEFAULT_RATE);
	case OFFSET(dss):
		return (uintptr_t)dss_word(value);
	case OFFSET(junk):
		return (uintptr_t)(value ? "true" : "false");
	case OFFSET(huge_pages):
		return (uintptr_t)thp[value];
	default:
		/* To jemalloc, purge_thread:always is one more way of being true. */
		return info->type == OPTION_WORD ? !!value : value;
	}
}

static u64 read_current(struct control_call *call)
{
	return value_for_jemalloc(&options, call->control->argument);
}

static u64 read_at_start(struct control_call *call)
{
	return value_for_jemalloc(&options_at_start, call->control->argument);
}

static void write_switch(struct control_call *call)
{
	option_change(option_at(call->control->argument), !!call->value);
}

/* There is at most one helper, which is within any limit but 0. */
static void limit_helpers(struct control_call *call)
{
	call->error = call->value ? 0 : EINVAL;
}

static void pause_or_resume_profile(struct control_call *call)
{
	if (call->value)
		sampler_resume();
	write_switch(call);
}

static void reset_profile(struct control_call *call)
{
	const struct option_info *rate = option_at(OFFSET(profile_rate));

	if (call->has_value)
		option_change(rate, min_size(1UL << min_size(call->value, 63), rate->max));
	samples_start_session();
}

static void dump_profile(struct control_call *call)
{
	call->error = profile_dump((const char *)(uintptr_t)call->value, true) ? EFAULT : 0;
}

#define CURRENT(type, name) VALUE(type, read_current), .argument = OFFSET(name)
#define AT_START(type, name) VALUE(type, read_at_start), .argument = OFFSET(name)

const struct control setting_controls[] = {
	{ "version", CONSTANT(char *, "5.3.0-0-pcmalloc-" PCMALLOC_VERSION) },
	{ "config.stats", CONSTANT(bool, true) },
	{ "config.prof", CONSTANT(bool, true) },
	{ "config.malloc_conf", CONSTANT(char *, "") },

	{ "opt.abort", AT_START(bool, abort) },
	{ "opt.background_thread", AT_START(bool, purge_thread) },
	{ "opt.dirty_decay_ms", AT_START(ssize_t, dirty_decay) },
	{ "opt.dss", AT_START(char *, dss) },
	{ "opt.junk", AT_START(char *, junk) },
	{ "opt.lg_prof_interval", CONSTANT(ssize_t, -1) },
	{ "opt.lg_prof_sample", AT_START(size_t, profile_rate) },
	{ "opt.muzzy_decay_ms", AT_START(ssize_t, lazy_decay) },
	{ "opt.narenas", CONSTANT(unsigned int, 1) },
	{ "opt.prof", CONSTANT(bool, true) },
	{ "opt.prof_active", AT_START(bool, profile) },
	{ "opt.prof_final", AT_START(bool, profile_leaks) },
	{ "opt.prof_leak", AT_START(bool, profile_leaks) },
	{ "opt.stats_print", AT_START(bool, stats_print) },
	{ "opt.tcache", AT_START(bool, cache) },
	{ "opt.tcache_max", AT_START(size_t, cache_max_size) },
	{ "opt.thp", AT_START(char *, huge_pages) },
	{ "opt.xmalloc", AT_START(bool, xmalloc) },
	{ "opt.zero", AT_START(bool, zero) },

	{ "background_thread", CURRENT(bool, purge_thread), .write = write_switch },
	{ "max_background_threads", CONSTANT(size_t, 1), .write = limit_helpers },
	{ "thread.tcache.enabled", CURRENT(bool, cache) },

	{ "prof.active", CURRENT(bool, profile), .write = pause_or_resume_profile },
	{ "prof.lg_sample", CURRENT(size_t, profile_rate) },
	{ "prof.reset", sizeof(size_t), .write = reset_profile, .value_optional = true },
	{ "prof.dump", sizeof(char *), .write = dump_profile, .value_optional = true },
	{ 0 },
};
