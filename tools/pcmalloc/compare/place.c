// SPDX-License-Identifier: MIT
/* Each run has a directory and a port of its own, so that copies of a server can run side by side. */
#include <netinet/in.h>
#include <sys/random.h>

#include "compare.h"

/* These lie below the ports that Linux gives to outgoing connections, which could take one from us. */
#define FIRST_PORT 20000
#define NR_PORTS 12000

#define DIRECTORY_VARIABLE "PCMALLOC_COMPARE_DIR"
#define PORT_VARIABLE "PCMALLOC_COMPARE_PORT"

static bool is_taken(int port, int type)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(port) };
	int fd = socket(AF_INET, type | SOCK_CLOEXEC, 0);
	bool taken;

	if (fd < 0)
		return false;
	taken = bind(fd, (struct sockaddr *)&address, sizeof(address)) && errno == EADDRINUSE;
	close(fd);
	return taken;
}

/* No port is given again soon. The first is random, so that two comparisons seldom meet. */
static int free_port(void)
{
	static unsigned int next;

	if (!next && getentropy(&next, sizeof(next)))
		fail_errno("getentropy");
	for (int tries = 0; tries < NR_PORTS; tries++) {
		int port = FIRST_PORT + (int)(next++ % NR_PORTS);

		if (!is_taken(port, SOCK_STREAM) && !is_taken(port, SOCK_DGRAM))
			return port;
	}
	fail(EXIT_FAILURE, "no port from %d to %d is free", FIRST_PORT, FIRST_PORT + NR_PORTS - 1);
}

struct place place_create(void)
{
	return (struct place){ scratch_new_directory(), free_port() };
}

void place_remove(struct place *place)
{
	scratch_remove(place->directory);
	free(place->directory);
}

/* "${dir}" stays as it is, since it is a variable of the user's shell script. */
static char *with_place(const struct place *place, const char *text)
{
	char *result;
	size_t size;
	FILE *out = open_memstream(&result, &size);

	if (!out)
		fail_errno("open_memstream");
	while (*text) {
		if (!strncmp(text, "${", 2)) {
			fputs("${", out);
			text += 2;
		} else if (!strncmp(text, "{dir}", strlen("{dir}"))) {
			fputs(place->directory, out);
			text += strlen("{dir}");
		} else if (!strncmp(text, "{port}", strlen("{port}"))) {
			fprintf(out, "%d", place->port);
			text += strlen("{port}");
		} else {
			fputc(*text++, out);
		}
	}
	fclose(out);
	return result;
}

struct job *place_start_job(const struct place *place, struct job_spec spec)
{
	char **argv = NULL, *port = format("%d", place->port);
	size_t count = 0;
	struct job *job;

	for (char *const *word = spec.argv; *word; word++)
		*append(argv, count) = with_place(place, *word);
	*append(argv, count) = NULL;
	if (setenv(DIRECTORY_VARIABLE, place->directory, true) || setenv(PORT_VARIABLE, port, true))
		fail_errno("setenv");
	spec.argv = argv;
	job = job_start(spec);
	while (count--)
		free(argv[count]);
	free(argv);
	free(port);
	return job;
}
