/* SPDX-License-Identifier: MIT */
/* What the names of mallctl() mean. */
#ifndef API_JEMALLOC_CONTROLS_H
#define API_JEMALLOC_CONTROLS_H

#include "base/compiler.h"

struct control_call {
	const struct control *control;
	size_t number; /* that stood for the '#' */
	u64 value; /* read, or to be written */
};

/* The functions return 0 or an errno. */
struct control {
	const char *name; /* one part may be '#' */
	size_t size; /* of its C type; 0 for a command, which write() carries out */
	int (*read)(struct control_call *call);
	int (*write)(struct control_call *call);
	size_t argument;
	bool (*exists)(size_t number); /* if the name has a '#' */
	bool reads_after; /* with a write, it gives the value that write() left */
	bool value_optional; /* write() is called even if none is given, with 0 */
};

extern __hidden const struct control controls[];
extern __hidden const size_t control_count;

#endif
