/* SPDX-License-Identifier: MIT */
/* The allocators that pcmalloc is compared with, and their names. */
#ifndef COMMON_ALLOCATORS_H
#define COMMON_ALLOCATORS_H

#include <stdbool.h>

#define MAX_CONTENDERS 24

/*
 * With their default settings, pcmalloc and jemalloc take up to this long to give free pages back.
 * Idle memory that is read sooner shows only how far they have got.
 */
#define DECAY_SECONDS 10
#define DEFAULT_IDLE_SECONDS (DECAY_SECONDS + 1)

struct peer {
	const char *name;
	const char *soname; /* NULL for glibc. The loader finds it, wherever a program would */
};

/* Ends with a NULL name. */
extern const struct peer peers[];

/* Our libraries and helpers lie beside the program, both in the build and once installed. */
const char *beside_us(const char *file);
/* "/opt/libfoo.so.1" is named "foo1", or "foo1-2" if that is taken. */
const char *name_library(const char *path, bool (*is_taken)(const char *name));

/* @only is the value of --only: names between commas, or NULL for all. */
bool is_wanted(const char *only, const char *name);
/* A name in @only that is not available, or NULL. */
const char *first_unavailable(const char *only, bool (*is_available)(const char *name));

#endif
