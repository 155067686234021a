// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <linux/filter.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "base/syscall.h"
#include "process.h"

static int open_proc(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		skip("%s: %m", path);
	return fd;
}

long proc_number(const char *path, const char *field)
{
	int fd = open_proc(path);
	char text[4096] = "";
	const char *found;

	check(read(fd, text, sizeof(text) - 1) > 0, "%s: %m", path);
	close(fd);
	found = strstr(text, field);
	check(found, "%s has no %s", path, field);
	return strtol(found + strlen(field), NULL, 10);
}

size_t rollup(const char *field)
{
	return proc_number("/proc/self/smaps_rollup", field) * KiB;
}

size_t rss(void)
{
	return rollup("Rss:");
}

size_t rss_above(size_t before)
{
	return max_size(rss(), before) - before;
}

size_t fault_count(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_minflt;
}

long thread_count(void)
{
	return proc_number("/proc/self/status", "Threads:");
}

long mapping_count(void)
{
	int fd = open_proc("/proc/self/maps");
	char text[4096];
	ssize_t length;
	long lines = 0;

	while ((length = read(fd, text, sizeof(text))) > 0)
		while (length--)
			lines += text[length] == '\n';
	close(fd);
	return lines;
}

static bool is_helper(const char *tid)
{
	char path[PATH_MAX], name[16] = "";
	int fd;

	snprintf(path, sizeof(path), "/proc/self/task/%s/comm", tid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	if (read(fd, name, sizeof(name) - 1) < 0)
		name[0] = '\0';
	close(fd);
	return !strcmp(name, "pcmalloc\n");
}

pid_t helper_tid(void)
{
	int fd = open_proc("/proc/self/task");
	struct dirent64 buffer[16], *entry;
	ssize_t length;
	pid_t tid = 0;

	while (!tid && (length = getdents64(fd, buffer, sizeof(buffer))) > 0) {
		for (ssize_t at = 0; at < length; at += entry->d_reclen) {
			entry = (void *)((char *)buffer + at);
			if (is_helper(entry->d_name))
				tid = (pid_t)strtol(entry->d_name, NULL, 10);
		}
	}
	close(fd);
	return tid;
}

long thread_status(pid_t tid, const char *field)
{
	char path[64];

	check(tid, "there is no such thread");
	snprintf(path, sizeof(path), "/proc/self/task/%d/status", tid);
	return proc_number(path, field);
}

int write_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	int error = fd < 0 || write(fd, text, strlen(text)) < 0 ? errno : 0;

	close(fd);
	return error;
}

static void add_filter(const int *calls, size_t count, u32 listed, u32 others, bool unseen)
{
	struct sock_filter code[2 * count + 2], *at = code;
	const struct sock_fprog program = { .len = 2 * count + 2, .filter = code };

	*at++ = (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
					     offsetof(struct seccomp_data, nr));
	for (size_t i = 0; i < count; i++) {
		*at++ = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, calls[i], 0, 1);
		*at++ = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, listed);
	}
	*at = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, others);

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    (unseen ? raw_syscall6(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
				   (long)&program, 0, 0, 0) :
		      syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
			      &program)))
		skip("seccomp: %m");
}

void filter_calls(const int *calls, size_t count, u32 listed, u32 others)
{
	add_filter(calls, count, listed, others, false);
}

void filter_calls_unseen(const int *calls, size_t count, u32 listed, u32 others)
{
	add_filter(calls, count, listed, others, true);
}

void refuse_call(int call, int error)
{
	filter_calls(&call, 1, SECCOMP_RET_ERRNO | error, SECCOMP_RET_ALLOW);
}

void turn_off_libc_rseq(void)
{
	setenv("GLIBC_TUNABLES", "glibc.pthread.rseq=0", 1);
}

void hide_proc_and_sys(void)
{
	if (unshare(CLONE_NEWNS) || mount("none", "/", NULL, MS_REC | MS_PRIVATE, NULL) ||
	    mount("none", "/proc", "tmpfs", 0, NULL) || mount("none", "/sys", "tmpfs", 0, NULL))
		skip("needs a mount namespace: %m");
}
