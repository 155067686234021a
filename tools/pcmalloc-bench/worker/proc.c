// SPDX-License-Identifier: MIT
/* Memory figures from /proc, read without allocating, which would change them. */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proc.h"

double proc_bytes(const char *path, const char *name)
{
	char text[8192], key[64];
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t length = fd < 0 ? -1 : read(fd, text, sizeof(text) - 1);
	const char *line;

	if (length < 0)
		err(1, "%s", path);
	close(fd);
	text[length] = '\0';
	snprintf(key, sizeof(key), "\n%s:", name);
	line = strstr(text, key);
	if (!line)
		errx(1, "%s has no %s", path, name);
	return strtod(line + strlen(key), NULL) * 1024;
}

double proc_pss_bytes(pid_t parent, const pid_t *children, size_t count)
{
	double sum = 0;

	for (size_t i = 0; i <= count; i++) {
		char path[64];

		snprintf(path, sizeof(path), "/proc/%d/smaps_rollup",
			 i < count ? children[i] : parent);
		sum += proc_bytes(path, "Pss");
	}
	return sum;
}
