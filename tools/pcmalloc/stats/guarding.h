/* SPDX-License-Identifier: MIT */
/* Whether guard:on is looking: what became of the blocks that a target picked for guarding. */
#ifndef TOOL_GUARDING_H
#define TOOL_GUARDING_H

#include "../../common/json.h"
#include "../target/target.h"
#include "debug/guard_counts.h"

struct guarding {
	bool known; /* the library counts, and guarding is or was on */
	bool on;
	u64 total[NR_GUARD_OUTCOMES], lately[NR_GUARD_OUTCOMES];
	double seconds; /* that "lately" covers, up to the last pick */
};

struct guard_outcome_words {
	const char *key, *reason;
};

extern const struct guard_outcome_words guard_outcome_words[NR_GUARD_OUTCOMES];

void guarding_read(const struct target *target, struct guarding *guarding);
void guarding_add(struct guarding *sum, const struct guarding *guarding);
/* These print nothing unless it is known. */
void guarding_print_text(const struct guarding *guarding);
void guarding_print_json(const struct guarding *guarding, struct json *json);

#endif
