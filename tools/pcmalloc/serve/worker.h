/* SPDX-License-Identifier: MIT */
/*
 * A child that writes answers, one at a time. Between them it keeps the symbol tables that it has
 * read. Like any subcommand it frees little else, so it is replaced once it has grown.
 */
#ifndef TOOL_SERVE_WORKER_H
#define TOOL_SERVE_WORKER_H

#include "serve.h"

struct answer_header {
	u64 size;
	u64 is_last;
};

/* All zeros while it is not running. */
struct worker {
	pid_t pid; /* stays ours until worker_stop(), since nothing else reaps it */
	int socket;
	u64 started_ms;
	u64 deadline_ms; /* 0 while it is idle */
	struct answer_header header;
	char *body;
	size_t received; /* of both */
};

enum worker_progress {
	WORKER_BUSY,
	WORKER_DONE,
	WORKER_FAILED
};

/* Starts it first, if need be. A running worker keeps the @writer and the @query that it began with. */
bool worker_ask(struct worker *worker, struct service *service, answer_writer *writer,
		struct query query);
/* When its socket can be read. With WORKER_DONE, the caller gets @body to free. */
enum worker_progress worker_receive(struct worker *worker, char **body, size_t *size);
void worker_stop(struct worker *worker);
/* Collects the stopped workers that have exited. */
void workers_reap(void);

#endif
