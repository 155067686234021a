/* SPDX-License-Identifier: MIT */
/* How much of the machine other programs took while we measured. */
#ifndef MEASURE_BUSY_H
#define MEASURE_BUSY_H

#include <sys/resource.h>

/* Call these around the measurements, with every child reaped. */
void busy_watch_start(void);
/* Returns the share of our CPUs' time that went to other programs, or to other guests. */
double busy_watch_stop(void);
/* The warning about a busy machine, or NULL if @share is too little to matter. */
const char *busy_warning(double share);

/* The time on CLOCK_MONOTONIC. */
double now_seconds(void);
double cpu_seconds_of(const struct rusage *usage);

#endif
