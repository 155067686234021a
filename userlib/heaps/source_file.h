/* SPDX-License-Identifier: MIT */
/* Memory that the kernel writes to files instead of to swap. */
#ifndef HEAPS_SOURCE_FILE_H
#define HEAPS_SOURCE_FILE_H

#include <linux/limits.h>

#include "pages/source.h"

struct file_source {
	struct source source;
	u32 owner; /* the generation of the process that has its memory */
	char *directory; /* absolute; PATH_MAX bytes of metadata */
};

/* Returns 0, or the errno that says why no file can be made in @path. It may allocate. */
int file_source_init(struct file_source *files, const char *path);

/* After that, also if it failed. Chunks can still be unmapped, but no more can be made. */
void file_source_finish(struct file_source *files);

void file_sources_after_fork_in_child(void);

#endif
