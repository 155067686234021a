/* SPDX-License-Identifier: MIT */
/* Cores that are compressed with zstd, xz, lz4 or gzip, as systemd and others store them. */
#ifndef TOOL_UNPACK_H
#define TOOL_UNPACK_H

#include "base/compiler.h"

/* Whether @fd is compressed, and may hold a core: a gzipped log or profile does not count. */
bool is_packed_core(int fd);
/* Returns a nameless temporary file with the contents of @fd. Failure ends the command. */
int unpack_core(int fd, const char *path);

#endif
