// SPDX-License-Identifier: MIT
#include <signal.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <unistd.h>

#include "../target/processes.h"
#include "serve.h"

static bool is_family(const struct service *service, pid_t pid)
{
	struct process process;

	return pid == service->server ||
	       (process_read(pid, &process) && process.parent == service->server);
}

/* In an image that sets LD_PRELOAD, the command runs on pcmalloc too. */
void service_scan(struct service *service)
{
	char name[16] = "";

	prctl(PR_GET_NAME, name);
	selection_scan(&service->selection);
	for_each_target(target, &service->selection)
		if (!strcmp(target->name, name) && is_family(service, target->pid))
			target_fail(target, EXIT_NOT_PCMALLOC, "process %d is the server's own",
				    target->pid);
}

const struct target_failure *service_obstacle(const struct service *service)
{
	for (size_t i = 0; i < service->selection.count; i++) {
		const struct target_failure *failure = service->selection.targets[i].failure;

		if (failure->code && failure->code != EXIT_GONE &&
		    failure->code != EXIT_NOT_PCMALLOC)
			return failure;
	}
	return NULL;
}

pid_t service_fork(const struct service *service, int keep)
{
	pid_t child = fork();

	if (child)
		return child;
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (getppid() != service->server)
		_exit(EXIT_SUCCESS);
	/* The server uses select(), so it has none beyond these. */
	for (int fd = STDERR_FILENO + 1; fd < FD_SETSIZE; fd++)
		if (fd != keep)
			close(fd);
	return 0;
}
