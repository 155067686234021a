/* SPDX-License-Identifier: MIT */
/* Memory that the kernel writes to files instead of to swap. */
#ifndef ARENA_SOURCE_FILE_H
#define ARENA_SOURCE_FILE_H

#include <linux/limits.h>

#include "arena/source.h"

struct file_source {
	struct source source;
	char directory[PATH_MAX]; /* absolute */
};

/* Returns 0, or the errno that says why no file can be made in @path. It may allocate. */
int file_source_init(struct file_source *files, const char *path);

void file_sources_after_fork_in_child(void);

#endif
