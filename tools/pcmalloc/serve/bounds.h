/* SPDX-License-Identifier: MIT */
/* What a client may cost. docs/containers.md states each. */
#ifndef TOOL_SERVE_BOUNDS_H
#define TOOL_SERVE_BOUNDS_H

#include "base/compiler.h"

/* A browser sends all its cookies for localhost, whatever the port. */
#define REQUEST_BYTES_MAX (32 * KiB)
/* From the connection to the end of its request; for the answer to be written; and to be taken. */
#define REQUEST_MS_MAX 5000
#define WORK_MS_MAX 60000
#define SEND_MS_MAX 30000

/* With the workers' sockets, these fit select(). */
#define CONNECTIONS_MAX 256
/* For each path. One that is stuck leaves the others their places, and all leave half to newcomers. */
#define WAITING_MAX 32
/* Of answers that clients have yet to take. The newest stays whatever its size. */
#define UNSENT_BYTES_MAX (32 * MiB)

/* Requests with a query have a worker each. */
#define QUERIES_MAX 4
#define QUERY_SECONDS_MAX 3600

#endif
