// SPDX-License-Identifier: MIT
/* pcmalloc-bench's command line. */
#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "bench.h"

static const struct settings full = { .runs = 5, .scale = 1, .idle_seconds = DEFAULT_IDLE_SECONDS };
static const struct settings quick = { .runs = 3, .scale = 0.02, .idle_seconds = 0 };

/* Negative until given. */
struct settings settings = { .runs = -1, .scale = -1, .idle_seconds = -1 };
static const char *output = "pcmalloc-bench.out";

static void __noreturn help(void)
{
	printf("Usage: pcmalloc-bench [OPTION]... [WORKLOAD[:POINT,...]]... [LIBRARY]...\n"
	       "Compares pcmalloc's three modes with glibc, the other allocators that are\n"
	       "installed, and each LIBRARY (an argument that contains '/' or '.so').\n\n"
	       "  -q, --quick         under a minute: shorter sweeps, -r %d -s %g -i %g\n"
	       "  -r, --runs N        timed runs of each allocator (%d)\n"
	       "  -s, --scale X       multiply the amount of work by X (%g)\n"
	       "  -i, --idle SECONDS  wait before reading the idle RSS; 0 skips it (%g)\n"
	       "  -c, --cutoff X      run a peer only once in a row of the table where it\n"
	       "                      takes over X times as long as the fastest peer\n"
	       "  -a, --only A,B      these allocators alone, and each LIBRARY\n"
	       "  -o, --output DIR    for results.json and the plots (%s)\n"
	       "  -h, --help\n"
	       "  -V, --version\n\n"
	       "Workloads (* runs only when named):\n",
	       quick.runs, quick.scale, quick.idle_seconds, full.runs, full.scale,
	       full.idle_seconds, output);
	list_workloads();
	printf("\nExamples:\n"
	       "  pcmalloc-bench --quick\n"
	       "  pcmalloc-bench requests threads:8,512 ./libother.so\n"
	       "  pcmalloc-bench --only pcmalloc-cid,glibc heap\n");
	exit(0);
}

static double number(const char *option, double least, double most)
{
	char *end;
	double value = strtod(optarg, &end);

	if (end == optarg || *end || !(value >= least && value <= most))
		errx(EXIT_USAGE, "--%s takes a number from %g to %g, not '%s'", option, least, most,
		     optarg);
	return value;
}

static int whole_number(const char *option, int most)
{
	double value = number(option, 1, most);

	if (value != floor(value))
		errx(EXIT_USAGE, "--%s takes a whole number, not '%s'", option, optarg);
	return (int)value;
}

static const char *without_spaces(char *text)
{
	char *end = text;

	for (const char *c = text; *c; c++)
		if (*c != ' ')
			*end++ = *c;
	*end = '\0';
	return text;
}

static void parse_options(int argc, char **argv)
{
	static const struct option options[] = {
		{ "quick", no_argument, NULL, 'q' },
		{ "runs", required_argument, NULL, 'r' },
		{ "scale", required_argument, NULL, 's' },
		{ "idle", required_argument, NULL, 'i' },
		{ "cutoff", required_argument, NULL, 'c' },
		{ "only", required_argument, NULL, 'a' },
		{ "output", required_argument, NULL, 'o' },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'V' },
		{ 0 },
	};
	const struct settings *defaults;
	int option;

	while ((option = getopt_long(argc, argv, "qr:s:i:c:a:o:hV", options, NULL)) >= 0) {
		switch (option) {
		case 'q':
			settings.quick = true;
			break;
		case 'r':
			settings.runs = whole_number("runs", MAX_RUNS);
			break;
		case 's':
			settings.scale = number("scale", 0.001, 100);
			break;
		case 'i':
			settings.idle_seconds = number("idle", 0, 600);
			break;
		case 'c':
			settings.cutoff = number("cutoff", 1, 1000);
			break;
		case 'a':
			settings.only = optarg;
			break;
		case 'o':
			output = optarg;
			break;
		case 'h':
			help();
		case 'V':
			puts("pcmalloc-bench " PCMALLOC_VERSION);
			exit(0);
		default:
			errx(EXIT_USAGE, "see --help");
		}
	}
	defaults = settings.quick ? &quick : &full;
	if (settings.runs < 0)
		settings.runs = defaults->runs;
	if (settings.scale < 0)
		settings.scale = defaults->scale;
	if (settings.idle_seconds < 0)
		settings.idle_seconds = defaults->idle_seconds;
}

int main(int argc, char **argv)
{
	char *libraries[argc];
	size_t nr_libraries = 0, failures;
	double busy_share;

	parse_options(argc, argv);
	for (int i = optind; i < argc; i++) {
		if (strchr(argv[i], '/') || strstr(argv[i], ".so"))
			libraries[nr_libraries++] = argv[i];
		else
			add_rows(without_spaces(argv[i]));
	}
	if (!rows)
		add_default_rows();
	find_contenders(libraries, nr_libraries);
	/* Better to fail now than after the measurements. */
	if ((mkdir(output, 0777) && errno != EEXIST) || access(format("%s/.", output), W_OK))
		err(1, "%s", output);

	busy_watch_start();
	failures = measure_rows();
	busy_share = busy_watch_stop();
	print_verdict(busy_share);
	print_table();
	print_conclusions();
	printf("\nresults.json and the plots are in %s\n", output);
	fflush(stdout);

	if (chdir(output))
		err(1, "%s", output);
	write_json(busy_share);
	if (!write_plots())
		return 1;
	if (failures)
		errx(1, "%zu measurements failed", failures);
	return 0;
}
