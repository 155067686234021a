// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/report.h"
#include "base/syscall.h"

static __tls bool without_stderr;

void report_without_stderr(void)
{
	without_stderr = true;
}

void report_write(const char *line, size_t length)
{
	long fd = STDERR_FILENO;

	if (without_stderr)
		fd = raw_syscall(SYS_openat, AT_FDCWD, "/proc/self/fd/2",
				 O_WRONLY | O_APPEND | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
	raw_syscall(SYS_write, fd, line, length);
	if (without_stderr)
		raw_syscall(SYS_close, fd);
}

void report_line(const char *format, va_list args)
{
	char line[512] = "pcmalloc: ";
	size_t length = strlen(line);
	int saved = errno;

	vsnprintf(line + length, sizeof(line) - length, format, args);
	length = strlen(line);
	line[length] = '\n';
	report_write(line, length + 1);
	errno = saved;
}

void report_note(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	report_line(format, args);
	va_end(args);
}

void report_fatal(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	report_line(format, args);
	va_end(args);
	abort();
}
