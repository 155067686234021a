// SPDX-License-Identifier: MIT
/*
 * pcmalloc-bench-worker WORKLOAD POINT SCALE [linger]
 *
 * Runs one workload once, on the allocator in LD_PRELOAD, and prints what it measured.
 * pcmalloc-bench has checked the arguments.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "worker.h"

/* An allocator that hangs fails its run. */
#define TIME_LIMIT_SECONDS 600

static double scale, peak_pss;
static long started_ns, stopped_ns;

long scaled(long amount)
{
	return (long)((double)amount * scale + 0.5) ?: 1;
}

void clock_start(void)
{
	started_ns = now_ns();
}

void clock_stop(void)
{
	stopped_ns = stopped_ns ?: now_ns();
}

void *map_table(size_t size)
{
	void *table = mmap(NULL, size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (table == MAP_FAILED)
		err(1, "mmap");
	madvise(table, size, MADV_NOHUGEPAGE);
	return table;
}

void *map_shared(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	return memory;
}

void set_peak_pss(double bytes)
{
	peak_pss = bytes;
}

static workload_fn *find_workload(const char *name)
{
	static const struct {
		const char *name;
		workload_fn *run;
	} workloads[] = {
		{ "hot", run_hot },
		{ "batch", run_batch },
		{ "busy", run_busy },
		{ "requests", run_requests },
		{ "pipeline", run_pipeline },
		{ "churn", run_churn },
		{ "buffers", run_buffers },
		{ "realloc", run_realloc },
		{ "fragmentation", run_fragmentation },
		{ "workers", run_workers },
		{ "sparse", run_sparse },
		{ "tree", run_tree },
		{ "big-buffer", run_big_buffer },
		{ "filled-1x8", run_filled_1x8 },
		{ "filled-1x20", run_filled_1x20 },
		{ "filled-16x8", run_filled_16x8 },
		{ "filled-16x20", run_filled_16x20 },
		{ "threads", run_threads },
		{ "sizes", run_sizes },
		{ "thread-memory", run_thread_memory },
		{ "heap", run_heap },
		{ "cpus-private", run_cpus_private },
		{ "cpus-handoff", run_cpus_handoff },
		{ "startup", run_startup },
	};

	for (size_t i = 0; i < ARRAY_SIZE(workloads); i++)
		if (!strcmp(name, workloads[i].name))
			return workloads[i].run;
	errx(2, "no workload is named %s", name);
}

static void print_statistic(enum metric metric, const char *name)
{
	double value;

	if (target_statistic(name, &value))
		print_metric(metric, value);
}

static void print_counters(void)
{
	print_statistic(REFILLS, "cache.refills");
	print_statistic(FLUSHES, "cache.flushes");
	print_statistic(RESTARTS, "cache.restarts");
	for (int metric = FIRST_LOCK_METRIC; metric < NR_METRICS; metric++)
		print_statistic(metric, metric_name(metric));
}

static void measure(workload_fn *run, long point)
{
	struct client client;
	double seconds;

	client_start(&client, 0);
	clock_start();
	run(&client, point);
	clock_stop();
	client_finish(&client);

	seconds = (double)(stopped_ns - started_ns) / 1e9;
	print_metric(PEAK_RSS, peak_pss ?: proc_bytes("/proc/self/status", "VmHWM"));
	print_metric(SECONDS, seconds);
	print_calls(seconds);
	/* pcmalloc's counters are per process, so a workload that forks reports none. */
	if (!peak_pss)
		print_counters();
}

/* Some allocators take gigabytes here. If memory runs out, this process should be the one to go. */
static void volunteer_for_oom_kill(void)
{
	int fd = open("/proc/self/oom_score_adj", O_WRONLY);

	if (fd < 0 || write(fd, "1000", 4) < 0)
		warn("oom_score_adj");
	close(fd);
}

/* Stays idle, with everything freed, until pcmalloc-bench has read the RSS and kills us. */
static void __noreturn linger(void)
{
	team_release_stacks();
	alarm(0);
	puts("idle");
	fflush(stdout);
	for (;;)
		pause();
}

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], TRIVIAL_PROGRAM)) {
		void *volatile block = malloc(64);

		free(block);
		return 0;
	}
	if (argc < 4)
		errx(2, "usage: pcmalloc-bench-worker WORKLOAD POINT SCALE [linger]");
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	volunteer_for_oom_kill();
	alarm(TIME_LIMIT_SECONDS);
	scale = strtod(argv[3], NULL);
	target_bind(getenv("LD_PRELOAD"));
	if (strcmp(argv[1], "probe") != 0)
		measure(find_workload(argv[1]), strtol(argv[2], NULL, 10));
	if (argc > 4)
		linger();
	children_end();
	return 0;
}
