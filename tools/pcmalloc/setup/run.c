// SPDX-License-Identifier: MIT
/* pcmalloc run. It ends in exec, so the program keeps this process id and gets its signals. */
#include <errno.h>
#include <libgen.h>
#include <string.h>
#include <unistd.h>

#include "../commands.h"
#include "options/loader.h"
#include "program.h"

static void set_joined(const char *variable, const char *first, char joint, const char *second)
{
	char *value = *first && *second ? format_string("%s%c%s", first, joint, second) :
					  format_string("%s%s", first, second);

	if (setenv(variable, value, true))
		fail(EXIT_FAILURE, "cannot set %s: %s", variable, strerror(errno));
	free(value);
}

static const char *current(const char *variable)
{
	const char *value = getenv(variable);

	return value ? value : "";
}

static void add_settings(const char *settings)
{
	const char *earlier = current(OPTIONS_VARIABLE);
	struct option_loader check;

	option_loader_init(&check);
	option_load_string(&check, "-o", settings);
	if (check.errors)
		exit(EXIT_USAGE);
	/* Only a new line is sure to end a comment or a quote. */
	set_joined(OPTIONS_VARIABLE, earlier, strpbrk(earlier, "#;'\"") ? '\n' : ',', settings);
}

/* The libraries are beside the real command, in the build tree and under any PREFIX. */
static char *find_library(const char *name, bool required)
{
	char *command = realpath("/proc/self/exe", NULL), *path, *found;

	if (!command)
		fail(EXIT_FAILURE, "cannot read /proc/self/exe: %s", strerror(errno));
	path = format_string("%s/%s", dirname(command), name);
	found = realpath(path, NULL);
	if (!found && required)
		fail(EXIT_FAILURE, "cannot find %s: %s", path, strerror(errno));
	free(path);
	free(command);
	return found;
}

/* NULL if there is none for the program's libc: another's would stop it at the loader. */
static char *choose_library(const struct program *program)
{
	/* A static program's children may take the preload, and most likely use the shell's libc. */
	bool musl = program->dynamic ? program->musl : program_inspect("/bin/sh").musl;
	bool jemalloc = program->links_jemalloc;

	if (musl == LIBC_IS_MUSL)
		return find_library(jemalloc ? "libpcmalloc-jemalloc.so" : "libpcmalloc.so.1",
				    true);
	if (!musl)
		return NULL;
	return find_library(jemalloc ? "libpcmalloc-jemalloc-musl.so" : "libpcmalloc-musl.so",
			    false);
}

static void preload(char *library)
{
	char *slash = strrchr(library, '/');

	if (strchr(library, ':'))
		fail(EXIT_FAILURE, "the loader cannot take a path with ':' in it: %s", library);
	/* A blank splits LD_PRELOAD, but not LD_LIBRARY_PATH. */
	if (strchr(library, ' ')) {
		*slash = '\0';
		set_joined("LD_LIBRARY_PATH", library, ':', current("LD_LIBRARY_PATH"));
		library = slash + 1;
	}
	set_joined("LD_PRELOAD", library, ':', current("LD_PRELOAD"));
}

int cmd_run(int argc, char **argv)
{
	static const struct option flags[] = {
		{ "option", required_argument, NULL, 'o' },
		{ "stats", no_argument, NULL, 's' },
		{ 0 },
	};
	struct program program;
	const char *command;
	char *library;
	int flag, error;

	while ((flag = next_flag(argc, argv, "+o:", flags)) != -1)
		add_settings(flag == 'o' ? optarg : "stats_print:true");
	if (optind == argc)
		fail_usage("expected a command to run");
	command = argv[optind];

	program = program_inspect(command);
	library = choose_library(&program);
	if (!library && !program.obstacle)
		program.obstacle = "uses another libc; \"make portable\" builds libraries for both";
	if (program.obstacle)
		warn_line("cannot preload, so running without pcmalloc: %s %s", command,
			  program.obstacle);
	else if (program.caveat)
		warn_line("note: %s %s", command, program.caveat);
	/* Even so, the program's children may take the preload. */
	if (library)
		preload(library);
	free(library);

	execvp(command, argv + optind);
	error = errno;
	warn_line("cannot run %s: %s", command, strerror(error));
	return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}
