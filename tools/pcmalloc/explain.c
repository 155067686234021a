// SPDX-License-Identifier: MIT
/* pcmalloc explain. */
#include "commands.h"
#include "explain.h"

int cmd_explain(int argc, char **argv)
{
	next_flag(argc, argv, "", (const struct option[]){ { 0 } });
	if (argc - optind != 1)
		fail_usage("expected a LOG");
	if (!explain_log(argv[optind]))
		fail(EXIT_FAILURE, "%s has no report of a memory bug", argv[optind]);
	return EXIT_SUCCESS;
}
