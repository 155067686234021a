/* SPDX-License-Identifier: MIT */
/* What matters in a process's figures: how many bytes, why, and what to try next. */
#ifndef TOOL_FINDINGS_H
#define TOOL_FINDINGS_H

#include "../../common/json.h"
#include "readings.h"

struct finding {
	const char *kind; /* a stable word for scripts */
	u64 bytes; /* 0 for what costs time, not memory */
	char *cause, *advice; /* readable sentences */
	const struct reading *reading;
	size_t processes; /* that have this kind; of those, this one has most bytes */
};

struct findings {
	struct finding *list; /* the largest first */
	size_t count;
};

/* Returns the findings of each reading, which has its details. It may take a tenth of a second. */
struct findings *findings_of_each(const struct readings *readings);
/* Frees what that returned. */
void findings_free(struct findings *each, size_t count);
/* The largest finding of each kind. The caller frees the list, whose texts are borrowed. */
struct findings findings_merge(const struct findings *each, size_t count);

/* With @name_process, each finding says which process it is about. */
void findings_print_text(const struct findings *findings, bool name_process);
void findings_print_json(const struct findings *findings, bool name_process, struct json *json);

#endif
