// SPDX-License-Identifier: MIT
#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bounds.h"
#include "worker.h"

/* Beyond its size after the first answer, it may grow by this much and by that share. */
#define GROWTH_BYTES (8 * MiB)
#define GROWTH_DIVISOR 4

/* One that is stuck in the kernel dies only later, and the server must not wait for it. */
static pid_t *dying;
static size_t dying_count;

static u64 peak_bytes(void)
{
	struct rusage usage = { 0 };

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_maxrss * KiB;
}

static __noreturn void work(int socket, struct service *service, answer_writer *writer,
			    struct query query)
{
	FILE *server = fdopen(socket, "w");
	struct answer_header header = { 0 };
	u64 allowance = 0;
	sigset_t none;
	char asked;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	warn_each_line_once();
	while (server && !header.is_last && read(socket, &asked, 1) == 1) {
		char *body = NULL;
		size_t size = 0;
		FILE *out = open_text(&body, &size);

		writer(service, query, out);
		close_text(out);
		allowance =
			allowance ?: peak_bytes() + peak_bytes() / GROWTH_DIVISOR + GROWTH_BYTES;
		header = (struct answer_header){ size, peak_bytes() > allowance };
		fwrite(&header, sizeof(header), 1, server);
		fwrite(body, 1, size, server);
		fflush(server);
		free(body);
	}
	_exit(EXIT_SUCCESS);
}

static bool start(struct worker *worker, struct service *service, answer_writer *writer,
		  struct query query)
{
	int ends[2];
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends))
		return false;
	pid = service_fork(service, ends[1]);
	if (!pid)
		work(ends[1], service, writer, query);
	close(ends[1]);
	if (pid < 0)
		close(ends[0]);
	else
		*worker = (struct worker){ pid, ends[0], .started_ms = now_ms() };
	return pid > 0;
}

bool worker_ask(struct worker *worker, struct service *service, answer_writer *writer,
		struct query query)
{
	if (!worker->pid && !start(worker, service, writer, query))
		return false;
	worker->deadline_ms = now_ms() + query.seconds * 1000UL + WORK_MS_MAX;
	/* If it has died, its socket says so next. */
	send(worker->socket, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
	return true;
}

enum worker_progress worker_receive(struct worker *worker, char **body, size_t *size)
{
	const size_t start = sizeof(worker->header);
	bool in_header = worker->received < start;
	char *to = in_header ? (char *)&worker->header + worker->received :
			       worker->body + worker->received - start;
	ssize_t got = recv(worker->socket, to,
			   start + (in_header ? 0 : worker->header.size) - worker->received,
			   MSG_DONTWAIT);

	if (got <= 0)
		return got < 0 && errno == EAGAIN ? WORKER_BUSY : WORKER_FAILED;
	worker->received += got;
	if (worker->received == start)
		worker->body = resize_array(NULL, worker->header.size, 1);
	if (worker->received < start || worker->received < start + worker->header.size)
		return WORKER_BUSY;
	*body = worker->body;
	*size = worker->header.size;
	worker->body = NULL;
	worker->received = worker->deadline_ms = 0;
	if (worker->header.is_last)
		worker_stop(worker);
	return WORKER_DONE;
}

void worker_stop(struct worker *worker)
{
	if (!worker->pid)
		return;
	kill(worker->pid, SIGKILL);
	*append(dying, dying_count) = worker->pid;
	close(worker->socket);
	free(worker->body);
	*worker = (struct worker){ 0 };
}

void workers_reap(void)
{
	for (size_t i = dying_count; i--;)
		if (waitpid(dying[i], NULL, WNOHANG))
			dying[i] = dying[--dying_count];
}
