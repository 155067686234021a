// SPDX-License-Identifier: GPL-2.0
/* subject STEP...: a program for pcmalloc compare to measure. It takes these steps in turn. */
#include <dlfcn.h>
#include <err.h>
#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "base/compiler.h"

#define HEAP_BYTES (32 * MiB)
#define WORKERS 6

static void *volatile heap;

static void fill(void)
{
	heap = malloc(HEAP_BYTES);
	if (!heap)
		err(1, "malloc");
	memset(heap, 1, HEAP_BYTES);
}

static void work(void)
{
	clock_t start = clock();

	while (clock() - start < CLOCKS_PER_SEC / 5)
		;
}

static void fork_workers(void)
{
	for (int i = 0; i < WORKERS; i++)
		if (!fork())
			for (;;)
				pause();
}

static void vfork_and_stay(void)
{
	// NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork)
	if (!vfork()) {
		usleep(300000); // NOLINT(clang-analyzer-unix.Vfork)
		_exit(0);
	}
}

static void become_daemon(void)
{
	if (daemon(1, 0))
		err(1, "daemon");
}

static void listen_on_socket(void)
{
	struct sockaddr_un address = { AF_UNIX, "socket" };
	int fd = socket(AF_UNIX, SOCK_STREAM, 0);

	unlink(address.sun_path);
	if (bind(fd, (struct sockaddr *)&address, sizeof(address)) || listen(fd, 1))
		err(1, "listen");
}

static void listen_on_port(void)
{
	struct sockaddr_in address = {
		.sin_family = AF_INET,
		.sin_port = htons(strtol(getenv("PORT") ?: "0", NULL, 10)),
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK),
	};
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	if (bind(fd, (struct sockaddr *)&address, sizeof(address)) || listen(fd, 1))
		err(1, "listen");
}

static void record_pid(void)
{
	FILE *out = fopen("pids", "a");

	if (!out)
		err(1, "pids");
	fprintf(out, "%d\n", getpid());
	fclose(out);
}

static const char *owner_of(const char *symbol)
{
	Dl_info info;

	return dladdr(dlsym(RTLD_DEFAULT, symbol), &info) ? basename(info.dli_fname) : "none";
}

/* Of malloc and of C++'s new. */
static void print_owners(void)
{
	printf("%s %s\n", owner_of("malloc"), owner_of("_Znwm"));
}

static void *stay_in_thread(void *unused __maybe_unused)
{
	pause();
	return NULL;
}

static void start_thread(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, stay_in_thread, NULL))
		errx(1, "pthread_create");
}

static void ignore_sigterm(void)
{
	signal(SIGTERM, SIG_IGN);
}

static void nap(void)
{
	usleep(500000);
}

static void stay(void)
{
	pause();
}

static const struct {
	const char *name;
	void (*take)(void);
} steps[] = {
	{ "fill", fill },
	{ "work", work },
	{ "fork", fork_workers },
	{ "thread", start_thread },
	{ "vfork", vfork_and_stay },
	{ "daemon", become_daemon },
	{ "listen", listen_on_socket },
	{ "port", listen_on_port },
	{ "pid", record_pid },
	{ "owners", print_owners },
	{ "stubborn", ignore_sigterm },
	{ "nap", nap },
	{ "stay", stay },
};

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		size_t step = 0;

		while (strcmp(argv[i], steps[step].name) != 0)
			if (++step == ARRAY_SIZE(steps))
				errx(2, "no step is named %s", argv[i]);
		steps[step].take();
	}
	return 0;
}
