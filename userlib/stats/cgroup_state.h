/* SPDX-License-Identifier: MIT */
/* Whether a process follows its cgroup, or why not. The command reads these numbers: only add some. */
#ifndef STATS_CGROUP_STATE_H
#define STATS_CGROUP_STATE_H

enum cgroup_state {
	CGROUP_NO_THREADS,
	CGROUP_FOLLOWED,
	CGROUP_ABSENT, /* no memory cgroup can be seen */
	CGROUP_BESIDE_THREADS, /* the first pthread_create() found other threads there */
	CGROUP_SHORT_THREADS, /* it came straight after a long row of short threads */
	CGROUP_FILTERED,
	CGROUP_FILES_CLOSED,
	CGROUP_MOVED,
	CGROUP_NO_DESCRIPTORS,
	CGROUP_BYPASSED, /* pthread_create() does not pass through the library */
	CGROUP_NOT_ASKED, /* the option "limit" was not auto at the first thread */
	NR_CGROUP_STATES
};

#endif
