// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "base/report.h"
#include "options/options.h"

struct options options, options_at_start;

void report_warning(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	report_line(format, args);
	va_end(args);
	if (option(abort))
		abort();
}
