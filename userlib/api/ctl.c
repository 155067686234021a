// SPDX-License-Identifier: MIT
#include <errno.h>

#include "api/init.h"
#include "control/mailbox.h"
#include "options/parser.h"
#include "profile/dump.h"
#include "profile/samples.h"
#include "stats/self.h"

static int control_option(const struct option_info *info, uint64_t *value, const char *text)
{
	struct option_setting setting;

	if (value && info->type == OPTION_TEXT)
		return EINVAL;
	if (value)
		*value = option_value(&options, info);
	if (!text)
		return 0;
	if (!info->live)
		return EPERM;
	if (!option_parse_value(info, span_of(text), &setting))
		return EINVAL;
	if (info->type == OPTION_TEXT)
		profile_set_prefix(&setting);
	else
		option_change(info, setting.value);
	return 0;
}

static int read_figure(const struct figure *figure, uint64_t *value, const char *setting)
{
	struct snapshot snapshot = { 0 };

	if (value) {
		stats_take(&snapshot, figure->from_kernel);
		*value = figure_value(&snapshot.totals, figure);
	}
	return setting ? EPERM : 0;
}

static int dump_profile(const uint64_t *value, const char *path)
{
	if (value)
		return EINVAL;
	return READ_ONCE(profile_table.session) ? profile_dump(path, false) : ENODATA;
}

int pcmalloc_ctl(const char *name, uint64_t *value, const char *setting)
{
	const struct option_info *info;

	ensure_initialized();
	if (!name)
		return ENOENT;
	if (same_word(span_trim(span_of(name)), span_of("profile.dump")))
		return dump_profile(value, setting);
	for (size_t i = 0; i < figure_count; i++)
		if (same_word(span_trim(span_of(name)), span_of(figures[i].name)))
			return read_figure(&figures[i], value, setting);
	info = option_find(span_trim(span_of(name)));
	return info ? control_option(info, value, setting) : ENOENT;
}
