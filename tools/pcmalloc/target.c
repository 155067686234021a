// SPDX-License-Identifier: MIT
/*
 * Finds the block by its magic number in the process's data segments. No file of the process is
 * opened, so its mount namespace does not matter, nor does a library replaced by an upgrade.
 */
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/uio.h>

#include "commands.h"
#include "target.h"

#define SEGMENT_SCAN_MAX (64 * MiB)

static __noreturn void fail_access(const struct target *target, int error)
{
	if ((error == ESRCH || error == ENOENT) && target->may_exit)
		fail(EXIT_SUCCESS, "process %d (%s) has exited", target->pid, target->name);
	if (error == ESRCH || error == ENOENT)
		fail(EXIT_GONE, "no such process: %d", target->pid);
	if (error == EPERM || error == EACCES)
		fail(EXIT_DENIED,
		     "not permitted to inspect process %d; it takes the right to ptrace it: try sudo",
		     target->pid);
	fail(EXIT_FAILURE, "cannot inspect process %d: %s", target->pid, strerror(error));
}

void target_corrupt(const struct target *target, const char *why)
{
	fail(EXIT_UNREADABLE, "process %d (%s) has corrupt statistics: %s", target->pid,
	     target->name, why);
}

static bool transferred(const struct target *target, ssize_t result, size_t size)
{
	if (result < 0 && errno != EFAULT)
		fail_access(target, errno);
	return (size_t)result == size;
}

bool target_read(const struct target *target, u64 address, void *buffer, size_t size)
{
	struct iovec local = { buffer, size }, remote = { (void *)address, size };

	return transferred(target, process_vm_readv(target->thread, &local, 1, &remote, 1, 0),
			   size);
}

void target_write(const struct target *target, u64 address, const void *buffer, size_t size)
{
	struct iovec local = { (void *)buffer, size }, remote = { (void *)address, size };

	if (!transferred(target, process_vm_writev(target->thread, &local, 1, &remote, 1, 0), size))
		target_corrupt(target, "it cannot be written");
}

/* A zombie and a kernel thread have no memory, and give ESRCH too. */
static bool has_memory(pid_t thread)
{
	char byte;
	struct iovec local = { &byte, 1 }, remote = { NULL, 1 };

	return process_vm_readv(thread, &local, 1, &remote, 1, 0) >= 0 || errno != ESRCH;
}

bool target_alive(const struct target *target)
{
	return has_memory(target->thread);
}

static void choose_thread(struct target *target)
{
	char *path = format_string("/proc/%d/task", target->pid);
	DIR *threads = opendir(path);
	const struct dirent *entry;

	if (!threads)
		fail_access(target, has_memory(target->pid) ? EACCES : errno);
	free(path);
	do {
		entry = readdir(threads);
		if (!entry)
			fail(EXIT_GONE, "process %d has exited, or is a kernel thread",
			     target->pid);
		target->thread = (pid_t)strtol(entry->d_name, NULL, 10);
	} while (!target->thread || !has_memory(target->thread));
	closedir(threads);
}

static FILE *open_proc(const struct target *target, pid_t thread, const char *name)
{
	char *path = format_string("/proc/%d/%s", thread, name);
	FILE *file = fopen(path, "re");

	if (!file)
		fail_access(target, errno);
	free(path);
	return file;
}

static void make_printable(char *text, size_t size)
{
	text[size - 1] = '\0';
	for (; *text; text++)
		if ((u8)*text < ' ' || (u8)*text > '~')
			*text = '?';
}

static void read_name(struct target *target)
{
	FILE *file = open_proc(target, target->pid, "comm");

	if (fgets(target->name, sizeof(target->name), file))
		target->name[strcspn(target->name, "\n")] = '\0';
	make_printable(target->name, sizeof(target->name));
	fclose(file);
}

static bool is_anchor(const struct anchor_header *header, u64 address)
{
	return header->magic == ANCHOR_MAGIC && header->self == address;
}

static bool has_heap(const struct target *target, u64 address)
{
	struct anchor found;
	u64 table;

	return target_read(target, address, &found, sizeof(found)) &&
	       target_read(target, (uintptr_t)found.roots.directory, &table, sizeof(table)) &&
	       table;
}

/*
 * A program that is linked with pcmalloc and preloaded too has two anchors, so this goes on, and
 * returns false, until it finds one that has a heap.
 */
static bool scan_segment(struct target *target, u64 start, u64 size)
{
	char page[4 * KiB];

	for (u64 at = start; at < start + size && target_read(target, at, page, sizeof(page));) {
		for (size_t offset = 0; offset < sizeof(page); offset += ANCHOR_ALIGN) {
			struct anchor_header header;

			memcpy(&header, page + offset, sizeof(header));
			if (!is_anchor(&header, at + offset))
				continue;
			target->address = at + offset;
			if (has_heap(target, target->address))
				return true;
		}
		at += sizeof(page);
	}
	return false;
}

enum scan_result {
	NO_SEGMENT,
	NO_HEAP,
	FOUND
};

/* Scans the data segments that are, or are not, those of a library with our name. */
static enum scan_result scan_segments(struct target *target, bool named)
{
	FILE *maps = open_proc(target, target->thread, "maps");
	enum scan_result result = NO_SEGMENT;
	u64 code_inode = 0;
	char *line = NULL;
	size_t capacity;

	while (result != FOUND && getline(&line, &capacity, maps) > 0) {
		const char *file = strrchr(line, '/');
		u64 start, end, inode;
		char access[5];

		if (!file ||
		    sscanf(line, "%lx-%lx %4s %*s %*s %lu", &start, &end, access, &inode) != 4)
			continue;
		if (access[2] == 'x')
			code_inode = inode;
		/* Reading any other mapped file would pull it into the process's memory. */
		if (inode != code_inode || strcmp(access, "rw-p") != 0 ||
		    named != !!strstr(file, "/libpcmalloc"))
			continue;
		result = scan_segment(target, start, min_size(end - start, SEGMENT_SCAN_MAX)) ?
				 FOUND :
				 NO_HEAP;
	}
	free(line);
	fclose(maps);
	return result;
}

static pid_t parse_pid(const char *text)
{
	char *end;
	long pid = strtol(text, &end, 10);

	if (pid <= 0 || pid > INT_MAX || end[strspn(end, " \t\r\n")])
		fail_usage("'%s' is not a process id", text);
	return (pid_t)pid;
}

void target_open(struct target *target, const char *pid)
{
	enum scan_result in_library;

	*target = (struct target){ .pid = parse_pid(pid) };
	choose_thread(target);
	read_name(target);
	in_library = scan_segments(target, true);
	/* Linked statically, or under another name. */
	if (in_library != FOUND)
		scan_segments(target, false);
	if (!target->address && !target_alive(target))
		fail_access(target, ESRCH);
	if (!target->address && in_library != NO_SEGMENT)
		target_corrupt(target, "its header is missing");
	if (!target->address)
		fail(EXIT_NOT_PCMALLOC,
		     "process %d (%s) is not running on pcmalloc; start it with 'pcmalloc run'",
		     target->pid, target->name);
	target_refresh(target);
}

void target_refresh(struct target *target)
{
	struct anchor_header *header = &target->anchor.header;

	if (!target_read(target, target->address, header, sizeof(*header)) ||
	    !is_anchor(header, target->address))
		fail(EXIT_GONE, "process %d (%s) has started another program", target->pid,
		     target->name);
	if (header->version != ANCHOR_VERSION || header->layout != HEAP_LAYOUT) {
		make_printable(header->release, sizeof(header->release));
		fail(EXIT_UNREADABLE,
		     "process %d (%s) runs another version of pcmalloc (%s); use the command that came with it",
		     target->pid, target->name, header->release);
	}
	if (!target_read(target, target->address, &target->anchor, sizeof(target->anchor)) ||
	    (target->anchor.mailbox && !target_read(target, target->anchor.mailbox,
						    &target->mailbox, sizeof(target->mailbox))) ||
	    !target_read(target, target->anchor.options, &target->options, sizeof(target->options)))
		target_corrupt(target, "it leads to unmapped memory");
}
