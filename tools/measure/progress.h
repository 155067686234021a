/* SPDX-License-Identifier: MIT */
/* One line on stderr with the current run and the time left, if stderr is a terminal. */
#ifndef MEASURE_PROGRESS_H
#define MEASURE_PROGRESS_H

/* A step is expected to take @seconds until one has been timed; 0 if there is no guess. */
void progress_plan(int steps, double seconds);
/* Shows @label until the next call. Its time counts towards the step that is going on. */
void progress_show(const char *label);
void progress_step_done(void);
/* Takes a step that will not be needed off the plan. */
void progress_step_skipped(void);
void progress_refresh(void);
/* Call this before printing anything else. */
void progress_clear(void);

#endif
