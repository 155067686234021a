// SPDX-License-Identifier: MIT
/* pcmalloc explain. */
#include "commands.h"
#include "explain.h"
#include "target_core.h"

int cmd_explain(int argc, char **argv)
{
	next_flag(argc, argv, "", (const struct option[]){ { 0 } });
	if (argc == optind)
		fail_usage("expected a LOG, a CORE, or a CORE or PID and an ADDRESS");
	if (argc - optind > 1 || names_core(argv[optind]))
		explain_addresses(argc - optind, argv + optind);
	else if (!explain_log(argv[optind]))
		fail(EXIT_FAILURE, "%s has no report of a memory bug", argv[optind]);
	return EXIT_SUCCESS;
}
