// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "base/report.h"
#include "options/value.h"

struct options options;

void options_set(const struct option_setting *setting)
{
	option_store(&options, setting);
}

void report_warning(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	report_line(format, args);
	va_end(args);
	if (option(abort))
		abort();
}
