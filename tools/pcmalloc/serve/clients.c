// SPDX-License-Identifier: MIT
#include <poll.h>

#include "../commands.h"
#include "bounds.h"
#include "clients.h"

#define TEXT_TYPE "text/plain; charset=utf-8"

struct client *clients;
static bool resumed;

static void unlink_client(const struct client *client)
{
	for (struct client **link = &clients; *link; link = &(*link)->next) {
		if (*link == client) {
			*link = client->next;
			return;
		}
	}
}

static void enter_state(struct client *client, enum client_state state)
{
	struct client **end = &clients;

	unlink_client(client);
	while (*end)
		end = &(*end)->next;
	*end = client;
	client->next = NULL;
	client->state = state;
	client->since_ms = now_ms();
}

/* libmicrohttpd closes the socket when it next finds it ended. */
static void cut_off(struct client *client)
{
	static const char late[] =
		"HTTP/1.1 408 Request Timeout\r\nConnection: close\r\nContent-Length: 0\r\n\r\n";

	if (client->state == CLIENT_ASKING)
		send(client->socket, late, strlen(late), MSG_DONTWAIT | MSG_NOSIGNAL);
	shutdown(client->socket, SHUT_RDWR);
	client->state = CLIENT_CUT_OFF;
	client->unsent = 0;
}

static bool can_be_slow(const struct client *client)
{
	return client->state == CLIENT_ASKING || client->state == CLIENT_TAKING;
}

/* A newcomer takes the place of the slowest, or slow clients could fill every place. */
static void make_room(void)
{
	struct client *slowest = NULL;
	size_t count = 0;

	for (struct client *client = clients; client; client = client->next) {
		count += client->state != CLIENT_CUT_OFF;
		if (!slowest && can_be_slow(client))
			slowest = client;
	}
	if (count >= CONNECTIONS_MAX && slowest)
		cut_off(slowest);
}

void clients_notify(void *unused __maybe_unused, struct MHD_Connection *connection, void **context,
		    enum MHD_ConnectionNotificationCode event)
{
	struct client *client = *context;

	if (event == MHD_CONNECTION_NOTIFY_CLOSED) {
		unlink_client(client);
		free(client);
		return;
	}
	make_room();
	*context = client = zeroed_array(1, sizeof(*client));
	client->connection = connection;
	client->socket =
		MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
	enter_state(client, CLIENT_ASKING);
}

struct client *client_of(struct MHD_Connection *connection)
{
	return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)
		->socket_context;
}

/* The library's own timeout is for silence, so a byte now and then would defeat it. */
void clients_enforce_bounds(void)
{
	u64 now = now_ms();
	size_t unsent = 0;

	for (const struct client *client = clients; client; client = client->next)
		unsent += client->unsent;
	for (struct client *client = clients; client; client = client->next) {
		u64 allowed = client->state == CLIENT_ASKING ? REQUEST_MS_MAX : SEND_MS_MAX;

		unsent -= client->unsent;
		if ((can_be_slow(client) && now - client->since_ms >= allowed) ||
		    (client->unsent && unsent > UNSENT_BYTES_MAX))
			cut_off(client);
	}
}

bool clients_were_resumed(void)
{
	bool any = resumed;

	resumed = false;
	return any;
}

void client_wait(struct client *client)
{
	enter_state(client, CLIENT_WAITING);
	MHD_suspend_connection(client->connection);
}

bool client_has_left(const struct client *client)
{
	return poll(&(struct pollfd){ .fd = client->socket, .events = POLLRDHUP }, 1, 0) > 0;
}

struct MHD_Response *response_create(const char *type, char *body, size_t size)
{
	struct MHD_Response *response =
		MHD_create_response_from_buffer(size, body, MHD_RESPMEM_MUST_FREE);

	if (!response)
		fail(EXIT_FAILURE, "out of memory");
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type ?: TEXT_TYPE);
	MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
	MHD_add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
	return response;
}

void client_answer(struct client *client, unsigned int status, struct MHD_Response *response,
		   size_t share)
{
	bool waited = client->state == CLIENT_WAITING;

	enter_state(client, CLIENT_TAKING);
	client->unsent = share;
	client->desk = NULL;
	if (MHD_queue_response(client->connection, status, response) != MHD_YES)
		cut_off(client);
	if (waited)
		MHD_resume_connection(client->connection);
	resumed |= waited;
}

void client_refuse(struct client *client, unsigned int status, const char *why)
{
	char *body = format("%s\n", why);
	struct MHD_Response *response = response_create(NULL, body, strlen(body));

	/* With this, pprof shows the text. */
	MHD_add_response_header(response, "X-Go-Pprof", "1");
	if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
		MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
	client_answer(client, status, response, 0);
	MHD_destroy_response(response);
}
