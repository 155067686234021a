// SPDX-License-Identifier: MIT
/*
 * Looks names up and passes values. A MIB has an entry for each part of its name: the number,
 * which programs change in place, or else the control's position in the lists.
 */
#include <errno.h>
#include <string.h>

#include "api/init.h"
#include "api/jemalloc/controls.h"
#include "api/jemalloc/jemalloc.h"
#include "options/value.h"
#include "pcmalloc.h"

#define NUMBER_MAX 1000000

__attribute__((weak)) void (*malloc_message)(void *context, const char *text);

static const struct control *const lists[] = { statistic_controls, size_controls, arena_controls,
					       setting_controls };

/* NULL past the last. */
static const struct control *control_at(size_t position)
{
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		for (const struct control *control = lists[i]; control->name; control++)
			if (!position--)
				return control;
	return NULL;
}

static bool matches(const char *pattern, const char *name, size_t *numbers)
{
	for (; *pattern; pattern++) {
		if (*pattern != '#' ? *name++ != *pattern : !ascii_digit(*name))
			return false;
		if (*pattern != '#')
			continue;
		for (*numbers = 0; ascii_digit(*name) && *numbers < NUMBER_MAX; name++)
			*numbers = *numbers * 10 + (*name - '0');
		numbers++;
	}
	return !*name;
}

static bool exists(const struct control_call *call)
{
	return !call->control->exists || call->control->exists(call->numbers);
}

static bool find_by_name(const char *name, struct control_call *call, size_t *position)
{
	*position = 0;
	for (size_t i = 0; name && i < ARRAY_SIZE(lists); i++)
		for (call->control = lists[i]; call->control->name; call->control++, ++*position)
			if (matches(call->control->name, name, call->numbers))
				return exists(call);
	return false;
}

static const char *next_part(const char *part)
{
	part = strchr(part, '.');
	return part ? part + 1 : NULL;
}

static bool find_by_mib(const size_t *mib, size_t length, struct control_call *call)
{
	size_t *number = call->numbers;
	const char *part;

	call->control = length ? control_at(mib[0]) : NULL;
	if (!call->control)
		return false;
	part = call->control->name;
	for (size_t i = 0; i < length; i++, part = next_part(part)) {
		if (!part || (*part != '#' && mib[i] != mib[0]))
			return false;
		if (*part == '#')
			*number++ = mib[i];
	}
	return !part && exists(call);
}

/* Where a narrower value of @size bytes lies in @value. */
static char *low_bytes(u64 *value, size_t size)
{
	return (char *)value + (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? sizeof(*value) - size : 0);
}

static int carry_out(struct control_call *call, void *old, size_t *old_size, const void *new,
		     size_t new_size)
{
	const struct control *control = call->control;
	bool reads = old && old_size, writes = new || !control->read;
	u64 before = 0;

	ensure_initialized();
	if ((reads && !control->read) || (new && (!control->write || !control->size)))
		return EPERM;
	if (reads && *old_size != control->size) {
		*old_size = min_size(*old_size, control->size);
		return EINVAL;
	}
	if (new ? new_size != control->size : writes && control->size && !control->value_optional)
		return EINVAL;
	call->has_value = new;
	/* The new value is copied first, since @old and @new may be one variable. */
	if (new)
		memcpy(low_bytes(&call->value, new_size), new, new_size);
	if (reads)
		before = control->read(call);
	if (!call->error && writes)
		control->write(call);
	if (!call->error && reads)
		memcpy(old,
		       low_bytes(writes && control->reads_after ? &call->value : &before,
				 *old_size),
		       *old_size);
	return call->error;
}

int mallctl(const char *name, void *old, size_t *old_size, void *new, size_t new_size)
{
	struct control_call call = { 0 };
	size_t position;

	if (!find_by_name(name, &call, &position))
		return ENOENT;
	return carry_out(&call, old, old_size, new, new_size);
}

int mallctlnametomib(const char *name, size_t *mib, size_t *length)
{
	struct control_call call = { 0 };
	size_t parts = 0, position, *number = call.numbers;

	if (!find_by_name(name, &call, &position))
		return ENOENT;
	for (const char *part = call.control->name; part; part = next_part(part)) {
		if (parts == *length)
			return ENOENT;
		mib[parts++] = *part == '#' ? *number++ : position;
	}
	*length = parts;
	return 0;
}

int mallctlbymib(const size_t *mib, size_t length, void *old, size_t *old_size, void *new,
		 size_t new_size)
{
	struct control_call call = { 0 };

	if (!find_by_mib(mib, length, &call))
		return ENOENT;
	return carry_out(&call, old, old_size, new, new_size);
}

/*
 * The report is pcmalloc's own. Each letter but 'J' leaves something out. The kernel is not asked,
 * since a sandbox that was made for jemalloc may kill for that.
 */
void malloc_stats_print(void (*write)(void *context, const char *text), void *context,
			const char *letters)
{
	letters = letters ?: "";
	pcmalloc_stats_print(write ?: malloc_message, context,
			     PCMALLOC_STATS_ESTIMATE |
				     (strchr(letters, 'J') ? PCMALLOC_STATS_JSON : 0) |
				     (strchr(letters, 'a') ? 0 : PCMALLOC_STATS_ARENAS) |
				     (strchr(letters, 'b') ? 0 : PCMALLOC_STATS_CLASSES));
}
