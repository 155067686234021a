/* SPDX-License-Identifier: MIT */
/* Where the server listens, and under which names it answers. */
#ifndef TOOL_SERVE_ADDRESS_H
#define TOOL_SERVE_ADDRESS_H

#include "base/compiler.h"

#define DEFAULT_ADDRESS "127.0.0.1:7262"

struct listener {
	int socket;
	bool on_loopback;
	char *url;
	char **names; /* from --allow-host */
	size_t name_count;
};

/* These two end the command if they fail. */
void listener_allow(struct listener *listener, const char *name);
void listener_open(struct listener *listener, const char *address);
/* @host is the header of that name, or NULL, of the request that came on @connection. */
bool listener_answers_to(const struct listener *listener, int connection, const char *host);

#endif
