/* SPDX-License-Identifier: MIT */
/* The open connections, each of one request, and the bounds on their number, time and memory. */
#ifndef TOOL_SERVE_CLIENTS_H
#define TOOL_SERVE_CLIENTS_H

#include <microhttpd.h>

#include "base/compiler.h"

enum client_state {
	CLIENT_ASKING,
	CLIENT_WAITING, /* suspended, until a worker has written its answer */
	CLIENT_TAKING,
	CLIENT_CUT_OFF,
};

struct client {
	struct client *next; /* came into its state later */
	struct MHD_Connection *connection;
	int socket;
	enum client_state state;
	u64 since_ms;
	size_t unsent; /* its share of the answer */
	struct desk *desk; /* at which it waits */
	u64 round; /* of that desk, which will answer it */
};

extern struct client *clients;

/* For MHD_OPTION_NOTIFY_CONNECTION. */
void clients_notify(void *unused, struct MHD_Connection *connection, void **context,
		    enum MHD_ConnectionNotificationCode event);
struct client *client_of(struct MHD_Connection *connection);
/* Cuts off those that are late, and the oldest of those that take too much memory. */
void clients_enforce_bounds(void);
/* Since the last call. libmicrohttpd then needs another run, and does not say so itself. */
bool clients_were_resumed(void);

void client_wait(struct client *client);
bool client_has_left(const struct client *client);

/* With the headers that every answer has. Takes over @body. NULL for @type is plain text. */
struct MHD_Response *response_create(const char *type, char *body, size_t size);
/* The caller still destroys @response. */
void client_answer(struct client *client, unsigned int status, struct MHD_Response *response,
		   size_t share);
void client_refuse(struct client *client, unsigned int status, const char *why);

#endif
