/* SPDX-License-Identifier: MIT */
#ifndef TOOL_SERVE_REQUEST_H
#define TOOL_SERVE_REQUEST_H

#include <microhttpd.h>

/* An MHD_AccessHandlerCallback: refuses the request, or sends it to a desk. */
enum MHD_Result request_handle(void *listener, struct MHD_Connection *connection, const char *path,
			       const char *method, const char *version, const char *upload,
			       size_t *upload_size, void **context);

#endif
