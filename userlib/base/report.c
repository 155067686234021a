// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/report.h"
#include "base/syscall.h"

void report_write(const char *line, size_t length)
{
	raw_syscall(SYS_write, STDERR_FILENO, line, length);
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
