// SPDX-License-Identifier: MIT
/* One temporary directory, which others may pass through but not list. */
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "compare.h"

/* The characters of a path that LD_PRELOAD, or the probe's log, cannot quote. */
#define UNQUOTABLE " :\t\n$"
#define OPEN_DIRECTORIES 16

static char *directory;
static pid_t owner;

/* @path is absolute and has no links. */
static bool suits_every_user(const char *path, mode_t needed)
{
	struct stat status;

	if (strpbrk(path, UNQUOTABLE) || stat(path, &status) || !(status.st_mode & needed))
		return false;
	return !strcmp(path, "/") || suits_every_user(dirname(format("%s", path)), S_IXOTH);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status, (void)type, (void)place;
	/* What cannot be removed must not keep the rest. */
	remove(path);
	return 0;
}

void scratch_remove(const char *path)
{
	nftw(path, remove_entry, OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

static void remove_at_exit(void)
{
	if (getpid() == owner)
		scratch_remove(directory);
}

void scratch_create(void)
{
	char *wanted = realpath(getenv("TMPDIR") ?: "/tmp", NULL);
	bool suits = wanted && !wanted[strspn(wanted, PLAIN_IN_SHELL)] &&
		     suits_every_user(wanted, S_IXOTH);

	directory = format("%s/pcmalloc-compare.XXXXXX", suits ? wanted : "/tmp");
	free(wanted);
	if (!mkdtemp(directory) || chmod(directory, 0711))
		fail_errno(format("cannot create %s", directory));
	owner = getpid();
	atexit(remove_at_exit);
}

static int create(const char *path, mode_t mode)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0);

	if (fd < 0 || fchmod(fd, mode))
		fail_errno(path);
	return fd;
}

const char *scratch_secret_file(void)
{
	unsigned long long secret;
	const char *path;

	if (getentropy(&secret, sizeof(secret)))
		fail_errno("getentropy");
	path = format("%s/%llx", directory, secret);
	close(create(path, 0666));
	return path;
}

char *scratch_new_directory(void)
{
	char *path = format("%s/XXXXXX", directory);

	if (!mkdtemp(path))
		fail_errno(format("cannot create %s", path));
	return path;
}

const char *scratch_share(const char *path)
{
	static int copies;
	char *real = realpath(path, NULL), *copy;
	ssize_t sent;
	int from, to;

	if (!real)
		fail_errno(path);
	if (suits_every_user(real, S_IROTH))
		return real;
	copy = format("%s/%d-%s", directory, ++copies, strrchr(real, '/') + 1);
	for (char *bad; (bad = strpbrk(copy, UNQUOTABLE));)
		*bad = '_';
	from = open(real, O_RDONLY | O_CLOEXEC);
	if (from < 0)
		fail_errno(path);
	free(real);
	to = create(copy, 0755);
	while ((sent = sendfile(to, from, NULL, 1024 * MiB)) > 0)
		;
	if (sent < 0 || close(to))
		fail_errno(format("cannot copy %s", path));
	close(from);
	return copy;
}
