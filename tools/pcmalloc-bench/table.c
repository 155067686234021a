// SPDX-License-Identifier: MIT
/* The results as text, on standard output. */
#include <string.h>

#include "bench.h"

static double spread(const struct row *row, size_t column, enum metric metric)
{
	return series_spread(&row->cells[column].metrics[metric]);
}

static double median_after_decay(const struct row *row, size_t column, enum metric metric)
{
	return idle_rss_is_shown() ? median(row, column, metric) : NAN;
}

static const struct figure {
	const char *heading;
	double (*statistic)(const struct row *row, size_t column, enum metric metric);
	double unit;
	enum metric metric;
	int decimals;
} figures[] = {
	{ "seconds", median, 1, SECONDS, 3 },
	{ "spread%", spread, 0.01, SECONDS, 0 },
	{ "ratio", ratio_to_baseline, 1, SECONDS, 2 },
	{ "Mcall/s", median, 1e6, CALLS_PER_SECOND, 2 },
	{ "p50 ns", median, 1, P50_NS, 0 },
	{ "p99 ns", median, 1, P99_NS, 0 },
	{ "p99.9 ns", median, 1, P999_NS, 0 },
	{ "peak MiB", median, MiB, PEAK_RSS, 1 },
	{ "idle MiB", median_after_decay, MiB, IDLE_RSS, 1 },
	{ "over MiB", median, MiB, OVERHEAD_BYTES, 1 },
	{ "meta%", median, 0.01, METADATA_SHARE, 2 },
	{ "refills", median, 1, REFILLS, 0 },
	{ "flushes", median, 1, FLUSHES, 0 },
	{ "restarts", median, 1, RESTARTS, 0 },
};

static void print_heading(void)
{
	const struct field *field = rows->field;

	printf("pcmalloc-bench %s: medians of %d interleaved runs at scale %g\n", PCMALLOC_VERSION,
	       settings.runs, settings.scale);
	for (size_t i = 0; i < field->count; i++) {
		const struct contender *contender = &field->contenders[i];

		if (contender->library)
			printf("  %-*s%s%s\n", NAME_WIDTH, contender->name, contender->library,
			       contender->meaning ? format(", with %s", contender->meaning) : "");
	}
	puts("spread: slowest run less fastest; ratio: time over the best peer's;\n"
	     "over: memory beyond the live bytes");
	if (settings.cutoff)
		printf("no spread: run once, as it took over %g times the fastest peer's time\n",
		       settings.cutoff);
	if (idle_rss_is_shown())
		printf("idle: RSS %g s after the last free\n", settings.idle_seconds);
	else if (settings.idle_seconds > 0)
		printf("idle RSS is not shown: allocators take up to %d s to give memory back\n",
		       DECAY_SECONDS);
}

static bool was_measured(const struct row *row, const struct figure *figure)
{
	for (size_t i = 0; i < row->field->count; i++)
		if (!isnan(figure->statistic(row, i, figure->metric)))
			return true;
	return false;
}

static void print_cell(const struct row *row, size_t column)
{
	for (const struct figure *f = figures; f < figures + ARRAY_SIZE(figures); f++) {
		double value = f->statistic(row, column, f->metric) / f->unit;
		int width = (int)strlen(f->heading);

		if (!isnan(value))
			printf(" %*.*f", width + 1, f->decimals, value);
		else if (was_measured(row, f))
			printf(" %*s", width + 1, "-");
	}
}

/* One line, with the kinds of lock that were taken at all. */
static void print_locks(const struct row *row, size_t column)
{
	bool begun = false;

	for (int kind = 0; kind < NR_LOCK_KINDS; kind++) {
		const char *name = metric_name(lock_metric(kind, LOCK_TAKEN));
		double taken = median(row, column, lock_metric(kind, LOCK_TAKEN));

		if (!(taken > 0))
			continue;
		if (!begun)
			printf("locks of %s, taken/collided/slept:",
			       row->field->contenders[column].name);
		begun = true;
		printf("  %.*s %.0f/%.0f/%.0f", (int)strcspn(name, "_"), name, taken,
		       median(row, column, lock_metric(kind, LOCK_COLLIDED)),
		       median(row, column, lock_metric(kind, LOCK_SLEPT)));
	}
	if (begun)
		putchar('\n');
}

static void print_row(const struct row *row)
{
	const char *verdict = row_verdict(row);

	printf("\n%s: %s", row_name(row), row->workload->summary);
	if (row->field->baseline)
		printf(" (ratio to %s)", row->field->baseline->name);
	if (verdict)
		printf("\n%s", verdict);
	printf("\n%*s", NAME_WIDTH, "");
	for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
		if (was_measured(row, &figures[i]))
			printf("  %s", figures[i].heading);
	putchar('\n');

	for (size_t i = 0; i < row->field->count; i++) {
		printf("%-*s", NAME_WIDTH, row->field->contenders[i].name);
		if (row->cells[i].error)
			printf("  failed: %s", row->cells[i].error);
		else
			print_cell(row, i);
		putchar('\n');
	}
	for (size_t i = 0; i < row->field->count; i++)
		print_locks(row, i);
}

void print_table(void)
{
	print_heading();
	for (const struct row *row = rows; row; row = row->next)
		print_row(row);
}
