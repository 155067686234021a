// SPDX-License-Identifier: MIT
/*
 * Finds the anchor by its magic number in the process's data segments. No file of the process is
 * opened, so its mount namespace does not matter, nor does a library replaced by an upgrade.
 */
#include <errno.h>
#include <stdarg.h>
#include <string.h>

#include "../commands.h"
#include "description.h"
#include "permission.h"
#include "remote_options.h"
#include "target.h"

#define SEGMENT_SCAN_MAX (64 * MiB)
/* A process may call exec between the reading of its mappings and of its memory. */
#define SEARCH_ATTEMPTS 3

bool target_fail(const struct target *target, int code, const char *format, ...)
{
	struct target_failure failure = { .code = code };
	va_list args;

	va_start(args, format);
	vsnprintf(failure.text, sizeof(failure.text), format, args);
	va_end(args);
	if (!target->failure)
		fail(code, "%s", failure.text);
	if (!target_failed(target))
		*target->failure = failure;
	return false;
}

bool target_fail_access(const struct target *target, int error)
{
	if ((error == ESRCH || error == ENOENT) && !*target->name)
		return target_fail(target, EXIT_GONE, "no such process: %d", target->pid);
	if (error == ESRCH || error == ENOENT)
		return target_fail(target, EXIT_GONE, "process %d (%s) has exited", target->pid,
				   target->name);
	if (error == EPERM || error == EACCES) {
		struct obstacle obstacle = permission_explain(target->pid);

		return target_fail(target, EXIT_DENIED,
				   "not permitted to inspect process %d: %s; %s", target->pid,
				   obstacle.cause, obstacle.remedy);
	}
	return target_fail(target, EXIT_FAILURE, "cannot inspect process %d: %s", target->pid,
			   strerror(error));
}

bool target_fail_starting(const struct target *target)
{
	return target_fail(target, EXIT_GONE, "process %d (%s) is only just starting", target->pid,
			   target->name);
}

static bool is_anchor(const struct anchor_header *header, u64 address)
{
	return header->magic == ANCHOR_MAGIC && header->self == address;
}

/* Fails unless the process still runs the program in which the anchor was found. */
static bool check_program(const struct target *target)
{
	struct anchor_header header;
	bool read = target_read(target, target->address, &header, sizeof(header));

	if (!read && errno != EFAULT)
		return target_fail_access(target, errno);
	if (!read || !is_anchor(&header, target->address))
		return target_fail(target, EXIT_GONE, "process %d (%s) has started another program",
				   target->pid, target->name);
	return !target_failed(target);
}

bool target_corrupt(const struct target *target, const char *why)
{
	if (target->address && !check_program(target))
		return false;
	return target_fail(target, EXIT_UNREADABLE, "process %d (%s) has corrupt statistics: %s",
			   target->pid, target->name, why);
}

bool target_write(const struct target *target, u64 address, const void *buffer, size_t size)
{
	if (!target_is_process(target))
		return target_fail(target, EXIT_USAGE, "a core file cannot be changed");
	if (!check_program(target))
		return false;
	if (target->operations->write(target, address, buffer, size))
		return true;
	return errno == EFAULT ? target_corrupt(target, "it cannot be written") :
				 target_fail_access(target, errno);
}

FILE *target_open_maps(const struct target *target)
{
	FILE *maps = target->operations->open_maps(target);

	if (!maps)
		target_fail_access(target, errno);
	return maps;
}

bool target_alive(const struct target *target)
{
	char byte;

	/* A zombie and a kernel thread have no memory, and give ESRCH too. */
	return target_read(target, 0, &byte, 1) || errno != ESRCH;
}

/* From the least to the most. */
enum finding {
	FOUND_NOTHING,
	FOUND_NO_HEADER, /* in a library that has our name */
	FOUND_UNRELOCATED,
	FOUND_NO_HEAP,
	FOUND_HEAP,
};

/* One that cannot be read may have a heap: it is better refused than passed over. */
static bool has_heap(const struct target *target, const struct anchor_header *header)
{
	struct layout_entry layout[LAYOUT_COUNT];
	u64 table;

	if (header->version != ANCHOR_VERSION ||
	    description_read(target, header->self, header->entries, layout) ||
	    !layout[VARIABLE_DIRECTORY].count)
		return true;
	return target_read(target, layout[VARIABLE_DIRECTORY].value, &table, sizeof(table)) &&
	       table;
}

/*
 * A program that is linked with pcmalloc and preloaded too has two anchors, so this goes on until
 * it finds one that has a heap.
 */
static enum finding scan_segment(struct target *target, u64 start, u64 size, bool named)
{
	enum finding best = FOUND_NOTHING;
	char page[4 * KiB];

	for (u64 at = start; at < start + size; at += sizeof(page)) {
		if (!target_read(target, at, page, sizeof(page)))
			return best;
		for (size_t offset = 0; offset < sizeof(page); offset += ANCHOR_ALIGN) {
			struct anchor_header header;

			memcpy(&header, page + offset, sizeof(header));
			if (named && header.magic == ANCHOR_MAGIC)
				best = max_size(best, FOUND_UNRELOCATED);
			if (!is_anchor(&header, at + offset))
				continue;
			target->address = at + offset;
			if (has_heap(target, &header))
				return FOUND_HEAP;
			best = FOUND_NO_HEAP;
		}
	}
	return max_size(best, named ? FOUND_NO_HEADER : FOUND_NOTHING);
}

/* Scans the data segments that are, or are not, those of a library with our name. */
static enum finding scan_segments(struct target *target, bool named)
{
	FILE *maps = target_open_maps(target);
	enum finding best = FOUND_NOTHING;
	u64 code_inode = 0;
	char *line = NULL;
	size_t capacity;

	if (!maps)
		return best;
	while (best != FOUND_HEAP && getline(&line, &capacity, maps) > 0) {
		const char *file = strrchr(line, '/');
		u64 start, end, inode;
		char access[5];

		if (!file ||
		    sscanf(line, "%lx-%lx %4s %*s %*s %lu", &start, &end, access, &inode) != 4)
			continue;
		if (access[2] == 'x')
			code_inode = inode;
		/* Reading any other mapped file would pull it into the process's memory. */
		if ((inode != code_inode && target_is_process(target)) ||
		    strcmp(access, "rw-p") != 0 || named != !!strstr(file, "/libpcmalloc"))
			continue;
		best = max_size(best, scan_segment(target, start,
						   min_size(end - start, SEGMENT_SCAN_MAX), named));
	}
	free(line);
	fclose(maps);
	return best;
}

static enum finding search(struct target *target)
{
	enum finding in_library = scan_segments(target, true);

	/* Linked statically, or under another name. */
	return in_library == FOUND_HEAP ? in_library :
					  max_size(in_library, scan_segments(target, false));
}

bool target_attach(struct target *target)
{
	enum finding finding = search(target);

	make_printable(target->name, sizeof(target->name));
	for (int i = 1; i < SEARCH_ATTEMPTS && finding == FOUND_NO_HEADER; i++)
		finding = search(target);
	if (target->address)
		return target_refresh(target);
	if (!target_alive(target))
		return target_fail_access(target, ESRCH);
	if (finding == FOUND_UNRELOCATED)
		return target_fail_starting(target);
	if (finding == FOUND_NO_HEADER)
		return target_corrupt(target, "its header is missing");
	return target_fail(
		target, EXIT_NOT_PCMALLOC,
		"process %d (%s) is not running on pcmalloc; start it with 'pcmalloc run'",
		target->pid, target->name);
}

bool target_attach_at(struct target *target, u64 likely)
{
	struct anchor_header header;

	if (!target_read(target, likely, &header, sizeof(header)) || !is_anchor(&header, likely) ||
	    !has_heap(target, &header))
		return target_attach(target);
	make_printable(target->name, sizeof(target->name));
	target->address = likely;
	return target_refresh(target);
}

static bool refuse_version(const struct target *target, u64 version)
{
	if (version < ANCHOR_VERSION && !target_is_process(target))
		return target_fail(
			target, EXIT_UNREADABLE,
			"process %d (%s) ran pcmalloc %s, whose cores cannot be read; run the program on " PCMALLOC_VERSION
			" for the next one",
			target->pid, target->name, target->release);
	if (version < ANCHOR_VERSION)
		return target_fail(
			target, EXIT_UNREADABLE,
			"process %d (%s) runs pcmalloc %s, which only the command of that version can read; restart the process on " PCMALLOC_VERSION
			", or use the old command until then",
			target->pid, target->name, target->release);
	return target_fail(
		target, EXIT_UNREADABLE,
		"process %d (%s) runs pcmalloc %s, which describes itself in a newer form than version " PCMALLOC_VERSION
		" knows; upgrade the command",
		target->pid, target->name, target->release);
}

/* The description too is read afresh: exec may have put another library at the same address. */
bool target_refresh(struct target *target)
{
	struct anchor_header header;
	const char *error;

	if (!check_program(target))
		return false;
	if (!target_read(target, target->address, &header, sizeof(header)))
		return target_corrupt(target, "its header is missing");
	memcpy(target->release, header.release, sizeof(target->release));
	make_printable(target->release, sizeof(target->release));
	if (header.version != ANCHOR_VERSION)
		return refuse_version(target, header.version);
	error = description_read(target, target->address, header.entries, target->layout);
	if (error)
		return target_corrupt(target, error);
	if (target_value(target, VARIABLE_ANCHOR) != target->address)
		return target_fail_starting(target);
	target->profile = target_value(target, VARIABLE_PROFILE);
	if (!target_read_number(target, 0, VARIABLE_GATES_ADDRESS, &target->gates) ||
	    !target_read_number(target, 0, VARIABLE_MAILBOX_ADDRESS, &target->mailbox))
		return target_corrupt(target, "it leads to unmapped memory");
	return remote_options_refresh(target);
}
