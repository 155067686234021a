// SPDX-License-Identifier: GPL-2.0
/* What the allocator reports through the module, and without it. */
#include <libgen.h>
#include <pcmalloc.h>

#include "../module/device.h"

#define KEEP_LAZY "dirty_ratio:10000,dirty_decay:20ms,lazy_decay:3600s,huge_pages:off"
#define BLOCK (256 * KiB)
#define BLOCKS 128
/* Pages that wait in per-CPU batches cannot be reclaimed yet. */
#define SLACK MiB

static struct pcmalloc_stats stats(void)
{
	struct pcmalloc_stats result;

	pcmalloc_stats_get(&result, sizeof(result));
	return result;
}

static void print_summary(void)
{
	struct pcmalloc_slot_info info;

	pcmalloc_slot_self(&info);
	usleep(10000);
	pcmalloc_stats_print(NULL, NULL, 0);
}

static void check_summary(const char *text, bool expected)
{
	struct outcome outcome;

	capture(print_summary, &outcome);
	check(!!strstr(outcome.output, text) == expected, "\"%s\" %s: %s", text,
	      expected ? "is missing" : "is present", outcome.output);
}

static void check_split(u64 source)
{
	const size_t freed = BLOCKS / 2 * BLOCK;
	struct pcmalloc_stats before, after;
	char *blocks[BLOCKS];

	/* A second thread brings the helper, which alone purges lazily. */
	keep_a_thread();
	for (int i = 0; i < BLOCKS; i++)
		blocks[i] = memset(valloc(BLOCK), 1, BLOCK);
	for (int i = 0; i < BLOCKS; i += 2)
		free(blocks[i]);
	await(stats().lazy_held >= freed - SLACK && !stats().dirty);
	before = stats();
	check_eq(before.lazy_source, source);
	check_eq(before.lazy_held + before.lazy_reclaimed, before.lazy);

	for (int i = 0; i < BLOCKS; i += 4)
		check(!madvise(blocks[i], BLOCK, MADV_PAGEOUT), "madvise: %m");
	after = stats();
	check(after.lazy_reclaimed - before.lazy_reclaimed + SLACK > freed / 2 &&
		      after.lazy_held + SLACK > freed / 2,
	      "%zu held, %zu reclaimed", after.lazy_held, after.lazy_reclaimed);
	check(labs((long)(after.lazy_held - rollup("LazyFree:"))) < (long)SLACK,
	      "%zu held, but smaps says %zu", after.lazy_held, rollup("LazyFree:"));
}

TEST(split_by_pagemap, .conf = "kernel:off," KEEP_LAZY)
{
	check_split(3);
	check_summary("source: pagemap", true);
	check_summary("switches", false);
}

TEST(split_by_module, .conf = "kernel:auto," KEEP_LAZY)
{
	close(open_device());
	check_split(2);
	check_summary("source: module", true);
	check_summary("attached threads: 1, switches: ", true);
}

TEST(split_when_the_module_is_refused, .conf = "kernel:auto," KEEP_LAZY)
{
	close(open_device());
	refuse_call(SYS_ioctl, EPERM);
	check_split(3);
}

/* What "pcmalloc stats" says of this process. */
static size_t resident_by_command(void)
{
	char directory[PATH_MAX] = "", *command, text[4096] = "";
	const char *figure;
	FILE *output;

	check(readlink("/proc/self/exe", directory, sizeof(directory) - 1) > 0, "readlink: %m");
	check(asprintf(&command, "'%s/../product/pcmalloc' stats %d --json", dirname(directory),
		       getpid()) > 0,
	      "asprintf: %m");
	output = popen(command, "r"); /* NOLINT(cert-env33-c) */
	check(output && fread(text, 1, sizeof(text) - 1, output), "%s printed nothing", command);
	check_eq(pclose(output), 0);
	free(command);
	figure = strstr(text, "\"resident\":");
	check(figure, "%s", text);
	return strtoul(strchr(figure, ':') + 1, NULL, 10);
}

static void check_swapped(u64 source)
{
	const size_t size = 16 * MiB;
	char *block = memset(aligned_alloc(PAGE, size), 1, size);
	size_t own, remote, swapped;

	if (!getenv("PCMALLOC_GUEST") || !proc_number("/proc/meminfo", "SwapTotal:"))
		skip("runs only in a guest of scripts/vm --swap");
	/* In this order, since starting the command allocates. */
	remote = resident_by_command();
	own = stats().resident;
	check(!madvise(block, size, MADV_PAGEOUT), "madvise: %m");
	swapped = rollup("Swap:");
	check(swapped > size / 2, "only %zu bytes went to swap", swapped);

	check_eq(stats().lazy_source, source);
	check(labs((long)(own - swapped - stats().resident)) < (long)SLACK,
	      "%zu were resident and %zu swapped, yet %zu are", own, swapped, stats().resident);
	check(labs((long)(remote - swapped - resident_by_command())) < (long)SLACK,
	      "the command counts swapped pages");
	check(filled_with(block, 1, size), "the block changed");
	check(stats().resident + SLACK > own, "pages that came back are not counted");
}

TEST(swapped_pages_are_not_resident_by_pagemap, .conf = "kernel:off")
{
	check_swapped(3);
}

TEST(swapped_pages_are_not_resident_by_module, .conf = "kernel:auto")
{
	close(open_device());
	check_swapped(2);
}

TEST(kernel_on_attaches_the_main_thread, .conf = "kernel:on")
{
	close(open_device());
	usleep(10000);
	check_eq(stats().attached, 1);
	check(stats().switches, "no switch was counted");
}

TEST(summary_names_a_source)
{
	check_summary("(source: ", true);
}

static void start_with_kernel_on(void)
{
	setenv("PCMALLOC_CONF", "kernel:on,stats_print:on", 1);
	execl("/proc/self/exe", "statistics", "--direct", "summary_names_a_source", NULL);
}

TEST(auto_attaches_nobody, .conf = "kernel:auto")
{
	churn(1000);
	check_eq(stats().attached, 0);
}

TEST(kernel_on_warns_once_without_the_module)
{
	struct outcome outcome;
	const char *warning;

	if (!access(PCMALLOC_DEVICE, F_OK))
		refuse_call(SYS_faccessat, ENOENT);
	capture(start_with_kernel_on, &outcome);
	check_eq(outcome.status, 0);
	warning = strstr(outcome.output, "cannot open " PCMALLOC_DEVICE);
	check(warning && !strstr(warning + 1, "cannot open"), "%s", outcome.output);
}
