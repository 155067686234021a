/* SPDX-License-Identifier: MIT */
#ifndef TOOL_DEMANGLE_H
#define TOOL_DEMANGLE_H

/* A C, C++ or Rust symbol as its source names it, without version or hash. The caller frees it. */
char *demangle(const char *symbol);

#endif
