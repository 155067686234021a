// SPDX-License-Identifier: MIT
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "output_file.h"

/* A file that is there already stays as it is until there are results to replace it. */
void output_file_check(const char *path)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	int error = 0;

	if (fd >= 0) {
		if (write(fd, "\n", 1) < 0)
			error = errno;
		close(fd);
		unlink(path);
	} else if (errno != EEXIST || access(path, W_OK)) {
		error = errno;
	} else if ((fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC)) >= 0) {
		error = EISDIR;
		close(fd);
	}
	errno = error;
	if (error)
		err(EXIT_FAILURE, "cannot write %s", path);
}

bool output_file_write(const char *path, void (*write)(FILE *out, const void *context),
		       const void *context)
{
	FILE *out = fopen(path, "we");
	bool written = false;

	if (out) {
		write(out, context);
		written = !ferror(out);
		written &= !fclose(out);
	}
	if (!written)
		warn("cannot write %s", path);
	return written;
}
