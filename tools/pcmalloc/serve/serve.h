/* SPDX-License-Identifier: MIT */
/*
 * pcmalloc serve is a family of processes, each with one thread:
 *
 *	the server	speaks HTTP, and never touches a target
 *	the keeper	keeps the targets sampling and records their memory; no request reaches it
 *	workers		read the targets and write the answers; they change nothing
 *
 * So a target that is stuck, or a file that crashes libdw, costs one answer and not the server.
 */
#ifndef TOOL_SERVE_H
#define TOOL_SERVE_H

#include "../commands.h"
#include "../target/selection.h"
#include "history.h"

/* The keeper writes it and workers read it, in shared memory. A torn value spoils one answer. */
struct logbook {
	struct history history;
	size_t sampled; /* processes that the keeper keeps sampling */
	struct target_failure not_sampled; /* why one that can be read is not among them */
};

/* Each process of the family has a copy. */
struct service {
	struct selection selection;
	struct logbook *logbook;
	char **arguments; /* as typed */
	pid_t server;
	bool samples;
};

/* What a request may say besides its path. */
struct query {
	unsigned int seconds; /* of a profile of the change, or 0 */
	bool text;
};

/* Scans the selection, and leaves out the family itself. */
void service_scan(struct service *service);
/* The first process that is on pcmalloc, or may be, and cannot be read; or NULL. */
const struct target_failure *service_obstacle(const struct service *service);

/* fork(). The child has only stdio and @keep open, and gets SIGTERM when the server dies. */
pid_t service_fork(const struct service *service, int keep);

/* In a child, until SIGTERM, SIGINT or SIGHUP. */
__noreturn void keeper_run(struct service *service);

typedef void answer_writer(struct service *service, struct query query, FILE *out);
answer_writer write_metrics, write_heap, write_allocs, write_page;

/* A finished profile of what the processes, already scanned, have sampled so far. */
struct profile *heap_now(struct service *service);

#endif
