/* SPDX-License-Identifier: MIT */
/* A target's mappings, with how much memory each takes. */
#ifndef TOOL_MAPPINGS_H
#define TOOL_MAPPINGS_H

#include "../target/remote_heap.h"

/* Sizes are in bytes. */
struct vma {
	u64 start, end;
	u64 rss; /* for a core, an estimate of the anonymous pages that were written */
	u64 pss, shared; /* of the RSS; 0 for a core */
	bool accessible;
	char *name; /* a path or a name in brackets, as the target has it; or "" */
};

struct vmas {
	struct vma *list; /* by address */
	size_t count;
};

/* False, with errno set, if /proc will not say. */
bool vmas_read(const struct target *target, struct vmas *vmas);
void vmas_free(struct vmas *vmas);

/* Adds the value of a line such as "Rss:  12 kB" to @bytes, if it has this @key. */
void add_proc_field(const char *line, const char *key, u64 *bytes);

#endif
