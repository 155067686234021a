// SPDX-License-Identifier: MIT
/*
 * The list comes from the kernel, not from the loader, whose lock may be held by the interrupted
 * code or by a thread that fork left behind. Headers are read through the kernel too, because
 * another thread may unload a library at any moment.
 */
#include <fcntl.h>
#include <sys/uio.h>

#include "base/syscall.h"
#include "profile/objects.h"

struct scan {
	object_visitor *visit;
	void *context;
	u64 inode, base; /* of the file that was mapped last */
	u64 first_offset; /* of the mapping that gave the base */
};

static bool read_own_memory(const void *source __maybe_unused, u64 address, void *buffer,
			    size_t size)
{
	struct iovec to = { buffer, size }, from = { (void *)address, size };

	return raw_syscall(SYS_process_vm_readv, raw_syscall(SYS_gettid), &to, 1, &from, 1, 0) ==
	       (long)size;
}

/* Not inlined, so that the headers are off the stack when the visitor calls snprintf(). */
static __noinline void read_build_id(struct loaded_object *object)
{
	build_id_read(object->build_id, read_own_memory, NULL, object->base);
}

/* Steps over the number and the separator after it. */
static u64 take_number(const char **text, unsigned int radix)
{
	u64 value = 0;
	char digit;

	for (; (digit = **text) >= 'a' || (digit >= '0' && digit <= '9'); ++*text)
		value = value * radix + (digit >= 'a' ? digit - 'a' + 10 : digit - '0');
	*text += digit != '\0';
	return value;
}

/* "START-END rwxp OFFSET MAJOR:MINOR INODE    PATH" */
static void scan_line(struct scan *scan, const char *line)
{
	struct loaded_object object;
	u64 offset, inode;
	bool executable;

	object.start = take_number(&line, 16);
	object.end = take_number(&line, 16);
	if (strlen(line) < sizeof("rwxp"))
		return;
	executable = line[2] == 'x';
	line += sizeof("rwxp");
	offset = take_number(&line, 16);
	take_number(&line, 16);
	take_number(&line, 16);
	inode = take_number(&line, 10);
	object.path = strchr(line, '/');
	if (!object.path)
		return;
	/* A copy of a part of the file may lie just below where the file is loaded. */
	if (inode != scan->inode || (!offset && scan->first_offset)) {
		scan->base = object.start - offset;
		scan->first_offset = offset;
	}
	scan->inode = inode;
	if (!executable)
		return;
	object.base = scan->base;
	read_build_id(&object);
	scan->visit(&object, scan->context);
}

long objects_open_maps(void)
{
	/* "self" has an empty map once the main thread has exited. "thread-self" is Linux 3.17's. */
	long fd = raw_syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);

	return fd >= 0 ? fd :
			 raw_syscall(SYS_openat, AT_FDCWD, "/proc/self/maps", O_RDONLY | O_CLOEXEC);
}

void objects_visit(struct objects_buffer *buffer, object_visitor *visit, void *context)
{
	struct scan scan = { .visit = visit, .context = context };
	char *input = buffer->input, *line = buffer->line;
	long fd = objects_open_maps(), count;
	size_t length = 0;

	if (fd < 0)
		return;
	while ((count = raw_syscall(SYS_read, fd, input, sizeof(buffer->input))) > 0) {
		for (long i = 0; i < count; i++) {
			if (input[i] == '\n') {
				line[length] = '\0';
				scan_line(&scan, line);
				length = 0;
			} else if (length < sizeof(buffer->line) - 1) {
				line[length++] = input[i];
			}
		}
	}
	raw_syscall(SYS_close, fd);
}
