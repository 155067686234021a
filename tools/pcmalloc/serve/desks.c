// SPDX-License-Identifier: MIT
#include "bounds.h"
#include "desks.h"
#include "worker.h"

/* A worker holds programs open for their symbols, and so on the disk after they are deleted. */
#define WORKER_LIFE_MS (10 * 60000UL)

#define PROFILE_TYPE "application/octet-stream"

static const struct route routes[] = {
	{ "/", write_page, "text/html; charset=utf-8", NULL },
	{ "/metrics", write_metrics, "text/plain; version=0.0.4; charset=utf-8", NULL },
	{ "/debug/pprof/heap", write_heap, PROFILE_TYPE, "heap" },
	{ "/debug/pprof/allocs", write_allocs, PROFILE_TYPE, "allocs" },
};

/* One for each route, and then those that serve one client's query. */
static struct desk {
	const struct route *route; /* NULL while it is vacant */
	struct query query;
	struct worker worker;
	u64 round; /* the last that began */
} desks[ARRAY_SIZE(routes) + QUERIES_MAX];

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares its argument */
#define for_each_desk(desk) \
	for (struct desk *desk = desks; desk < desks + ARRAY_SIZE(desks); desk++)
/* NOLINTEND(bugprone-macro-parentheses) */

const struct route *route_at(const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(routes); i++)
		if (!strcmp(routes[i].path, path))
			return &routes[i];
	return NULL;
}

static bool is_private(const struct desk *desk)
{
	return desk >= desks + ARRAY_SIZE(routes);
}

static struct desk *desk_for(const struct route *route, struct query query)
{
	if (!query.seconds && !query.text)
		return &desks[route - routes];
	for_each_desk(desk)
		if (is_private(desk) && !desk->route)
			return desk;
	return NULL;
}

static size_t count_waiting(const struct desk *desk, u64 round)
{
	size_t count = 0;

	for (const struct client *client = clients; client; client = client->next)
		count += client->desk == desk && client->round == round;
	return count;
}

/* One of those whom the round under way will answer, or NULL. */
static struct client *next_waiting(const struct desk *desk)
{
	struct client *client = clients;

	while (client && (client->desk != desk || client->round != desk->round))
		client = client->next;
	return client;
}

void desks_add(struct client *client, const struct route *route, struct query query)
{
	struct desk *desk = desk_for(route, query);

	if (!desk || count_waiting(desk, desk->round) + count_waiting(desk, desk->round + 1) >=
			     WAITING_MAX) {
		client_refuse(client, MHD_HTTP_SERVICE_UNAVAILABLE,
			      desk ? "too many requests are waiting; try again" :
				     "too many requests with seconds or debug at once; try again");
		return;
	}
	desk->route = route;
	desk->query = query;
	client->desk = desk;
	client->round = desk->round + 1;
	client_wait(client);
}

static void end_round(struct desk *desk)
{
	if (!is_private(desk))
		return;
	worker_stop(&desk->worker);
	desk->route = NULL;
}

static void fail_round(struct desk *desk, unsigned int status, const char *why)
{
	worker_stop(&desk->worker);
	for (struct client *client; (client = next_waiting(desk));)
		client_refuse(client, status, why);
	end_round(desk);
}

static void answer_round(struct desk *desk, char *body, size_t size)
{
	const struct route *route = desk->route;
	struct MHD_Response *response =
		response_create(desk->query.text ? NULL : route->type, body, size);
	size_t sharers = count_waiting(desk, desk->round);

	if (route->profile && !desk->query.text) {
		char *disposition = format("attachment; filename=\"%s%s\"", route->profile,
					   desk->query.seconds ? "-delta" : "");

		MHD_add_response_header(response, "Content-Disposition", disposition);
		free(disposition);
	}
	for (struct client *client; (client = next_waiting(desk));)
		client_answer(client, MHD_HTTP_OK, response, size / (sharers ?: 1));
	MHD_destroy_response(response);
	end_round(desk);
}

static void hear_worker(struct desk *desk)
{
	bool asked = desk->worker.deadline_ms;
	char *body;
	size_t size;

	switch (worker_receive(&desk->worker, &body, &size)) {
	case WORKER_DONE:
		answer_round(desk, body, size);
		break;
	case WORKER_FAILED:
		if (asked)
			warn_line("the worker for %s ended without an answer", desk->route->path);
		fail_round(desk, MHD_HTTP_INTERNAL_SERVER_ERROR,
			   "the worker ended without an answer; see the server's log");
		break;
	case WORKER_BUSY:
		break;
	}
}

static void check_round(struct desk *desk)
{
	const struct client *client = next_waiting(desk);

	if (now_ms() >= desk->worker.deadline_ms)
		fail_round(desk, MHD_HTTP_GATEWAY_TIMEOUT, "reading the processes took too long");
	else if (desk->query.seconds && client && client_has_left(client))
		fail_round(desk, MHD_HTTP_REQUEST_TIMEOUT, "the client has left");
}

static void start_round(struct desk *desk, struct service *service)
{
	if (desk->worker.pid && now_ms() - desk->worker.started_ms >= WORKER_LIFE_MS)
		worker_stop(&desk->worker);
	if (!count_waiting(desk, desk->round + 1))
		return;
	desk->round++;
	if (!worker_ask(&desk->worker, service, desk->route->writer, desk->query))
		fail_round(desk, MHD_HTTP_SERVICE_UNAVAILABLE, "cannot start a worker");
}

void desks_watch(fd_set *readable, int *highest)
{
	for_each_desk(desk) {
		if (!desk->worker.pid)
			continue;
		FD_SET(desk->worker.socket, readable);
		if (desk->worker.socket > *highest)
			*highest = desk->worker.socket;
	}
}

void desks_run(struct service *service, const fd_set *readable)
{
	for_each_desk(desk) {
		if (desk->worker.pid && FD_ISSET(desk->worker.socket, readable))
			hear_worker(desk);
		if (desk->worker.deadline_ms)
			check_round(desk);
		if (desk->route && !desk->worker.deadline_ms)
			start_round(desk, service);
	}
	workers_reap();
}

void desks_close(void)
{
	for_each_desk(desk)
		worker_stop(&desk->worker);
}
