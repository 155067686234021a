// SPDX-License-Identifier: MIT
/* pcmalloc explain. */
#include <unistd.h>

#include "../commands.h"
#include "../target/target_core.h"
#include "explain.h"

/* A log may have a number for its name. */
static bool is_only_a_pid(const char *argument)
{
	return *argument && !argument[strspn(argument, "0123456789")] && access(argument, F_OK);
}

int cmd_explain(int argc, char **argv)
{
	static const struct option flags[] = { { "sysroot", required_argument, NULL, 'r' }, { 0 } };

	while (next_flag(argc, argv, "", flags) != -1)
		images_set_sysroot(optarg);
	if (argc == optind)
		fail_usage("expected a LOG, a CORE, or a CORE or PID and an ADDRESS");
	if (argc - optind == 1 && is_only_a_pid(argv[optind]))
		fail_usage("give an ADDRESS after the PID");
	if (argc - optind > 1 || names_core(argv[optind]))
		explain_addresses(argc - optind, argv + optind);
	else if (!explain_log(argv[optind]))
		fail(EXIT_FAILURE, "%s has no report of a memory bug", argv[optind]);
	return EXIT_SUCCESS;
}
