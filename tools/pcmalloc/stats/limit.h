/* SPDX-License-Identifier: MIT */
/* Whether a target follows its cgroup's memory limit, and if not, why and what to set. */
#ifndef TOOL_LIMIT_H
#define TOOL_LIMIT_H

#include "../../common/json.h"
#include "../target/target.h"

/* These print nothing unless the target has limit:auto, and a library that tells. */
void limit_print_text(const struct target *target, bool heap_is_unused);
void limit_print_json(const struct target *target, struct json *json);
/* What its cgroup has that the kernel cannot reclaim; 0 unless the target follows that. */
u64 limit_cgroup_used(const struct target *target);

#endif
