// SPDX-License-Identifier: MIT
/* A running process as a target. It is never stopped. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "../commands.h"
#include "processes.h"
#include "target.h"

static bool read_by_pid(const struct target *target, u64 address, void *buffer, size_t size)
{
	struct iovec local = { buffer, size }, remote = { (void *)address, size };
	ssize_t result = process_vm_readv(target->thread, &local, 1, &remote, 1, 0);

	if (result >= 0)
		errno = EFAULT;
	return (size_t)result == size;
}

/* The file of an image that is gone is empty, whether the process has exited or called exec. */
static bool transferred(const struct target *target, ssize_t result, size_t size)
{
	char byte;

	if ((size_t)result == size)
		return true;
	if (read_by_pid(target, 0, &byte, 1) || errno != ESRCH)
		errno = EFAULT;
	return false;
}

static bool read_memory(const struct target *target, u64 address, void *buffer, size_t size)
{
	if (target->image < 0)
		return read_by_pid(target, address, buffer, size);
	return transferred(target, pread(target->image, buffer, size, (off_t)address), size);
}

static bool write_memory(const struct target *target, u64 address, const void *buffer, size_t size)
{
	return transferred(target, pwrite(target->image, buffer, size, (off_t)address), size);
}

static FILE *open_maps(const struct target *target)
{
	return process_open(target->thread, "maps");
}

static const struct target_operations process_operations = {
	.read = read_memory,
	.write = write_memory,
	.open_maps = open_maps,
};

bool target_begin_writes(struct target *target)
{
	char path[64];

	if (target->operations == &process_operations && !target_failed(target)) {
		snprintf(path, sizeof(path), "/proc/%d/mem", target->thread);
		target->image = open(path, O_RDWR | O_CLOEXEC);
		if (target->image < 0)
			return target_fail_access(target, errno);
	}
	return target_refresh(target);
}

void target_end_writes(struct target *target)
{
	if (target->operations != &process_operations || target->image < 0)
		return;
	close(target->image);
	target->image = -1;
}

static bool choose_thread(struct target *target)
{
	char *path = format_string("/proc/%d/task", target->pid);
	DIR *threads = opendir(path);
	const struct dirent *entry;

	free(path);
	if (!threads)
		return target_fail_access(target, ESRCH);
	while ((entry = readdir(threads))) {
		target->thread = (pid_t)strtol(entry->d_name, NULL, 10);
		if (target->thread && target_alive(target))
			break;
	}
	closedir(threads);
	return entry || target_fail(target, EXIT_GONE,
				    "process %d has exited, or is a kernel thread", target->pid);
}

bool target_reopen_process(struct target *target, pid_t pid, struct target_failure *failure,
			   const struct target *before)
{
	struct process process;
	char byte;

	*target = (struct target){ .operations = &process_operations,
				   .failure = failure,
				   .pid = pid,
				   .thread = pid,
				   .image = -1 };
	if (!target_alive(target) && !choose_thread(target))
		return false;
	if (!target_read(target, 0, &byte, 1) && errno != EFAULT)
		return target_fail_access(target, errno);
	if (!process_read(pid, &process))
		return target_fail_access(target, errno);
	memcpy(target->name, process.name, sizeof(target->name));
	return before ? target_attach_at(target, before->address) : target_attach(target);
}

bool target_open_process(struct target *target, pid_t pid, struct target_failure *failure)
{
	return target_reopen_process(target, pid, failure, NULL);
}

void target_open(struct target *target, const char *pid)
{
	target_open_process(target, parse_pid(pid), NULL);
}
