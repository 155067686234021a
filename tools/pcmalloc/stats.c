// SPDX-License-Identifier: MIT
#include "commands.h"

int cmd_stats(int argc __maybe_unused, char **argv __maybe_unused)
{
	fail(EXIT_FAILURE, "stats is not built yet");
}
