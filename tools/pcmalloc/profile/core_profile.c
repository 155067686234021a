// SPDX-License-Identifier: MIT
#include "../target/description.h"
#include "../target/target_core.h"
#include "core_profile.h"
#include "process.h"

void profile_read_core(struct profile *profile, const char *path)
{
	struct profile_table table;
	struct origin *origin;
	struct target target;
	u64 sampling;

	target_open_core(&target, path);
	profile_read_table(&target, &table);
	if (!table.session)
		fail(EXIT_FAILURE,
		     "%s has no profile: process %d (%s) was not sampling; next time, set profile:on",
		     path, target.pid, target.name);
	if (target_knows(&target, VARIABLE_SAMPLING) &&
	    target_read_number(&target, 0, VARIABLE_SAMPLING, &sampling) && !sampling)
		warn_line("process %d (%s) had stopped sampling, so its later blocks are missing",
			  target.pid, target.name);
	origin = profile_add_origin(
		profile, target.pid,
		format_string("the core of process %d (%s)", target.pid, target.name));
	profile_start_snapshot(origin, 0);
	profile_read_stacks(profile, origin, &target, &table);
	target_close_core(&target);
}
