// SPDX-License-Identifier: MIT
/*
 * A PID does not make a name unique: a restarted container has the same one, and so has its
 * neighbour on a shared volume. So a process replaces a file only if that ends with its own run.
 *
 * A dump is written as NAME.part and then renamed. Only one process can create that file, so it
 * also locks NAME from the check until the rename. Network volumes often have neither hard links
 * nor RENAME_NOREPLACE. The owner of NAME writes NAME.next instead, so another's lock never stops it.
 */
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/process.h"
#include "base/syscall.h"
#include "profile/dump_file.h"
#include "profile/dump_format.h"
#include "profile/dump_text.h"

#define NS_IN_SECOND 1000000000UL
/* More processes than this will not begin their dumps at one time, with one PID and one prefix. */
#define NAMES_TRIED 1000

static char partial[DUMP_PATH_SIZE + sizeof(".part")];

static u64 own_run(void)
{
	static u32 generation;
	static u64 run;
	struct timespec now = { 0 };

	if (generation != process_generation()) {
		generation = process_generation();
		raw_syscall(SYS_clock_gettime, CLOCK_REALTIME, &now);
		run = now.tv_sec * NS_IN_SECOND + now.tv_nsec;
	}
	return run;
}

static long create(const char *path, int flags)
{
	return raw_syscall(SYS_openat, AT_FDCWD, path, O_WRONLY | O_CREAT | O_CLOEXEC | flags,
			   0600);
}

/* A network volume reports a lack of room only when the file is closed. */
static int close_after(long fd, int error)
{
	long closed = raw_syscall(SYS_close, fd);

	return error ?: (int)-closed;
}

int dump_file_write(const char *path, int flags)
{
	long fd = create(path, flags);

	return fd < 0 ? (int)-fd : close_after(fd, dump_text_write(fd, own_run()));
}

/* Returns EEXIST if there is something at @path other than a dump of this process, which is *@own. */
static int check_replaceable(const char *path, bool *own)
{
	long fd = raw_syscall(SYS_openat, AT_FDCWD, path,
			      O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
	char ours[48], found[sizeof(ours)] = "";
	long length;

	if (fd == -EACCES || fd == -ELOOP || fd == -ENXIO)
		return EEXIST;
	if (fd < 0)
		return fd == -ENOENT ? 0 : (int)-fd;
	length = snprintf(ours, sizeof(ours), DUMP_END_OF_RUN "\n", own_run());
	if (raw_syscall(SYS_lseek, fd, -length, SEEK_END) >= 0)
		raw_syscall(SYS_read, fd, found, length);
	raw_syscall(SYS_close, fd);
	*own = !strcmp(found, ours);
	return *own ? 0 : EEXIST;
}

static int publish_as(const char *path)
{
	bool own = false;
	int error = check_replaceable(path, &own);
	long fd;

	if (error)
		return error;
	snprintf(partial, sizeof(partial), "%s.%s", path, own ? "next" : "part");
	fd = create(partial, O_EXCL);
	if (fd < 0)
		return (int)-fd;
	error = close_after(fd, check_replaceable(path, &own) ?: dump_text_write(fd, own_run()));
	if (!error)
		error = (int)-raw_syscall(SYS_renameat, AT_FDCWD, partial, AT_FDCWD, path);
	if (error)
		raw_syscall(SYS_unlinkat, AT_FDCWD, partial, 0);
	return error;
}

int dump_file_publish(const char *tag, char path[DUMP_PATH_SIZE])
{
	int pid = (int)raw_syscall(SYS_getpid), error;

	snprintf(path, DUMP_PATH_SIZE, "%s.%d.%s.heap", options.profile_prefix, pid, tag);
	error = publish_as(path);
	for (u64 i = 0; error == EEXIST && i < NAMES_TRIED; i++) {
		snprintf(path, DUMP_PATH_SIZE, "%s.%d-%lu.%s.heap", options.profile_prefix, pid,
			 own_run() / NS_IN_SECOND + i, tag);
		error = publish_as(path);
	}
	return error;
}

int dump_file_try(const char *prefix)
{
	long fd, written;
	int error;

	snprintf(partial, sizeof(partial), "%s.%lu.part", prefix, own_run());
	fd = create(partial, O_EXCL);
	if (fd < 0)
		return (int)-fd;
	written = raw_syscall(SYS_write, fd, "\n", 1);
	error = close_after(fd, written < 0 ? (int)-written : 0);
	raw_syscall(SYS_unlinkat, AT_FDCWD, partial, 0);
	return error;
}
