/* SPDX-License-Identifier: MIT */
/*
 * A dump is pprof's text format for heaps. Our own lines start with "#" and are inside the memory
 * map, where other readers skip what they do not know. Version 1 has none of them.
 *
 *	heap profile: COUNTS heapprofile
 *	COUNTS RETURN_ADDRESS...		for each stack
 *
 *	MAPPED_LIBRARIES:
 *	# version 2 pid PID rss BYTES time MILLISECONDS session NUMBER
 *	# object START base BASE id BUILD_ID	for the code mapped at START
 *	the text of /proc/PID/maps
 *	# end run RUN
 *
 * A figure on the version's line is 0 if unknown. The time is since 1970. Counts restart with each
 * session, so only dumps of one session show how a process has changed.
 *
 * RUN tells apart processes with one PID: it is when the process began its first dump, in
 * nanoseconds since 1970. Dumps of the command, and of releases up to 1.2.0, end without it.
 */
#ifndef PROFILE_DUMP_FORMAT_H
#define PROFILE_DUMP_FORMAT_H

/* These serve both printf and scanf. */
#define DUMP_TITLE "heap profile: "
#define DUMP_KIND " heapprofile"
#define DUMP_COUNTS "%ld: %ld [%ld: %ld] @" /* live objects and bytes, then allocated ones */
#define DUMP_MAP "MAPPED_LIBRARIES:"
#define DUMP_PROCESS "# version 2 pid %d rss %lu time %lu session %lu"
#define DUMP_OBJECT "# object %lx base %lx id "
#define DUMP_END "# end"
#define DUMP_END_OF_RUN DUMP_END " run %lu"

#endif
