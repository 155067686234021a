/* SPDX-License-Identifier: MIT */
/* Profiles that the process writes by itself. */
#ifndef PROFILE_DUMP_H
#define PROFILE_DUMP_H

/* Writes the profile to @path, or to PREFIX.PID.N.heap if that is NULL. Returns 0 or an errno. */
int profile_dump(const char *path);

/*
 * If an option has profiling on, makes PREFIX.PID.limit.heap due, unless that was so a few seconds
 * ago. It takes no lock and writes nothing, so call it whenever the limit is near.
 */
void profile_dump_near_limit(void);

/* Serves that, and the options profile_interval and profile_peak. Hold no lock. */
void profile_dump_if_due(void);

/* Serves the option profile_leaks. */
void profile_report_leaks(void);

#endif
