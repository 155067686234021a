/* SPDX-License-Identifier: MIT */
/* The program and its libraries, named so that another process can find their functions later. */
#ifndef PROFILE_OBJECTS_H
#define PROFILE_OBJECTS_H

#include "profile/build_id.h"

struct loaded_object {
	u64 start, end; /* of its code */
	u64 base; /* where the file's first byte is mapped; offsets count from here */
	const char *path; /* absolute; ends in " (deleted)" once the file has been replaced */
	char build_id[BUILD_ID_HEX_SIZE]; /* "" if it has none */
};

struct objects_buffer {
	char input[512];
	char line[1024]; /* a longer one loses the end of its path */
};

typedef void object_visitor(const struct loaded_object *object, void *context);

/*
 * Visits each executable mapping of a file, by address. @object lasts only for the call. Safe in a
 * signal handler and inside malloc: it takes no lock and no memory, and keeps errno.
 * It holds a descriptor meanwhile, and finds nothing without /proc.
 */
void objects_visit(struct objects_buffer *buffer, object_visitor *visit, void *context);

/* Opens the process's memory map. Returns a descriptor, or minus an errno. */
long objects_open_maps(void);

#endif
