// SPDX-License-Identifier: MIT
/*
 * Looks names up and passes values. A MIB has an entry for each part of its name: the number,
 * which programs change in place, or else the control's position in the table.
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

static bool matches(const char *pattern, const char *name, size_t *number)
{
	for (*number = 0; *pattern; pattern++) {
		if (*pattern != '#' ? *name++ != *pattern : !ascii_digit(*name))
			return false;
		while (*pattern == '#' && ascii_digit(*name) && *number < NUMBER_MAX)
			*number = *number * 10 + (*name++ - '0');
	}
	return !*name;
}

static bool exists(const struct control_call *call)
{
	return !call->control->exists || call->control->exists(call->number);
}

static bool find_by_name(const char *name, struct control_call *call)
{
	for (size_t i = 0; name && i < control_count; i++) {
		call->control = &controls[i];
		if (matches(call->control->name, name, &call->number))
			return exists(call);
	}
	return false;
}

static const char *next_part(const char *part)
{
	part = strchr(part, '.');
	return part ? part + 1 : NULL;
}

static bool find_by_mib(const size_t *mib, size_t length, struct control_call *call)
{
	const char *part;

	if (!length || mib[0] >= control_count)
		return false;
	call->control = &controls[mib[0]];
	part = call->control->name;
	for (size_t i = 0; i < length; i++, part = next_part(part)) {
		if (!part || (*part != '#' && mib[i] != mib[0]))
			return false;
		if (*part == '#')
			call->number = mib[i];
	}
	return !part && exists(call);
}

/* Where a value of @size bytes lies in the call's. */
static char *low_bytes(struct control_call *call, size_t size)
{
	bool big_endian = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;

	return (char *)&call->value + (big_endian ? sizeof(call->value) - size : 0);
}

static int carry_out(struct control_call *call, void *old, size_t *old_size, const void *new,
		     size_t new_size)
{
	const struct control *control = call->control;
	bool reads = old && old_size, writes = new || !control->read;
	struct control_call change = *call;
	int error = 0;

	ensure_initialized();
	if ((reads && !control->read) || (new && (!control->write || !control->size)))
		return EPERM;
	if (reads && *old_size != control->size) {
		*old_size = min_size(*old_size, control->size);
		return EINVAL;
	}
	if (new ? new_size != control->size : writes && control->size && !control->value_optional)
		return EINVAL;
	/* First, since @old and @new may be one variable. */
	if (new)
		memcpy(low_bytes(&change, new_size), new, new_size);
	if (reads)
		error = control->read(call);
	if (!error && writes)
		error = control->write(&change);
	if (!error && reads)
		memcpy(old, low_bytes(writes && control->reads_after ? &change : call, *old_size),
		       *old_size);
	return error;
}

int mallctl(const char *name, void *old, size_t *old_size, void *new, size_t new_size)
{
	struct control_call call = { 0 };

	return find_by_name(name, &call) ? carry_out(&call, old, old_size, new, new_size) : ENOENT;
}

int mallctlnametomib(const char *name, size_t *mib, size_t *length)
{
	struct control_call call = { 0 };
	size_t parts = 0;

	if (!find_by_name(name, &call))
		return ENOENT;
	for (const char *part = call.control->name; part; part = next_part(part)) {
		if (parts == *length)
			return ENOENT;
		mib[parts++] = *part == '#' ? call.number : (size_t)(call.control - controls);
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

/* The report is pcmalloc's own. Each letter but 'J' leaves something out. */
void malloc_stats_print(void (*write)(void *context, const char *text), void *context,
			const char *letters)
{
	letters = letters ?: "";
	pcmalloc_stats_print(write ?: malloc_message, context,
			     (strchr(letters, 'J') ? PCMALLOC_STATS_JSON : 0) |
				     (strchr(letters, 'a') ? 0 : PCMALLOC_STATS_ARENAS) |
				     (strchr(letters, 'b') ? 0 : PCMALLOC_STATS_CLASSES));
}
