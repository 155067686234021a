// SPDX-License-Identifier: MIT
/*
 * Each job has a supervisor: a subreaper between the tool and the command, which adopts its orphans.
 * So whatever the command starts, daemons too, stays below the supervisor and adds to its CPU time.
 * The supervisor also drains the output, and stops the job when asked to or when the tool dies. It
 * exits when the job has no process left.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../common/text.h"
#include "busy.h"
#include "job.h"
#include "process_tree.h"
#include "progress.h"

/* What a supervisor is sent, and how long it then waits between SIGTERM and SIGKILL. */
#define STOP_SIGNAL SIGTERM
#define STOP_SECONDS 30 /* a database may have much to write */
#define HURRY_SIGNAL SIGINT
#define HURRY_SECONDS 2
/* How long SIGKILL is retried. It fails on another user's process, and on one waiting for a disk. */
#define KILL_SECONDS 10
#define KILL_AGAIN_MS 50

/* Progress is redrawn this often. */
#define LONGEST_WAIT_SECONDS 1

static struct job *running;
static sigset_t awaited, original_mask;
static int interruption;
static pid_t owner;

static void __noreturn execute(struct job *job, const struct job_spec *spec, int output)
{
	const char *inherited = getenv("LD_PRELOAD");

	/* With no terminal, the command can neither stop for input nor signal our group. */
	setsid();
	dup2(spec->input == NO_INPUT ? open("/dev/null", O_RDONLY | O_CLOEXEC) : spec->input,
	     STDIN_FILENO);
	dup2(output, STDOUT_FILENO);
	dup2(output, STDERR_FILENO);
	for (char *const *change = spec->environment; change && *change; change++)
		putenv(*change);
	if (spec->preload)
		setenv("LD_PRELOAD",
		       inherited ? format("%s:%s", spec->preload, inherited) : spec->preload, true);
	sigprocmask(SIG_SETMASK, &original_mask, NULL);
	if (!spec->cpus || !sched_setaffinity(0, sizeof(*spec->cpus), spec->cpus->set))
		execvp(spec->argv[0], spec->argv);
	job->exec_error = errno;
	_exit(EXIT_FAILURE);
}

/*
 * Keeps the first and the last OUTPUT_END_BYTES. The cut goes from one line's end to another's
 * where there are any near, so that it does not join the halves of two numbers.
 */
static void drop_middle_of_output(struct job *job)
{
	char *head_end = job->output + OUTPUT_END_BYTES, *end = job->output + job->output_length;
	char *tail = end - OUTPUT_END_BYTES;

	head_end = memchr(head_end, '\n', OUTPUT_END_BYTES / 2) ?: head_end;
	tail = memrchr(tail - OUTPUT_END_BYTES / 2, '\n', OUTPUT_END_BYTES / 2) ?: tail;
	memmove(head_end, tail, end - tail);
	job->output_length -= tail - head_end;
}

/* Returns what read() did. */
static ssize_t keep_output(struct job *job, int output)
{
	ssize_t length;
	char *fresh;

	if (job->output_length == sizeof(job->output) - 1)
		drop_middle_of_output(job);
	fresh = job->output + job->output_length;
	length = read(output, fresh, sizeof(job->output) - 1 - job->output_length);
	for (ssize_t i = 0; i < length; i++)
		if (!fresh[i] || fresh[i] == '\r')
			fresh[i] = fresh[i] ? '\n' : ' ';
	job->output_length += length > 0 ? length : 0;
	job->output[job->output_length] = '\0';
	return length;
}

static void signal_descendants(int signal)
{
	struct process_tree tree = process_tree_below(getpid());

	for (size_t i = 0; i < tree.count; i++)
		kill(tree.processes[i].pid, signal);
	free(tree.processes);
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
static double handle_signal(struct job *job, int signals, double deadline)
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

static void supervise(struct job *job, pid_t command, double started, int signals, int output)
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
			deadline = handle_signal(job, signals, deadline);
		if (events[1].revents && !keep_output(job, output))
			events[1].fd = -1;
	}
	while (!job->survived && keep_output(job, output) > 0)
		;
}

static void __noreturn run_supervisor(struct job *job, pid_t parent, const struct job_spec *spec)
{
	int ends[2], signals;
	struct rusage usage;
	sigset_t all;
	double started;
	pid_t command;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	signals = signalfd(-1, &all, SFD_CLOEXEC);
	/* The supervisor leaves the tool's process group, to clean up if that group is killed. */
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
		execute(job, spec, ends[1]);
	close(ends[1]);
	supervise(job, command, started, signals, ends[0]);
	getrusage(RUSAGE_CHILDREN, &usage);
	job->cpu_seconds = cpu_seconds_of(&usage);
	job->largest_rss = (double)usage.ru_maxrss * KiB;
	job->page_faults = (double)(usage.ru_minflt + usage.ru_majflt);
	_exit(EXIT_SUCCESS);
failed:
	job->exec_error = errno;
	_exit(EXIT_FAILURE);
}

struct job *job_start(struct job_spec spec)
{
	struct job *job =
		mmap(NULL, sizeof(*job), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t supervisor;

	if (job == MAP_FAILED)
		err(EXIT_FAILURE, "cannot start a process");
	/* The job keeps this status if its supervisor is killed before it can set another. */
	job->status = W_EXITCODE(0, SIGKILL);
	supervisor = fork();
	if (supervisor < 0)
		err(EXIT_FAILURE, "cannot start a process");
	if (!supervisor)
		run_supervisor(job, owner, &spec);
	job->supervisor = supervisor;
	job->next = running;
	running = job;
	return job;
}

bool job_has_processes(const struct job *job)
{
	siginfo_t info = { 0 };

	return !waitid(P_PID, job->supervisor, &info, WEXITED | WNOHANG | WNOWAIT) && !info.si_pid;
}

bool job_command_is_running(const struct job *job)
{
	return !job->ended && job_has_processes(job);
}

void job_finish(struct job *job)
{
	while (job_command_is_running(job))
		jobs_wait(INFINITY);
	job_stop(job);
}

double job_cpu_seconds_so_far(const struct job *job)
{
	return cpu_seconds_below(job->supervisor);
}

void job_ask_to_stop(const struct job *job)
{
	kill(job->supervisor, interruption ? HURRY_SIGNAL : STOP_SIGNAL);
}

void job_stop(struct job *job)
{
	struct job **link = &running;

	job_ask_to_stop(job);
	while (job_has_processes(job))
		jobs_wait(INFINITY);
	waitpid(job->supervisor, NULL, 0);
	while (*link != job)
		link = &(*link)->next;
	*link = job->next;
	if (job->survived)
		warnx("some of the command's processes could not be killed, and still run");
}

void job_free(struct job *job)
{
	if (job)
		munmap(job, sizeof(*job));
}

const char *job_ending(const struct job *job)
{
	if (job->exec_error)
		return format("cannot be run: %s", strerror(job->exec_error));
	if (WIFSIGNALED(job->status))
		return format("was killed: %s", strsignal(WTERMSIG(job->status)));
	return format("exited with status %d", WEXITSTATUS(job->status));
}

static void hurry_all(void)
{
	for (const struct job *job = running; job; job = job->next)
		kill(job->supervisor, HURRY_SIGNAL);
}

void jobs_wait(double seconds)
{
	double limited = fmax(fmin(seconds, LONGEST_WAIT_SECONDS), 0);
	struct timespec timeout = { (time_t)limited, (long)(fmod(limited, 1) * 1e9) };
	int signal = sigtimedwait(&awaited, NULL, &timeout);

	if (signal > 0 && signal != SIGCHLD) {
		interruption = interruption ?: signal;
		hurry_all();
	}
	progress_refresh();
}

bool jobs_interrupted(void)
{
	return interruption;
}

/* Stops the jobs that an error left running. Raises Ctrl-C again, so a shell's loop ends too. */
static void finish_at_exit(void)
{
	if (getpid() != owner)
		return;
	hurry_all();
	while (running)
		job_stop(running);
	progress_clear();
	fflush(stdout);
	if (interruption)
		raise(interruption);
	sigprocmask(SIG_UNBLOCK, &awaited, NULL);
}

void jobs_init(void)
{
	static const int fatal[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE };
	struct sigaction action;

	/* If there is no standard input, no file of ours may take its place. */
	if (fcntl(STDIN_FILENO, F_GETFD) < 0)
		open("/dev/null", O_RDONLY);
	owner = getpid();
	atexit(finish_at_exit);
	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&awaited);
	sigaddset(&awaited, SIGCHLD);
	/* What nohup has made us ignore stays ignored. */
	for (size_t i = 0; i < ARRAY_SIZE(fatal); i++)
		if (!sigaction(fatal[i], NULL, &action) && action.sa_handler != SIG_IGN)
			sigaddset(&awaited, fatal[i]);
	sigprocmask(SIG_BLOCK, &awaited, &original_mask);
}
