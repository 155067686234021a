/* SPDX-License-Identifier: MIT */
/* What the names of mallctl() mean. */
#ifndef API_JEMALLOC_CONTROLS_H
#define API_JEMALLOC_CONTROLS_H

#include "base/compiler.h"

struct control_call {
	const struct control *control;
	size_t numbers[2]; /* that stood for each '#' */
	u64 value; /* to be written */
	bool has_value; /* false for a write that was given none */
	int error; /* an errno, which read() or write() sets if it fails */
};

struct control {
	const char *name; /* up to two parts may be '#' */
	size_t size; /* of its C type; 0 for a command, which write() carries out */
	u64 (*read)(struct control_call *call);
	void (*write)(struct control_call *call);
	size_t argument;
	bool (*exists)(const size_t *numbers); /* if the name has a '#' */
	bool reads_after; /* with a write, it gives the value that write() left */
	bool value_optional; /* write() is called even if none is given, with 0 */
};

static inline u64 read_constant(struct control_call *call)
{
	return call->control->argument;
}

#define VALUE(type, reader) .size = sizeof(type), .read = (reader)
#define CONSTANT(type, value) VALUE(type, read_constant), .argument = (size_t)(value)

/* Each list ends with an entry that has no name. */
extern __hidden const struct control arena_controls[], setting_controls[], size_controls[],
	statistic_controls[];

#endif
