/* SPDX-License-Identifier: MIT */
/* Profiles that the process writes by itself. */
#ifndef PROFILE_DUMP_H
#define PROFILE_DUMP_H

#include "options/value.h"

/*
 * Writes the profile to @path, which must be new unless @replace, or to PREFIX.PID.N.heap if @path
 * is NULL. Returns 0 or an errno.
 */
int profile_dump(const char *path, bool replace);

/* Stores the option profile_prefix, once no dump is being written. */
void profile_set_prefix(const struct option_setting *setting);
/* Returns the errno with which a dump under @prefix would fail, or 0. NULL is the present one. */
int profile_try_prefix(const char *prefix);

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
