// SPDX-License-Identifier: MIT
/* No name is ever resolved: the static command has no resolver, and one may lie. */
#include <arpa/inet.h>
#include <strings.h>

#include "../commands.h"
#include "address.h"

#define BLANKS " \t\r\n"
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._"

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* The parts of "HOST", "HOST:PORT" or "[HOST]:PORT". */
struct authority {
	char host[256];
	char port[16];
};

static bool copy_trimmed(char *to, size_t size, const char *start, const char *end)
{
	while (start < end && strchr(BLANKS, *start))
		start++;
	while (start < end && strchr(BLANKS, end[-1]))
		end--;
	return (size_t)snprintf(to, size, "%.*s", (int)(end - start), start) < size;
}

static bool split(const char *text, struct authority *parts)
{
	const char *end = text + strlen(text), *colon = strchrnul(strchr(text, ']') ?: text, ':');

	return copy_trimmed(parts->host, sizeof(parts->host), text, colon) &&
	       copy_trimmed(parts->port, sizeof(parts->port), colon + !!*colon, end) &&
	       !parts->port[strspn(parts->port, "0123456789")];
}

static bool parse_host(const char *host, union address *address)
{
	char inner[INET6_ADDRSTRLEN];
	size_t length = strlen(host);

	*address = (union address){ .v6.sin6_family = *host == '[' ? AF_INET6 : AF_INET };
	if (*host != '[')
		return inet_pton(AF_INET, strcasecmp(host, "localhost") ? host : "127.0.0.1",
				 &address->v4.sin_addr) == 1;
	return host[length - 1] == ']' &&
	       copy_trimmed(inner, sizeof(inner), host + 1, host + length - 1) &&
	       inet_pton(AF_INET6, inner, &address->v6.sin6_addr) == 1;
}

static bool is_loopback(const union address *address)
{
	const struct in6_addr *v6 = &address->v6.sin6_addr;

	if (address->any.sa_family == AF_INET)
		return ntohl(address->v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
	return IN6_IS_ADDR_LOOPBACK(v6) ||
	       (IN6_IS_ADDR_V4MAPPED(v6) && v6->s6_addr[12] == IN_LOOPBACKNET);
}

/* Both families keep the port in the same place. */
static union address parse_address(const char *text, struct authority *parts)
{
	union address address;

	if (!split(text, parts) || !*parts->port || strtoul(parts->port, NULL, 10) > UINT16_MAX ||
	    !parse_host(parts->host, &address))
		fail_usage(
			"bad value '%s' for --listen; give a numeric address and a port, as in " DEFAULT_ADDRESS
			", [::1]:7262 or, for every interface, 0.0.0.0:7262",
			text);
	address.v4.sin_port = htons(strtoul(parts->port, NULL, 10));
	return address;
}

void listener_open(struct listener *listener, const char *text)
{
	struct authority parts;
	union address address = parse_address(text, &parts);
	int fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK, 0), on = 1;
	socklen_t size = sizeof(address);

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) ||
	    bind(fd, &address.any, size) || listen(fd, SOMAXCONN) ||
	    getsockname(fd, &address.any, &size))
		fail(EXIT_FAILURE, "cannot listen on %s:%s: %m", parts.host, parts.port);
	listener->socket = fd;
	listener->on_loopback = is_loopback(&address);
	listener->url = format("http://%s:%u/", parts.host, ntohs(address.v4.sin_port));
}

void listener_allow(struct listener *listener, const char *name)
{
	struct authority parts;

	if (!split(name, &parts) || !*parts.host || parts.host[strspn(parts.host, NAME_LETTERS)])
		fail_usage("bad value '%s' for --allow-host; give one host name", name);
	*append(listener->names, listener->name_count) = format("%s", parts.host);
}

/* Whatever the listener's address, as through "kubectl port-forward" or an ssh tunnel. */
static bool came_over_loopback(int connection)
{
	union address local = { 0 };
	socklen_t size = sizeof(local);

	return getsockname(connection, &local.any, &size) || is_loopback(&local);
}

/*
 * A web page can point a name of its own at 127.0.0.1, and then read what is served there. The Host
 * header gives that away. No page controls an address, or localhost, and every browser sends one.
 */
bool listener_answers_to(const struct listener *listener, int connection, const char *host)
{
	struct authority parts;
	union address address;

	if (!host || (!listener->name_count && !came_over_loopback(connection)))
		return true;
	if (!split(host, &parts))
		return false;
	for (size_t i = 0; i < listener->name_count; i++)
		if (!strcasecmp(parts.host, listener->names[i]))
			return true;
	return parse_host(parts.host, &address);
}
