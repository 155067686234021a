// SPDX-License-Identifier: MIT
/* The pcmalloc command: its table of subcommands and their help. */
#include <errno.h>
#include <string.h>

#include "cli.h"
#include "options/loader.h"
#include "options/value.h"

#define SELECTION_HELP                                             \
	"  --tree PID          that process and its descendants\n" \
	"  --name NAME         every process of that name\n"       \
	"  --cgroup PATH       every process in that cgroup, or below it\n"

#define WAIT_HELP                                                                                     \
	"A busy process acts at once. An idle one may act only at its next allocation;\n"             \
	"the request then stays with it, and the command says that it is waiting.\n\n" SELECTION_HELP \
	"  --wait SECONDS      how long to wait for the answers (default 3)\n\n"

const struct command commands[] = {
	{ "run", cmd_run, "[-o NAME:VALUE]... [--stats] -- COMMAND...", "Run a program on pcmalloc",
	  "Its children inherit the preload. A program that links jemalloc gets the library\n"
	  "that has jemalloc's API. One that cannot be preloaded runs after a warning.\n\n"
	  "  -o, --option NAME:VALUE  add to PCMALLOC_CONF; see 'pcmalloc help options'\n"
	  "  --stats                  print the summary to stderr at exit\n\n"
	  "Example: pcmalloc run -o dirty_decay:500ms --stats -- sort big.txt\n" },
	{ "compare", cmd_compare, "[--load SCRIPT] -- COMMAND...",
	  "Measure a program on pcmalloc, glibc and other allocators",
	  "Runs COMMAND once untimed, then several times on each installed allocator, and\n"
	  "compares the time and memory of all its processes. Each run gets the same input.\n"
	  "After Ctrl-C, the runs that have finished are reported.\n\n"
	  "  -r, --runs N           timed runs on each allocator (default 5)\n"
	  "  --paired               run all at once on the same CPUs and compare CPU time, until\n"
	  "                         it is known to 1%; copies can use {dir} and {port}\n"
	  "  --only A,B             these allocators alone, as the table names them\n"
	  "  --with LIBRARY         one more allocator\n"
	  "  -o, --option SETTINGS  one more row, of pcmalloc with SETTINGS; for a peer,\n"
	  "                         as in jemalloc:narenas:1 or glibc:MALLOC_ARENA_MAX=2\n"
	  "  --metric NAME=REGEX    one more column: the number in the first ( ) of the last\n"
	  "                         line of output that matches; NAME:higher or NAME:lower\n"
	  "                         says which is better; NAME:count counts requests, and gives\n"
	  "                         the CPU time for each\n"
	  "  --ignore-failure       accept any exit status, if it is always the same\n"
	  "  --timeout SECONDS      fail a run or a load that takes longer; 0 for no limit\n"
	  "  --json                 print JSON\n"
	  "  --html FILE            also write a page with the verdict, the table and plots\n"
	  "  --load SCRIPT          COMMAND is a server: start it, time SCRIPT, and stop it\n"
	  "  --ready SCRIPT         the server is ready once this succeeds; by default, once\n"
	  "                         it listens on a socket and has gone quiet\n"
	  "  --wait SECONDS         how long it may take to be ready (default 60)\n"
	  "  --idle SECONDS         when to read its memory after the load (default 11; 0 skips)\n\n"
	  "In COMMAND and the scripts, {dir} is an empty directory and {port} a free port, which\n"
	  "are new for each run.\n\n"
	  "Example: pcmalloc compare --load 'redis-benchmark -q -t set' \\\n"
	  "           --metric 'rps:higher=([0-9.]+) requests per second' -- redis-server\n" },
	{ "top", cmd_top, "[PID]... [--sort KEY]",
	  "List the processes on pcmalloc, and their trend",
	  "It refreshes in a terminal, until q or Ctrl-C, and prints once into a pipe.\n"
	  "FREE is free memory that the heap still holds. CHANGE is since top started.\n\n" SELECTION_HELP
	  "  --sort rss|heap|allocated|free|change\n"
	  "                      rss is the default; change is that of allocated\n"
	  "  --interval SECONDS  the time between refreshes (default 1); into a pipe, the\n"
	  "                      time over which to measure CHANGE\n\n"
	  "Example: pcmalloc top --name gunicorn --sort change\n" },
	{ "stats", cmd_stats, "PID...|CORE [--json | --prometheus] [--watch]",
	  "Show where a process's memory is, and what to do about it",
	  "Several processes get a row each, and a total that counts shared pages once.\n"
	  "No process is ever paused. A CORE has every figure but what was resident,\n"
	  "and may be compressed. The findings at the end say what matters, and what to try.\n\n" SELECTION_HELP
	  "  --json              print JSON\n"
	  "  --prometheus        print metrics, with pid and name labels unless for one PID\n"
	  "  --label NAME=VALUE  add a label to each metric\n"
	  "  --classes           add a row for each size of block in use\n"
	  "  --arenas            add a row for each arena\n"
	  "  --cpus              add a row for each CPU's cache\n"
	  "  --all               add all three\n"
	  "  --watch             repeat, with the time and the change, until the processes exit\n"
	  "  --interval SECONDS  the time between repeats (default 1)\n\n"
	  "Example: pcmalloc stats --cgroup /system.slice/nginx.service\n" },
	{ "trim", cmd_trim, "PID...", "Give a process's free memory back to the kernel",
	  WAIT_HELP "Example: pcmalloc trim --tree 1234\n" },
	{ "set", cmd_set, "PID... NAME:VALUE...", "Change a running process's options",
	  WAIT_HELP "Example: pcmalloc set --name postgres cache_budget:512K dirty_decay:1s\n" },
	{ "profile", cmd_profile, "PID...|DUMP...|CORE [--growth | --churn] [-o FILE]",
	  "Find out which code holds, leaks or churns a process's memory",
	  "Has the processes sample for a while. The profile has what was allocated meanwhile,\n"
	  "and how much of that is still in use. A process that is already sampling is read at\n"
	  "once. A DUMP is a .heap file, and a CORE has a profile if the process was sampling.\n"
	  "The profiles of several processes or files are merged.\n\n" SELECTION_HELP
	  "  --seconds N         how long to sample (default 10); Ctrl-C ends it early\n"
	  "  --growth            rank stacks by steady growth, over 60 s or several dumps\n"
	  "  --churn             rank stacks by what they allocate a second, freed or not\n"
	  "  --sort calls|bytes  what ranks the churn (default calls)\n"
	  "  --base DUMP         subtract DUMP\n"
	  "  --sysroot FOLDER    find the program and its libraries there, as in an unpacked image\n"
	  "  -o, --output FILE   write a flame graph (.svg), a dump (.heap), or else for pprof;\n"
	  "                      by default, print the largest stacks\n"
	  "  --folded            write folded stacks, as for a FILE that ends in .folded\n"
	  "  --text              write the largest stacks, as for a FILE that ends in .txt\n\n"
	  "Python's small objects show only with PYTHONMALLOC=malloc.\n"
	  "Example: pcmalloc profile --tree 1234 --growth --seconds 300\n" },
	{ "serve", cmd_serve, "[PID]... [--listen ADDRESS:PORT]",
	  "Serve metrics, heap profiles and a page about them over HTTP",
	  "Serves the chosen processes, or else all that run on pcmalloc, as they come and go.\n"
	  "They sample for as long as it runs. No request changes anything.\n\n"
	  "  /                    memory over time, the findings and a flame graph\n"
	  "  /metrics             for Prometheus\n"
	  "  /debug/pprof/heap    for pprof, Parca and Pyroscope, as is /debug/pprof/allocs\n\n" SELECTION_HELP
	  "  --listen ADDRESS:PORT\n"
	  "                      default 127.0.0.1:7262; 0.0.0.0:7262 is open to the network\n"
	  "  --allow-host HOST   also answer to this name; on loopback, only addresses and\n"
	  "                      localhost are answered otherwise\n"
	  "  --no-sampling       never write to a process; profile those that sample anyway\n\n"
	  "Example: pcmalloc serve --name postgres &\n"
	  "         go tool pprof -top http://localhost:7262/debug/pprof/heap\n" },
	{ "explain", cmd_explain, "LOG | CORE [ADDRESS...] | PID ADDRESS...",
	  "Explain the report of a memory bug, or an address",
	  "Finds the reports of guard:on and check:on in a LOG, which may be gzipped or - for\n"
	  "stdin, and adds functions and lines. With an ADDRESS, in hex, says which block of a\n"
	  "core file or a running process holds it, and whether that block is free. For a CORE,\n"
	  "the default is the address of its fault.\n\n"
	  "  --sysroot FOLDER  find the program and its libraries there, as in an unpacked image\n\n"
	  "Example: journalctl -u shop | pcmalloc explain -\n" },
	{ "config", cmd_config, "[FILE | --pid PID]", "Check and print the effective options",
	  "Reads FILE in place of " OPTIONS_FILE ", then " OPTIONS_VARIABLE ". A program's\n"
	  "own pcmalloc_conf is seen only with --pid.\n\n"
	  "  --pid PID  print the options of a running process\n\n"
	  "Example: PCMALLOC_CONF=junk:on pcmalloc config new.conf\n" },
	{ "doctor", cmd_doctor, "", "Check what this machine offers, and say what to do",
	  "Run it where the service runs: containers and seccomp filters change the answers.\n" },
};

const size_t command_count = ARRAY_SIZE(commands);

const struct command *command_named(const char *name)
{
	for (size_t i = 0; i < command_count; i++)
		if (!strcmp(commands[i].name, name))
			return &commands[i];
	return NULL;
}

static const struct command *find_command(const char *name)
{
	const struct command *command = command_named(name);

	if (!command)
		fail_usage("unknown command '%s'", name);
	return command;
}

static void print_overview(FILE *out)
{
	fputs("Usage: pcmalloc COMMAND [ARGUMENT]...\n\n", out);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(out, "  %-9s%s\n", commands[i].name, commands[i].summary);
	fputs("  help     Explain a command, or list the settings with 'help options'\n\n"
	      "Examples:\n"
	      "  pcmalloc run --stats -- git status\n"
	      "  pcmalloc stats --tree 1234 --watch\n"
	      "  pcmalloc set 1234 limit:2G\n\n"
	      "Exit codes: 0 done or waiting, 1 failed, 2 bad argument or setting, 3 no such process,\n"
	      "4 not permitted, 5 not on pcmalloc, 6 another version or corrupt statistics.\n"
	      "'run' gives the program's own, or 126 (cannot run) or 127 (not found).\n",
	      out);
}

static void print_command(const struct command *command)
{
	printf("Usage: pcmalloc %s %s\n\n%s.\n%s", command->name, command->arguments,
	       command->summary, command->details);
}

static void print_options(bool markdown)
{
	struct option_loader defaults;

	option_loader_init(&defaults);
	if (markdown)
		puts("| Option | Default | Values | Live | Meaning |\n| --- | --- | --- | --- | --- |");
	else
		puts("Write NAME:VALUE,... in " OPTIONS_VARIABLE " or " OPTIONS_FILE
		     ".\n'pcmalloc set' changes the live ones in a running process.\n");
	for (size_t i = 0; i < option_count; i++) {
		const struct option_info *info = &option_table[i];
		struct option_text initial = option_format(&defaults.values, info);
		struct option_text values = option_describe(info);

		if (markdown)
			printf("| `%s` | %s | %s | %s | %s |\n", info->name, initial.text,
			       values.text, info->live ? "yes" : "no", info->help);
		else
			printf("  %-18s%s.\n%20s%s; default %s%s\n", info->name, info->help, "",
			       values.text, initial.text, info->live ? "; live" : "");
	}
}

static bool is_help_flag(const char *argument)
{
	return !strcmp(argument, "--help") || !strcmp(argument, "-h");
}

/* What follows the flags of "run" and "compare" belongs to the program. */
static bool asks_for_help(const struct command *running, int argc, char **argv)
{
	for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++) {
		if (is_help_flag(argv[i]))
			return true;
		if ((running->run == cmd_run || running->run == cmd_compare) && argv[i][0] != '-')
			break;
	}
	return false;
}

static int dispatch(int argc, char **argv)
{
	if (!strcmp(argv[0], "--version") || !strcmp(argv[0], "version")) {
		puts("pcmalloc " PCMALLOC_VERSION);
	} else if (!strcmp(argv[0], "complete")) {
		complete(argc - 1, argv + 1);
	} else if (strcmp(argv[0], "help") != 0 && !is_help_flag(argv[0])) {
		const struct command *running = find_command(argv[0]);

		set_help_topic(running->name);
		if (!asks_for_help(running, argc, argv))
			return running->run(argc, argv);
		print_command(running);
	} else if (argc == 1) {
		print_overview(stdout);
	} else if (!strcmp(argv[1], "options")) {
		print_options(argc > 2 && !strcmp(argv[2], "--markdown"));
	} else {
		print_command(find_command(argv[1]));
	}
	return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
	int code;

	if (argc < 2) {
		print_overview(stderr);
		return EXIT_USAGE;
	}
	code = dispatch(argc - 1, argv + 1);
	if (fflush(stdout) || ferror(stdout))
		fail(EXIT_FAILURE, "cannot write the output: %s", strerror(errno));
	return code;
}
