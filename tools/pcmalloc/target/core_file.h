/* SPDX-License-Identifier: MIT */
/* The memory and the mappings in a core file, from the kernel or from gcore. It is untrusted. */
#ifndef TOOL_CORE_FILE_H
#define TOOL_CORE_FILE_H

#include <stdio.h>
#include <sys/types.h>

#include "base/compiler.h"

/* A mapping of the process. The core may hold only the front of it, or nothing. */
struct core_segment {
	u64 start, end;
	u64 position, stored; /* in the core, in bytes */
	u32 access; /* PF_* */
};

struct core_mapped_file {
	u64 start, end, offset;
	char *path;
};

/* All zeros to begin with. */
struct core {
	int fd;
	pid_t pid;
	char name[16];
	bool faulted; /* it died of a bad access, at fault_address */
	u64 fault_address;
	struct core_segment *segments; /* by start */
	size_t segment_count;
	struct core_mapped_file *files;
	size_t file_count;
	u64 *stack_pointers;
	size_t thread_count;
	char problem[256];
};

/* Whether @fd starts as a core does, or as a crash report, so that core_load() is the one to judge. */
bool core_is_likely(int fd);
/* On failure, the problem is set to words that can follow the file's name. @fd stays the caller's. */
bool core_load(struct core *core, int fd);
void core_free(struct core *core);

/* NULL if the core lists no mapping there. */
const struct core_segment *core_segment_at(const struct core *core, u64 address);
bool core_read(const struct core *core, u64 address, void *buffer, size_t size);
/* The mappings of files, in the format of /proc/PID/maps. */
void core_write_maps(const struct core *core, FILE *out);

#endif
