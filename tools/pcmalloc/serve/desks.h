/* SPDX-License-Identifier: MIT */
/*
 * A desk is a worker and the clients that wait for it. Each path has its own, so a slow profile
 * delays no metrics. All who came during one round share the answer of the next: any number of
 * clients keep only one worker busy, and none gets figures that are older than its request.
 */
#ifndef TOOL_SERVE_DESKS_H
#define TOOL_SERVE_DESKS_H

#include "clients.h"
#include "serve.h"

struct route {
	const char *path;
	answer_writer *writer;
	const char *type;
	const char *profile; /* its name, if it is one; only those take a query */
};

/* NULL if there is none. */
const struct route *route_at(const char *path);

/* Suspends @client, or refuses it if too many are waiting. */
void desks_add(struct client *client, const struct route *route, struct query query);
/* Adds the workers' sockets to @readable. */
void desks_watch(fd_set *readable, int *highest);
/* Hands out the answers that have come, and starts the next rounds. */
void desks_run(struct service *service, const fd_set *readable);
void desks_close(void);

#endif
