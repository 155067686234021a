/* SPDX-License-Identifier: MIT */
/* Where dumps go. One thread at a time may call these, and each returns 0 or an errno. */
#ifndef PROFILE_DUMP_FILE_H
#define PROFILE_DUMP_FILE_H

#include "options/options.h"

/* Room for a prefix, and all that follows it. */
#define DUMP_PATH_SIZE (OPTION_TEXT_SIZE + 64)

/* @flags are O_TRUNC or O_EXCL. */
int dump_file_write(const char *path, int flags);

/*
 * Writes PREFIX.PID.@tag.heap or, if that is another process's, PREFIX.PID-NUMBER.@tag.heap. The
 * name goes to @path. The file appears whole or not at all, even if the process is killed.
 */
int dump_file_publish(const char *tag, char path[DUMP_PATH_SIZE]);

/* Tries whether dumps can be written under @prefix, and leaves no file. */
int dump_file_try(const char *prefix);

#endif
