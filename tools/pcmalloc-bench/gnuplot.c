// SPDX-License-Identifier: MIT
/* Writes plots.gp, a gnuplot script with the data in it, and runs it. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "../measure/output_file.h"
#include "../measure/svg_plot.h"
#include "bench.h"

#define SCRIPT "plots.gp"

/* Between single quotes gnuplot expands nothing, and a quote is written twice. */
static void put_quoted(FILE *out, const char *text)
{
	fputc('\'', out);
	for (; *text; text++)
		fprintf(out, *text == '\'' ? "''" : "%c", *text);
	fputc('\'', out);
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
	if (!strcmp(row->workload->unit, "bytes"))
		return format("%s", format_size_word(point).text);
	return format("%ld", point);
}

/* Values within this ratio of each other may be equal once they are rounded for the script. */
#define FLAT_RATIO 1.01

struct range {
	double least, most; /* NAN if there are no values */
};

/* Each contender has three columns: its median, least and greatest. Returns the range of them all. */
static struct range put_data(FILE *out, const struct row *first, enum metric metric, bool as_ratio)
{
	struct range range = { NAN, NAN };

	fputs("$data << END\n", out);
	for (const struct row *row = first; row; row = row->next) {
		if (!shares_panel(row, first))
			continue;
		fprintf(out, "%s %ld", tick_label(row), row->point);
		for (int i = 0; i < row->comparison.contenders->count; i++) {
			const struct comparison *comparison = &row->comparison;
			struct summary runs = comparison_summary(comparison, i, metric);
			double unit = as_ratio ?
					      median(row, comparison_baseline(comparison, metric),
						     metric) :
					      plot_axes[metric].unit;

			if (isnan(runs.median / unit))
				fputs(" NaN NaN NaN", out);
			else
				fprintf(out, " %.4g %.4g %.4g", runs.median / unit, runs.min / unit,
					runs.max / unit);
			range.least = fmin(range.least, runs.min / unit);
			range.most = fmax(range.most, runs.max / unit);
		}
		fputc('\n', out);
	}
	fputs("END\n", out);
	return range;
}

/* With a @ratio_title, values are drawn as ratios to the best peer's. */
static void put_panel(FILE *out, const struct row *first, enum metric metric,
		      const char *ratio_title)
{
	const struct contenders *contenders = first->comparison.contenders;
	bool sweep = is_sweep(first->workload);
	bool logarithmic = !ratio_title && has_logarithmic_axis(first->workload, metric);
	struct range range = put_data(out, first, metric, ratio_title);
	double top = range.most;

	if (isnan(top) || (logarithmic && top <= 0))
		return;
	fprintf(out, "set title '%s; whiskers span the runs'\n",
		ratio_title ?: plot_axes[metric].title);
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
	else if (logarithmic) /* gnuplot warns of an empty range if all values are equal. */
		fprintf(out, "set yrange [%s]; set logscale y; set ytics autofreq\n",
			top > range.least * FLAT_RATIO ? "*:*" : format("%g:%g", top / 2, top * 2));
	else /* gnuplot finds no range for a panel of zeroes. */
		fprintf(out, "unset logscale y; set yrange [0:%c]; set ytics autofreq\n",
			top > 0 ? '*' : '1');

	for (int i = 0; i < contenders->count; i++) {
		const struct contender *contender = &contenders->list[i];
		int at = 3 + 3 * i;

		fputs(i ? ", \\\n     $data using " : "plot $data using ", out);
		fprintf(out, "%s%d:%d:%d:xtic(1) with %s lc rgb '%s' title ", sweep ? "2:" : "", at,
			at + 1, at + 2, sweep ? "yerrorlines lw 2 pt 7 ps 0.7" : "histograms",
			contender_colour(contenders, i));
		put_quoted(out, contender->meaning ?
					format("%s (%s)", contender->name, contender->meaning) :
					contender->name);
	}
	if (!isnan(ideal_value(first, first, metric)))
		fprintf(out,
			", \\\n     $data using 2:(%g%s) with lines dt 2 lc rgb '#444444' title 'ideal'",
			ideal_value(first, first, metric) / plot_axes[metric].unit,
			metric == CALLS_PER_SECOND ? format(" * $2 / %ld", first->point) : "");
	fputs("\nunset key\n", out);
}

/* A picture has @columns of two panels each. */
static void begin_picture(FILE *out, const char *name, int columns)
{
	fprintf(out,
		"\nunset multiplot\n"
		"set terminal pngcairo size %d,640 font 'sans,10' noenhanced\n"
		"set output '%s.png'\n"
		"set multiplot layout 2,%d margins 0.07,0.98,0.19,0.94 spacing 0.07,0.16\n"
		"set key at screen 0.5,0.01 center bottom horizontal samplen 1 reverse Left\n",
		450 + 450 * columns, name, columns);
}

static void put_pictures(FILE *out)
{
	const struct row *pattern = NULL;

	for (const struct row *row = rows; row; row = last_row_of_workload(row)->next) {
		const struct workload *workload = row->workload;

		if (workload->kind == PATTERN && !pattern)
			pattern = row;
		if (!is_sweep(workload) || row == last_row_of_workload(row))
			continue;
		begin_picture(out, workload->name, plots_of(workload) / 2);
		for (int i = 0; i < plots_of(workload); i++)
			put_panel(out, row, workload->plotted[i], NULL);
	}
	if (!pattern)
		return;
	if (comparison_baseline(&pattern->comparison, SECONDS) >= 0) {
		begin_picture(out, "summary", 1);
		put_panel(out, pattern, SECONDS,
			  "Time over the best peer (lower is better; cut at 3)");
		put_panel(out, pattern, PEAK_RSS, "Peak RSS over the best peer (cut at 3)");
	}
	begin_picture(out, "latency", 1);
	put_panel(out, pattern, P99_NS, NULL);
	put_panel(out, pattern, P999_NS, NULL);
	begin_picture(out, "memory", 1);
	put_panel(out, pattern, PEAK_RSS, NULL);
	if (idle_rss_is_shown())
		put_panel(out, pattern, IDLE_RSS, NULL);
}

static void write_script(FILE *out, const void *context __maybe_unused)
{
	fputs("set style fill solid border lc rgb '#444444'\n"
	      "set style histogram errorbars gap 2 lw 1\nset errorbars 0.5\n"
	      "set border 3\nset tics nomirror\nset grid ytics lt 1 lc rgb '#dddddd'\n",
	      out);
	put_pictures(out);
	fputs("unset multiplot\n", out);
}

/* The absence of gnuplot is no failure: the script can be run elsewhere. */
bool write_plots(const char *directory)
{
	char *argv[] = { "gnuplot", "--default-settings", SCRIPT, NULL };
	struct job *job;
	bool drawn;

	if (!output_file_write(format("%s/" SCRIPT, directory), write_script, NULL))
		return false;
	if (chdir(directory))
		err(1, "%s", directory);
	job = job_start((struct job_spec){ .argv = argv, .input = NO_INPUT });
	job_finish(job);
	drawn = !job->status || job->exec_error == ENOENT;
	fputs(job->output, stderr);
	if (job->exec_error == ENOENT)
		warnx("no plots: install gnuplot and run it on " SCRIPT);
	else if (!drawn)
		warnx("gnuplot, on " SCRIPT ", %s", job_ending(job));
	job_free(job);
	return drawn;
}
