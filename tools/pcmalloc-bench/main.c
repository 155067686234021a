// SPDX-License-Identifier: MIT
/* pcmalloc-bench's command line. */
#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../measure/output_file.h"
#include "bench.h"

static const struct settings full = { .runs = 5, .scale = 1, .idle_seconds = DEFAULT_IDLE_SECONDS };
static const struct settings quick = { .runs = 3, .scale = 0.02, .idle_seconds = 0 };

/* Negative until given. */
struct settings settings = { .runs = -1, .scale = -1, .idle_seconds = -1 };
static struct contender_request request = { .every_mode = true };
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
	       "  --option SETTINGS   one more row, of pcmalloc with SETTINGS; for a peer,\n"
	       "                      as in jemalloc:narenas:1 or glibc:MALLOC_ARENA_MAX=2\n"
	       "  --html FILE         also write a page with the verdict, tables and plots\n"
	       "  -o, --output DIR    for results.json and the plots (%s)\n"
	       "  -h, --help\n"
	       "  -V, --version\n\n"
	       "Workloads (* runs only when named; 'cpus' and 'filled' name all that begin so):\n",
	       quick.runs, quick.scale, quick.idle_seconds, full.runs, full.scale,
	       full.idle_seconds, output);
	list_workloads();
	printf("\nExamples:\n"
	       "  pcmalloc-bench --quick\n"
	       "  pcmalloc-bench cpus --html cpus.html\n"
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

static const char *without_spaces(const char *text)
{
	char *copy = format("%s", text), *end = copy;

	for (; *text; text++)
		if (*text != ' ')
			*end++ = *text;
	*end = '\0';
	return copy;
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
		{ "option", required_argument, NULL, 'O' },
		{ "html", required_argument, NULL, 'H' },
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
			request.only = optarg;
			break;
		case 'O':
			*append(request.options, request.nr_options) = optarg;
			break;
		case 'H':
			settings.html = optarg;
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

static void parse_operands(int count, char **operands)
{
	for (int i = 0; i < count; i++) {
		if (strchr(operands[i], '/') || strstr(operands[i], ".so"))
			*append(request.libraries, request.nr_libraries) = operands[i];
		else
			add_rows(without_spaces(operands[i]));
	}
	if (!rows)
		add_default_rows();
}

static const char *results_path(void)
{
	return format("%s/results.json", output);
}

/* Returns false if anything could not be written. The files come first, since they last. */
static bool save_and_print(const struct session *session)
{
	bool saved = output_file_write(results_path(), write_json, session);

	if (settings.html)
		saved &= output_file_write(settings.html, write_page, session);
	saved &= write_plots(output);
	report_results(&(struct report){ stdout, false }, session->busy_share);
	if (saved)
		printf("\nresults.json and the plots are in %s\n", output);
	if (fflush(stdout) || ferror(stdout)) {
		if (errno != EPIPE)
			warn("cannot write the output");
		return false;
	}
	return saved;
}

int main(int argc, char **argv)
{
	/* getopt_long() reorders the arguments. */
	char *typed[argc];
	struct session session = { .arguments = memcpy(typed, argv + 1, sizeof(typed)) };
	int failures = 0;

	parse_options(argc, argv);
	parse_operands(argc - optind, argv + optind);
	jobs_init();
	find_contenders(request);
	if (mkdir(output, 0777) && errno != EEXIST)
		err(1, "%s", output);
	output_file_check(results_path());
	if (settings.html)
		output_file_check(settings.html);

	busy_watch_start();
	measure_rows();
	session.busy_share = busy_watch_stop();
	if (!rows)
		errx(1, "interrupted before any row had a run of each allocator");
	for (const struct row *row = rows; row; row = row->next)
		failures += comparison_failures(&row->comparison);
	if (!save_and_print(&session))
		return 1;
	if (failures)
		errx(1, "%d measurements failed", failures);
	return 0;
}
