// SPDX-License-Identifier: MIT
/* Writes plots.gp, a gnuplot script with the data in it, and runs it. A picture has two panels. */
#include <errno.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench.h"

#define SCRIPT "plots.gp"

static const struct {
	const char *title;
	double unit;
} axes[NR_METRICS] = {
	[SECONDS] = { "Seconds (lower is better)", 1 },
	[CALLS_PER_SECOND] = { "Million calls a second (higher is better)", 1e6 },
	[P99_NS] = { "99th percentile of a call, ns (lower is better)", 1 },
	[P999_NS] = { "99.9th percentile of a call, ns (lower is better)", 1 },
	[PEAK_RSS] = { "Peak RSS, MiB (lower is better)", MiB },
	[IDLE_RSS] = { "Idle RSS, MiB (lower is better)", MiB },
	[OVERHEAD_BYTES] = { "Memory beyond the live bytes, MiB (lower is better)", MiB },
};

/* Blues for pcmalloc, and for its peers colours that the colour-blind can tell apart. */
static const char *colour(const struct field *field, size_t column)
{
	static const char *const blues[] = { "#08306b", "#2b7bba", "#9ecae1", "#6a51a3" };
	static const char *const others[] = { "#999999", "#e69f00", "#009e73", "#cc79a7",
					      "#d55e00", "#f0e442", "#000000" };
	bool ours = field->contenders[column].ours;
	size_t earlier = 0;

	for (size_t i = 0; i < column; i++)
		earlier += field->contenders[i].ours == ours;
	return ours ? blues[earlier % ARRAY_SIZE(blues)] : others[earlier % ARRAY_SIZE(others)];
}

/* The rows that share a panel with @first: its sweep, or else every pattern. */
static bool shares_panel(const struct row *row, const struct row *first)
{
	if (first->workload->kind == PATTERN)
		return row->workload->kind == PATTERN;
	return row->workload == first->workload;
}

static const char *tick_label(const struct row *row)
{
	long point = row->point;

	if (!point)
		return row->workload->name;
	if (strcmp(row->workload->unit, "bytes") != 0 || point % KiB)
		return format("%ld", point);
	return point % MiB ? format("%ldK", point / KiB) : format("%ldM", point / MiB);
}

/* Each contender has three columns: its median, least and greatest. False if all are empty. */
static bool put_data(FILE *out, const struct row *first, enum metric metric, bool as_ratio)
{
	bool drawable = false;

	fputs("$data << END\n", out);
	for (const struct row *row = first; row; row = row->next) {
		if (!shares_panel(row, first))
			continue;
		fprintf(out, "%s %ld", tick_label(row), row->point);
		for (size_t i = 0; i < row->field->count; i++) {
			struct summary runs = summarize(row, i, metric);
			double unit = as_ratio ? runs.median / ratio_to_baseline(row, i, metric) :
						 axes[metric].unit;

			if (isnan(runs.median / unit))
				fputs(" NaN NaN NaN", out);
			else
				fprintf(out, " %.4g %.4g %.4g", runs.median / unit, runs.min / unit,
					runs.max / unit);
			drawable |= runs.median / unit > 0;
		}
		fputc('\n', out);
	}
	fputs("END\n", out);
	return drawable;
}

/* With a @ratio_title, values are drawn as ratios to the best peer's. */
static void put_panel(FILE *out, const struct row *first, enum metric metric,
		      const char *ratio_title)
{
	const struct field *field = first->field;
	bool sweep = first->workload->kind == SWEEP;

	if (!put_data(out, first, metric, ratio_title))
		return;
	fprintf(out, "set title '%s; whiskers span the runs'\n", ratio_title ?: axes[metric].title);
	if (sweep)
		fprintf(out,
			"set logscale x 2; set xrange [%ld / 1.2:%ld * 1.2]; set xlabel '%s'\n"
			"set xtics norotate center\n",
			first->point, last_row_of_workload(first)->point, first->workload->unit);
	else /* The workloads' names would overlap if they lay flat. */
		fputs("unset logscale x; set xrange [-0.6:|$data| - 0.4]; unset xlabel\n"
		      "set xtics rotate by 25 right\n",
		      out);
	if (ratio_title)
		fputs("unset logscale y; set yrange [0:3]; set ytics 0.5\n", out);
	else if (metric == SECONDS || metric == CALLS_PER_SECOND)
		fputs("unset logscale y; set yrange [0:*]; set ytics autofreq\n", out);
	else
		fputs("set yrange [*:*]; set logscale y; set ytics autofreq\n", out);

	for (size_t i = 0; i < field->count; i++) {
		const struct contender *contender = &field->contenders[i];
		size_t at = 3 + 3 * i;

		fputs(i ? ", \\\n     $data using " : "plot $data using ", out);
		fprintf(out, "%s%zu:%zu:%zu:xtic(1) with %s lc rgb '%s' title '%s%s'",
			sweep ? "2:" : "", at, at + 1, at + 2,
			sweep ? "yerrorlines lw 2 pt 7 ps 0.7" : "histograms", colour(field, i),
			contender->name,
			contender->meaning ? format(" (%s)", contender->meaning) : "");
	}
	fputs("\nunset key\n", out);
}

static void begin_picture(FILE *out, const char *name)
{
	fprintf(out,
		"\nunset multiplot\nset output '%s.png'\n"
		"set multiplot layout 2,1 margins 0.07,0.98,0.19,0.94 spacing 0.16\n"
		"set key at screen 0.5,0.01 center bottom horizontal samplen 1 reverse Left\n",
		name);
}

static void put_pictures(FILE *out)
{
	const struct row *pattern = NULL;

	for (const struct row *row = rows; row; row = last_row_of_workload(row)->next) {
		const struct workload *workload = row->workload;

		if (workload->kind == PATTERN && !pattern)
			pattern = row;
		if (workload->kind != SWEEP || row == last_row_of_workload(row))
			continue;
		begin_picture(out, workload->name);
		put_panel(out, row, workload->plotted[0], NULL);
		put_panel(out, row, workload->plotted[1], NULL);
	}
	if (!pattern)
		return;
	if (!isnan(ratio_to_baseline(pattern, 0, SECONDS))) {
		begin_picture(out, "summary");
		put_panel(out, pattern, SECONDS,
			  "Time over the best peer (lower is better; cut at 3)");
		put_panel(out, pattern, PEAK_RSS, "Peak RSS over the best peer (cut at 3)");
	}
	begin_picture(out, "latency");
	put_panel(out, pattern, P99_NS, NULL);
	put_panel(out, pattern, P999_NS, NULL);
	begin_picture(out, "memory");
	put_panel(out, pattern, PEAK_RSS, NULL);
	if (idle_rss_is_shown())
		put_panel(out, pattern, IDLE_RSS, NULL);
}

/* Returns false if gnuplot failed. Its absence is no failure: the script can be run elsewhere. */
bool write_plots(void)
{
	char *argv[] = { "gnuplot", "--default-settings", SCRIPT, NULL };
	FILE *out = fopen(SCRIPT, "w");
	int error, status;
	pid_t pid;

	if (!out)
		err(1, SCRIPT);
	fputs("set terminal pngcairo size 900,640 font 'sans,10' noenhanced\n"
	      "set style fill solid border lc rgb '#444444'\n"
	      "set style histogram errorbars gap 2 lw 1\nset errorbars 0.5\n"
	      "set border 3\nset tics nomirror\nset grid ytics lt 1 lc rgb '#dddddd'\n",
	      out);
	put_pictures(out);
	fputs("unset multiplot\n", out);
	if (fclose(out))
		err(1, SCRIPT);

	error = posix_spawnp(&pid, argv[0], NULL, NULL, argv, environ);
	if (error == ENOENT) {
		warnx("no plots: install gnuplot and run it on " SCRIPT);
		return true;
	}
	if (error || waitpid(pid, &status, 0) != pid || status) {
		warnx("gnuplot failed on " SCRIPT);
		return false;
	}
	return true;
}
