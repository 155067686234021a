// SPDX-License-Identifier: MIT
/* Writes a profile so that neither a failure nor a signal costs the user the last one. */
#include <errno.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats.h"

static __noreturn void fail_to_write(const char *path)
{
	fail(EXIT_FAILURE, "cannot write %s: %m", path);
}

void profile_check_output(const char *path)
{
	char *copy = format_string("%s", path);
	struct stat status;

	if (!stat(path, &status) && S_ISDIR(status.st_mode))
		fail(EXIT_FAILURE, "cannot write %s: it is a directory", path);
	if (strcmp(path, "-") != 0 && access(path, W_OK) &&
	    (errno != ENOENT || access(dirname(copy), W_OK | X_OK)))
		fail_to_write(path);
	free(copy);
}

static bool write_and_close(FILE *out, const char *bytes, size_t size)
{
	bool written = out && fwrite(bytes, 1, size, out) == size;

	return out && !fclose(out) && written;
}

/* Returns false, having done nothing, if @path is not a plain file that can be replaced. */
static bool replace_file(const char *path, const char *bytes, size_t size)
{
	char *partial = format_string("%s.%d.part", path, getpid());
	struct stat old;
	bool exists = !lstat(path, &old);
	FILE *out = !exists || S_ISREG(old.st_mode) ? fopen(partial, "wxe") : NULL;
	bool replaced = false;

	if (out) {
		if (exists) {
			fchmod(fileno(out), old.st_mode & ACCESSPERMS);
			/* Only root can give a file away. */
			(void)!fchown(fileno(out), old.st_uid, old.st_gid);
		}
		if (!write_and_close(out, bytes, size)) {
			unlink(partial);
			fail_to_write(path);
		}
		replaced = !rename(partial, path);
		unlink(partial);
	}
	free(partial);
	return replaced;
}

void profile_save(const struct profile *profile, profile_writer *writer, const char *path)
{
	char *bytes = NULL;
	size_t size = 0;
	FILE *memory;

	if (!strcmp(path, "-")) {
		writer(profile, stdout);
		return;
	}
	memory = open_memstream(&bytes, &size);
	if (!memory)
		fail_to_write(path);
	writer(profile, memory);
	if (ferror(memory) || fclose(memory))
		fail_to_write(path);
	/* Links, devices and pipes are written in place, as is a file in a read-only directory. */
	if (!replace_file(path, bytes, size) && !write_and_close(fopen(path, "we"), bytes, size))
		fail_to_write(path);
	free(bytes);
}
