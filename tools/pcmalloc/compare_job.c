// SPDX-License-Identifier: MIT
/*
 * Each job has a keeper: a process between us and the command that adopts its orphans. So whatever
 * the command starts, daemons too, stays below the keeper and adds to its CPU time. The keeper also
 * drains the output, and stops the job when asked to or when we die. It exits when the job is empty.
 */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "compare.h"

/* What a keeper is sent, and how long it then waits between SIGTERM and SIGKILL. */
#define STOP_SIGNAL SIGTERM
#define STOP_SECONDS 30 /* a database may have much to write */
#define HURRY_SIGNAL SIGINT
#define HURRY_SECONDS 2
/* Another user's process cannot be killed; nor, for a while, can one that waits for a disk. */
#define KILL_SECONDS 10
#define KILL_AGAIN_MS 50

/* The server, and its load or its test of readiness. */
#define MAX_JOBS 2

static struct job *jobs[MAX_JOBS];
static sigset_t awaited, original_mask;
static void (*clean_up_after_signal)(void);

static void __noreturn execute(struct job *job, char *const *argv, const char *preload, int input,
			       int output)
{
	const char *inherited = getenv("LD_PRELOAD");

	/* With no terminal, it can neither stop for input nor signal our process group. */
	setsid();
	dup2(input < 0 ? open("/dev/null", O_RDONLY | O_CLOEXEC) : input, STDIN_FILENO);
	dup2(output, STDOUT_FILENO);
	dup2(output, STDERR_FILENO);
	if (preload)
		setenv("LD_PRELOAD", inherited ? format("%s:%s", preload, inherited) : preload,
		       true);
	sigprocmask(SIG_SETMASK, &original_mask, NULL);
	execvp(argv[0], argv);
	job->exec_error = errno;
	_exit(EXIT_CANNOT_RUN);
}

/* Returns what read() did. */
static ssize_t keep_output(struct job *job, int output)
{
	static char buffer[64 * KiB];
	ssize_t length = read(output, buffer, sizeof(buffer));
	size_t fresh, old;

	if (length <= 0)
		return length;
	fresh = MIN((size_t)length, sizeof(job->output));
	old = MIN(job->output_length, sizeof(job->output) - fresh);
	memmove(job->output, job->output + job->output_length - old, old);
	memcpy(job->output + old, buffer + length - fresh, fresh);
	job->output_length = old + fresh;
	return length;
}

static void signal_descendants(int signal)
{
	struct tree tree = tree_below(getpid());

	for (size_t i = 0; i < tree.count; i++)
		kill(tree.members[i].pid, signal);
	free(tree.members);
}

/* False once there is no process left. */
static bool reap(struct job *job, pid_t command, double started)
{
	int status;
	pid_t pid;

	while ((pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0) {
		if (pid != command || job->ended)
			continue;
		job->seconds = now_seconds() - started;
		job->status = status;
		job->ended = true;
		kill(getppid(), SIGCHLD);
	}
	return pid == 0;
}

/* Returns the time at which to kill what is left. */
static double obey(struct job *job, int signals, double deadline)
{
	struct signalfd_siginfo info;

	if (read(signals, &info, sizeof(info)) < 0 || info.ssi_signo == SIGCHLD)
		return deadline;
	if (isinf(deadline)) {
		job->left_processes = job->ended;
		signal_descendants(SIGTERM);
	}
	return fmin(deadline,
		    now_seconds() + (info.ssi_signo == STOP_SIGNAL ? STOP_SECONDS : HURRY_SECONDS));
}

static void watch_over(struct job *job, pid_t command, double started, int signals, int output)
{
	struct pollfd events[] = { { .fd = signals, .events = POLLIN },
				   { .fd = output, .events = POLLIN } };
	double deadline = INFINITY;

	while (!job->survived && reap(job, command, started)) {
		if (now_seconds() > deadline) {
			signal_descendants(SIGKILL);
			job->was_killed = true;
			job->survived = now_seconds() > deadline + KILL_SECONDS;
		}
		poll(events, ARRAY_SIZE(events), isinf(deadline) ? -1 : KILL_AGAIN_MS);
		if (events[0].revents)
			deadline = obey(job, signals, deadline);
		if (events[1].revents && !keep_output(job, output))
			events[1].fd = -1;
	}
	while (!job->survived && keep_output(job, output) > 0)
		;
}

static void __noreturn keep(struct job *job, pid_t parent, char *const *argv, const char *preload,
			    int input)
{
	int ends[2], signals;
	struct rusage usage;
	sigset_t orders;
	double started;
	pid_t command;

	sigfillset(&orders);
	sigprocmask(SIG_BLOCK, &orders, NULL);
	signals = signalfd(-1, &orders, SFD_CLOEXEC);
	/* Out of our process group, so that it is there to clean up if that is killed. */
	if (signals < 0 || setpgid(0, 0) || prctl(PR_SET_CHILD_SUBREAPER, 1) ||
	    prctl(PR_SET_PDEATHSIG, HURRY_SIGNAL) || getppid() != parent || pipe2(ends, O_CLOEXEC))
		goto failed;
	fcntl(ends[0], F_SETFL, O_NONBLOCK);
	/* A server may open /dev/stderr after changing its user. */
	fchmod(ends[1], 0622);

	started = now_seconds();
	command = fork();
	if (command < 0)
		goto failed;
	if (!command)
		execute(job, argv, preload, input, ends[1]);
	close(ends[1]);
	watch_over(job, command, started, signals, ends[0]);
	getrusage(RUSAGE_CHILDREN, &usage);
	job->cpu_seconds = cpu_seconds_of(&usage);
	job->largest_rss = (double)usage.ru_maxrss * KiB;
	_exit(EXIT_SUCCESS);
failed:
	job->exec_error = errno;
	_exit(EXIT_FAILURE);
}

static struct job **slot_of(const struct job *job)
{
	return &jobs[jobs[0] != job];
}

struct job *job_start(char *const *argv, const char *preload, int input)
{
	struct job *job =
		mmap(NULL, sizeof(*job), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t parent = getpid(), keeper;

	if (job == MAP_FAILED)
		fail_errno("cannot start a process");
	/* This stands if the keeper itself is killed. */
	job->status = W_EXITCODE(0, SIGKILL);
	keeper = fork();
	if (keeper < 0)
		fail_errno("cannot start a process");
	if (!keeper)
		keep(job, parent, argv, preload, input);
	job->keeper = keeper;
	*slot_of(NULL) = job;
	return job;
}

struct job *job_start_shell(const char *script, const char *preload, int input)
{
	return job_start((char *[]){ "/bin/sh", "-c", (char *)script, NULL }, preload, input);
}

bool job_has_processes(const struct job *job)
{
	siginfo_t info = { 0 };

	return !waitid(P_PID, job->keeper, &info, WEXITED | WNOHANG | WNOWAIT) && !info.si_pid;
}

static struct job collect(struct job *job)
{
	struct job copy;

	waitpid(job->keeper, NULL, 0);
	copy = *job;
	*slot_of(job) = NULL;
	munmap(job, sizeof(*job));
	if (copy.survived)
		warn_line("some of the command's processes could not be killed, and still run");
	return copy;
}

struct job job_stop(struct job *job)
{
	kill(job->keeper, STOP_SIGNAL);
	while (job_has_processes(job))
		jobs_wait(1);
	return collect(job);
}

static void __noreturn die_of(int signal)
{
	show_progress(NULL);
	for (size_t i = 0; i < MAX_JOBS; i++)
		if (jobs[i])
			kill(jobs[i]->keeper, HURRY_SIGNAL);
	for (size_t i = 0; i < MAX_JOBS; i++)
		if (jobs[i])
			collect(jobs[i]);
	clean_up_after_signal();
	raise(signal);
	sigprocmask(SIG_UNBLOCK, &awaited, NULL);
	_exit(128 + signal);
}

void jobs_wait(double seconds)
{
	struct timespec timeout = { (time_t)seconds, (long)(fmod(seconds, 1) * 1e9) };
	int signal = sigtimedwait(&awaited, NULL, &timeout);

	if (signal > 0 && signal != SIGCHLD)
		die_of(signal);
}

void jobs_init(void (*clean_up)(void))
{
	static const int fatal[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE };
	struct sigaction action;

	clean_up_after_signal = clean_up;
	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&awaited);
	sigaddset(&awaited, SIGCHLD);
	/* What nohup has made us ignore stays ignored. */
	for (size_t i = 0; i < ARRAY_SIZE(fatal); i++)
		if (!sigaction(fatal[i], NULL, &action) && action.sa_handler != SIG_IGN)
			sigaddset(&awaited, fatal[i]);
	sigprocmask(SIG_BLOCK, &awaited, &original_mask);
}
