// SPDX-License-Identifier: GPL-2.0
/* However a process ends or shares its descriptor, nothing stays behind and nothing is shown. */
#include <sys/socket.h>

#include "device.h"

#define THREADS 8

static int device, attached;

static void *attach_and_sleep(void *unused)
{
	attach(device);
	__atomic_add_fetch(&attached, 1, __ATOMIC_RELAXED);
	pause();
	return unused;
}

/* A child with a mapping and several attached threads, which then runs @end. */
static pid_t start_user(void (*end)(void))
{
	pid_t pid;

	need_guest();
	await_unused();
	pid = fork();
	if (pid)
		return pid;
	attach(device = open_device());
	for (int i = 0; i < THREADS; i++)
		spawn(attach_and_sleep, NULL);
	await(READ_ONCE(attached) == THREADS);
	check_eq(map_records(device)[THREADS].alive, 1);
	close(device);
	check(proc_number("/sys/module/pcmalloc/refcnt", ""), "the module is not held");
	end();
	_exit(0);
}

static void exit_raw(void)
{
	syscall(SYS_exit_group, 0);
}

TEST(raw_exit)
{
	reap(start_user(exit_raw));
	await_unused();
}

static void stop(void)
{
	raise(SIGSTOP);
}

/* Kills @pid once it has stopped, and after calling @meanwhile. */
static void kill_stopped(pid_t pid, void (*meanwhile)(void))
{
	int status;

	waitpid(pid, &status, WUNTRACED);
	check(WIFSTOPPED(status), "wait status %#x", status);
	if (meanwhile)
		meanwhile();
	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
}

TEST(sigkill)
{
	kill_stopped(start_user(stop), NULL);
	await_unused();
}

static void exec_stopping(void)
{
	execlp("sh", "sh", "-c", "kill -STOP $$", NULL);
	fail("exec: %m");
}

TEST(exec)
{
	kill_stopped(start_user(exec_stopping), await_unused);
}

static void *attach_and_exec(void *unused)
{
	attach(device = open_device());
	close(device);
	exec_stopping();
	return unused;
}

static void exec_in_thread(void)
{
	pthread_join(spawn(attach_and_exec, NULL), NULL);
}

TEST(exec_by_another_thread)
{
	kill_stopped(start_user(exec_in_thread), await_unused);
}

static void check_refused(int foreign)
{
	check_eq(call(foreign, PCMALLOC_IOC_INFO, (u64[2]){ 0 }), EPERM);
	check_eq(call(foreign, PCMALLOC_IOC_ATTACH, (u64[2]){ 0 }), EPERM);
	check_eq(call(foreign, PCMALLOC_IOC_SCAN, (u64[2]){ 0 }), EPERM);
	check(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, foreign, 0) == MAP_FAILED && errno == EPERM,
	      "mmap: %m");
}

static void fork_and_start_afresh(void)
{
	volatile struct pcmalloc_record *records = map_records(device = open_device());
	pid_t pid = fork();

	if (!pid) {
		check(msync((void *)records, PAGE, 0) && errno == ENOMEM, "the mapping was copied");
		check_refused(device);
		check_eq(map_records(device = open_device())->generation, 0);
		check_eq(attach(device), 0);
		_exit(0);
	}
	reap(pid);
	check_eq(records->alive, 1);
	check_eq(records->tid, getpid());
}

TEST(fork)
{
	reap(start_user(fork_and_start_afresh));
	await_unused();
}

static volatile struct pcmalloc_record *inherited;

static void read_inherited(void)
{
	note("read tid %d", inherited->tid);
}

TEST(mapping_forced_into_a_child)
{
	struct outcome outcome;

	inherited = map_records(device = open_device());
	attach(device);
	check_eq(inherited->tid, gettid());
	/* Newer kernels refuse this, and the child has no mapping. */
	madvise((void *)inherited, records_size(device), MADV_DOFORK);
	capture(read_inherited, &outcome);
	check(WIFSIGNALED(outcome.status), "the child %s", outcome.output);
}

static int sockets[2];

/* Sends @descriptor, or receives one if that is negative. */
static int pass_descriptor(int descriptor)
{
	union {
		struct cmsghdr header;
		char space[CMSG_SPACE(sizeof(int))];
	} control = { .header = { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };
	struct msghdr message = { .msg_control = &control, .msg_controllen = sizeof(control) };
	void *data = CMSG_DATA(&control.header);

	memcpy(data, &descriptor, sizeof(int));
	check_eq(descriptor < 0 ? recvmsg(sockets[0], &message, 0) :
				  sendmsg(sockets[1], &message, 0),
		 0);
	memcpy(&descriptor, data, sizeof(int));
	return descriptor;
}

static void send_and_stop(void)
{
	pass_descriptor(open_device());
	stop();
}

static void receive_and_try(void)
{
	check_refused(device = pass_descriptor(-1));
}

TEST(passed_descriptor)
{
	check(!socketpair(AF_UNIX, SOCK_DGRAM, 0, sockets), "socketpair: %m");
	kill_stopped(start_user(send_and_stop), receive_and_try);
	/* A later process must not be taken for the dead one. */
	for (int i = 0; i < 20; i++) {
		pid_t pid = fork();

		check_refused(device);
		if (!pid)
			_exit(0);
		reap(pid);
	}
	close(device);
	await_unused();
}
