// SPDX-License-Identifier: MIT
/* Runs forked children, and measures them and their parent as one. */
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "worker.h"

static pid_t children[MAX_CHILDREN];
static long nr_children;

/* A child that ends early fails the run, since the parent would wait for it for ever. */
static void on_child_death(int signal __maybe_unused)
{
	_exit(1);
}

static void __noreturn child_main(struct client *client, void (*body)(struct client *client))
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	body(client);
	for (;;)
		pause();
}

void children_start(long count, void (*body)(struct client *client))
{
	struct sigaction action = { .sa_handler = on_child_death, .sa_flags = SA_NOCLDSTOP };

	sigaction(SIGCHLD, &action, NULL);
	/* Flush before forking, or each child would report its parent's calls and output again. */
	submit_calls();
	fflush(stdout);
	while (nr_children < count) {
		struct client client;
		pid_t pid;

		client_start(&client, nr_children);
		pid = fork();
		if (pid < 0)
			err(1, "fork");
		if (!pid)
			child_main(&client, body);
		children[nr_children++] = pid;
	}
}

double pss_bytes_with_children(void)
{
	return proc_pss_bytes(getpid(), children, nr_children);
}

void children_end(void)
{
	signal(SIGCHLD, SIG_DFL);
	for (long i = 0; i < nr_children; i++) {
		kill(children[i], SIGKILL);
		waitpid(children[i], NULL, 0);
	}
}
