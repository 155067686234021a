// SPDX-License-Identifier: MIT
/* pcmalloc config. Its output is itself a valid options file. */
#include <string.h>

#include "../commands.h"
#include "../target/target.h"
#include "options/loader.h"
#include "options/value.h"

/* The source of an option that a process's release does not have. */
static const char unknown[] = "unknown";

static void print_settings(const struct option_loader *loader)
{
	for (size_t i = 0; i < option_count; i++) {
		struct option_text value = option_format(&loader->values, &option_table[i]);
		const char *quote = "";
		char *setting;

		if (loader->source[i] == unknown)
			continue;
		for (char *at = value.text; *at; at++)
			if ((u8)*at < ' ')
				*at = '?';
		if (strpbrk(value.text, " ,;#'\""))
			quote = strchr(value.text, '"') ? "'" : "\"";
		setting =
			format_string("%s: %s%s%s", option_table[i].name, quote, value.text, quote);
		printf("%-28s # %s\n", setting, loader->source[i] ? loader->source[i] : "default");
		free(setting);
	}
}

static void load_process(struct option_loader *loader, const char *pid)
{
	struct target target;

	target_open(&target, pid);
	for (size_t i = 0; i < option_count; i++)
		if (target.settings[i] != SETTING_DEFAULT)
			loader->source[i] =
				target.settings[i] == SETTING_CHANGED ? "changed" : unknown;
	loader->values = target.options;
}

int cmd_config(int argc, char **argv)
{
	static const struct option flags[] = { { "pid", required_argument, NULL, 'p' }, { 0 } };
	struct option_loader loader;
	const char *pid = NULL;

	while (next_flag(argc, argv, "", flags) != -1)
		pid = optarg;
	if (argc - optind > !pid)
		fail_usage("expected at most one FILE, or --pid");

	option_loader_init(&loader);
	if (pid)
		load_process(&loader, pid);
	else
		option_load_system(&loader, argv[optind]);
	if (loader.errors)
		return EXIT_USAGE;
	print_settings(&loader);
	return EXIT_SUCCESS;
}
