// SPDX-License-Identifier: MIT
/* pcmalloc serve: its flags, and the server's loop. */
#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "address.h"
#include "bounds.h"
#include "desks.h"
#include "request.h"

/* How often deadlines are checked: with clients, and without. */
#define BUSY_TICK_MS 250
#define IDLE_TICK_MS 5000
/* A keeper that dies is replaced, but no faster than this. */
#define KEEPER_RESTART_MS 1000
/* For it to end the sampling. If it is stuck, the processes time out by themselves. */
#define KEEPER_EXIT_MS 3000

static struct service service = { .samples = true, .selection.outlasts_processes = true };
static struct listener listener;
static pid_t keeper;

/* Returns the address to listen on. */
static const char *parse_arguments(int argc, char **argv)
{
	static const struct option flags[] = {
		{ "listen", required_argument, NULL, 'l' },
		{ "allow-host", required_argument, NULL, 'a' },
		{ "no-sampling", no_argument, NULL, 'n' },
		SELECTION_FLAGS,
		{ 0 },
	};
	const char *address = DEFAULT_ADDRESS;

	for (int flag; (flag = next_flag(argc, argv, "", flags)) != -1;) {
		if (flag == 'l')
			address = optarg;
		else if (flag == 'a')
			listener_allow(&listener, optarg);
		else if (flag == 'n')
			service.samples = false;
		else
			selection_add(&service.selection, flag, optarg);
	}
	for (int i = optind; i < argc; i++)
		selection_add(&service.selection, SELECT_PID, argv[i]);
	if (!service.selection.selector_count)
		selection_add(&service.selection, SELECT_ALL, NULL);
	service.arguments = argv + 1;
	return address;
}

/* A name or a cgroup may get its processes later, but a PID that is not there is a mistake. */
static void check_pids(const struct selection *selection)
{
	for (size_t i = 0; i < selection->selector_count; i++) {
		pid_t pid = selection->selectors[i].pid;

		if (pid && kill(pid, 0) && errno == ESRCH)
			fail(EXIT_GONE, "no such process: %d", pid);
	}
}

/* Blocked signals arrive even at PID 1, and so does one that nohup has ignored, unless left out. */
static int open_signals(void)
{
	struct sigaction hangup;
	sigset_t signals;
	int fd;

	signal(SIGPIPE, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	signal(SIGTERM, SIG_DFL);
	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGCHLD);
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
		sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_SETMASK, &signals, NULL);
	fd = signalfd(-1, &signals, SFD_NONBLOCK);
	if (fd < 0)
		fail(EXIT_FAILURE, "cannot receive signals: %m");
	return fd;
}

static bool told_to_end(int signals)
{
	struct signalfd_siginfo signal;

	while (read(signals, &signal, sizeof(signal)) > 0)
		if (signal.ssi_signo != SIGCHLD)
			return true;
	return false;
}

static bool keeper_is_running(void)
{
	if (keeper > 0 && waitpid(keeper, NULL, WNOHANG))
		keeper = 0;
	return keeper > 0;
}

static void tend_keeper(void)
{
	static u64 next_start;

	if (keeper_is_running() || now_ms() < next_start)
		return;
	if (next_start)
		warn_line("the process that keeps the sampling going has ended; starting another");
	next_start = now_ms() + KEEPER_RESTART_MS;
	keeper = service_fork(&service, -1);
	if (!keeper)
		keeper_run(&service);
}

static void end_keeper(void)
{
	u64 deadline = now_ms() + KEEPER_EXIT_MS;

	if (keeper_is_running())
		kill(keeper, SIGTERM);
	while (keeper_is_running() && now_ms() < deadline)
		sleep_ms(10);
}

/* Connections that have been cut off stay open for a moment, so the library's own limit is higher. */
static struct MHD_Daemon *start_daemon(void)
{
	struct MHD_Daemon *daemon = MHD_start_daemon(
		MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, request_handle, &listener,
		MHD_OPTION_LISTEN_SOCKET, listener.socket, MHD_OPTION_CONNECTION_LIMIT,
		2U * CONNECTIONS_MAX, MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)REQUEST_BYTES_MAX,
		MHD_OPTION_NOTIFY_CONNECTION, clients_notify, NULL, MHD_OPTION_END);

	if (!daemon)
		fail(EXIT_FAILURE, "cannot start the server: %m");
	return daemon;
}

static void serve_once(struct MHD_Daemon *daemon, int signals)
{
	u64 wait = clients || keeper <= 0 ? BUSY_TICK_MS : IDLE_TICK_MS;
	fd_set readable, writable, failed;
	MHD_UNSIGNED_LONG_LONG wanted;
	struct timeval timeout;
	int highest = signals;

	FD_ZERO(&readable);
	FD_ZERO(&writable);
	FD_ZERO(&failed);
	FD_SET(signals, &readable);
	MHD_get_fdset(daemon, &readable, &writable, &failed, &highest);
	desks_watch(&readable, &highest);
	if (MHD_get_timeout(daemon, &wanted) == MHD_YES)
		wait = min_size(wait, wanted);
	if (clients_were_resumed())
		wait = 0;
	timeout = (struct timeval){ (time_t)(wait / 1000), (long)(wait % 1000) * 1000 };
	/* Nothing reads urgent data, so waiting for it would spin. */
	FD_ZERO(&failed);
	if (select(highest + 1, &readable, &writable, NULL, &timeout) < 0)
		return;
	MHD_run_from_select(daemon, &readable, &writable, &failed);
	desks_run(&service, &readable);
	clients_enforce_bounds();
}

int cmd_serve(int argc, char **argv)
{
	const char *address = parse_arguments(argc, argv);
	struct MHD_Daemon *daemon;
	int signals;

	check_pids(&service.selection);
	listener_open(&listener, address);
	service.server = getpid();
	service.logbook = mmap(NULL, sizeof(*service.logbook), PROT_READ | PROT_WRITE,
			       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (service.logbook == MAP_FAILED)
		fail(EXIT_FAILURE, "out of memory");
	signals = open_signals();
	daemon = start_daemon();
	warn_line("serving %s%s", listener.url,
		  listener.on_loopback ? "" : " to whoever can reach it, with no password");
	while (!told_to_end(signals)) {
		tend_keeper();
		serve_once(daemon, signals);
	}
	desks_close();
	end_keeper();
	return EXIT_SUCCESS;
}
