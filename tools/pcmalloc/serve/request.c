// SPDX-License-Identifier: MIT
/* Of a request, only its route and two numbers get past this file. None of it is sent back. */
#include "address.h"
#include "bounds.h"
#include "desks.h"
#include "request.h"

#define SPELL(number) #number
#define SPELLED(constant) SPELL(constant)

struct refusal {
	unsigned int status; /* 0 for none */
	const char *why;
};

static const char *header(struct MHD_Connection *connection, const char *name)
{
	return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static const char *argument(struct MHD_Connection *connection, const char *name)
{
	return MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, name) ?: "";
}

static struct refusal check_head(const struct listener *listener, struct MHD_Connection *connection,
				 const char *path, const char *method)
{
	const char *length = header(connection, MHD_HTTP_HEADER_CONTENT_LENGTH) ?: "0";

	if (!listener_answers_to(listener, client_of(connection)->socket,
				 header(connection, MHD_HTTP_HEADER_HOST)))
		return (struct refusal){
			MHD_HTTP_FORBIDDEN,
			"this host name is not allowed; use an address or localhost, or add --allow-host"
		};
	if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
		return (struct refusal){ MHD_HTTP_METHOD_NOT_ALLOWED,
					 "only GET and HEAD are served" };
	if (strcmp(length, "0") != 0 || header(connection, MHD_HTTP_HEADER_TRANSFER_ENCODING))
		return (struct refusal){ MHD_HTTP_BAD_REQUEST, "a request may have no body" };
	if (!route_at(path))
		return (struct refusal){
			MHD_HTTP_NOT_FOUND,
			"there are only /, /metrics, /debug/pprof/heap and /debug/pprof/allocs"
		};
	return (struct refusal){ 0 };
}

/* As in Go, a value of debug that is no number is 0, and other arguments are ignored. */
static struct refusal parse_query(struct MHD_Connection *connection, struct query *query)
{
	const char *seconds = argument(connection, "seconds");
	char *end;
	long value = strtol(seconds, &end, 10);

	if (*seconds && (*end || value <= 0 || value > QUERY_SECONDS_MAX))
		return (struct refusal){ MHD_HTTP_BAD_REQUEST,
					 "seconds takes a whole number from 1 to " SPELLED(
						 QUERY_SECONDS_MAX) };
	*query = (struct query){ value, strtol(argument(connection, "debug"), NULL, 10) != 0 };
	if (query->seconds && query->text)
		return (struct refusal){ MHD_HTTP_BAD_REQUEST, "give seconds or debug, not both" };
	return (struct refusal){ 0 };
}

/* It is called when the headers are complete, and again when the whole request is. */
enum MHD_Result request_handle(void *listener, struct MHD_Connection *connection, const char *path,
			       const char *method, const char *version __maybe_unused,
			       const char *upload __maybe_unused,
			       size_t *upload_size __maybe_unused, void **context)
{
	struct refusal refusal = check_head(listener, connection, path, method);
	struct client *client = client_of(connection);
	struct query query = { 0 };

	if (client->state != CLIENT_ASKING)
		return MHD_NO;
	if (!refusal.status && route_at(path)->profile)
		refusal = parse_query(connection, &query);
	if (refusal.status)
		client_refuse(client, refusal.status, refusal.why);
	else if (*context)
		desks_add(client, route_at(path), query);
	*context = client;
	return MHD_YES;
}
