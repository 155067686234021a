// SPDX-License-Identifier: MIT
/* When the process writes a dump. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/lock.h"
#include "base/os.h"
#include "profile/dump.h"
#include "profile/dump_file.h"
#include "profile/sampler.h"
#include "profile/samples.h"

#define PEAK_GROWTH_PERCENT 10
/* A process may stay near its limit for days, and a dump of many stacks takes milliseconds. */
#define LIMIT_DUMP_PERIOD_MS 5000
#define LEAK_STACKS 5
#define LEAK_FRAMES 8

enum due {
	DUE_NUMBERED = 1,
	DUE_PEAK = 2,
	DUE_LIMIT = 4,
};

/* A thread that finds another one writing leaves its dump here, for the next sample or tick. */
static u32 due;

/* Guards the option profile_prefix, last_path, and the buffers from which a dump is written. */
static struct lock dump_lock;
static char last_path[DUMP_PATH_SIZE];

/* The first failure goes to @report. */
static int write_tagged(const char *tag, __printf(1, 2) void (*report)(const char *format, ...))
{
	static bool reported;
	int error = dump_file_publish(tag, last_path);

	if (error && !reported) {
		reported = true;
		report("cannot write the heap profile %s: %s", last_path, strerrordesc_np(error));
	}
	return error;
}

static int write_numbered(void)
{
	static unsigned int sequence;
	char tag[16];

	snprintf(tag, sizeof(tag), "%04u", ++sequence);
	return write_tagged(tag, report_warning);
}

int profile_dump(const char *path, bool replace)
{
	int error;

	lock(&dump_lock, RANK_DUMP);
	error = path ? dump_file_write(path, replace ? O_TRUNC : O_EXCL) : write_numbered();
	unlock(&dump_lock, RANK_DUMP);
	return error;
}

void profile_set_prefix(const struct option_setting *setting)
{
	lock(&dump_lock, RANK_DUMP);
	option_store(&options, setting);
	unlock(&dump_lock, RANK_DUMP);
}

int profile_try_prefix(const char *prefix)
{
	int error;

	lock(&dump_lock, RANK_DUMP);
	error = dump_file_try(prefix ?: options.profile_prefix);
	unlock(&dump_lock, RANK_DUMP);
	return error;
}

/* Of the threads that saw @seen in @word, picks the one that acts. */
static bool claim(u64 *word, u64 seen, u64 value)
{
	return __atomic_compare_exchange_n(word, &seen, value, false, __ATOMIC_RELAXED,
					   __ATOMIC_RELAXED);
}

static bool interval_passed(void)
{
	static u64 started_at;
	u64 start = READ_ONCE(started_at), now = os_now_ms();

	if (!start)
		claim(&started_at, 0, now);
	return start && now >= start + option(profile_interval) && claim(&started_at, start, now);
}

static bool at_new_peak(void)
{
	static u64 dumped_peak, dumped_session;
	u64 session = READ_ONCE(profile_table.session), peak;
	int64_t live = READ_ONCE(profile_table.live_bytes);

	if (__atomic_exchange_n(&dumped_session, session, __ATOMIC_RELAXED) != session)
		WRITE_ONCE(dumped_peak, 0);
	peak = READ_ONCE(dumped_peak);
	return live > (int64_t)(peak + peak / 100 * PEAK_GROWTH_PERCENT) &&
	       claim(&dumped_peak, peak, live);
}

static void make_due(enum due dump)
{
	__atomic_fetch_or(&due, dump, __ATOMIC_RELAXED);
}

void profile_dump_near_limit(void)
{
	static u64 allowed_at;
	u64 allowed = READ_ONCE(allowed_at), now;

	if (!sampler_wanted(&options))
		return;
	now = os_coarse_ms();
	if (now >= allowed && claim(&allowed_at, allowed, now + LIMIT_DUMP_PERIOD_MS))
		make_due(DUE_LIMIT);
}

void profile_dump_if_due(void)
{
	u32 taken;

	if (option(profile_interval) && interval_passed())
		make_due(DUE_NUMBERED);
	if (option(profile_peak) && at_new_peak())
		make_due(DUE_PEAK);
	if (!READ_ONCE(due) || !trylock(&dump_lock, RANK_DUMP))
		return;
	taken = __atomic_exchange_n(&due, 0, __ATOMIC_RELAXED);
	/* Plain profile:on promises no file, so the lack of this one is no reason to abort. */
	if (taken & DUE_LIMIT)
		write_tagged("limit", report_note);
	if (taken & DUE_PEAK)
		write_tagged("peak", report_warning);
	if (taken & DUE_NUMBERED)
		write_numbered();
	unlock(&dump_lock, RANK_DUMP);
}

/* dladdr() knows only exported names; the offset serves for the others. */
static void report_frame(u64 address)
{
	Dl_info info;

	if (dladdr((void *)(address - 1), &info))
		report_note("      %s (%s+%#lx)", info.dli_sname ?: "?", info.dli_fname,
			    address - 1 - (uintptr_t)info.dli_fbase);
	else
		report_note("      %#lx", address);
}

void profile_report_leaks(void)
{
	const struct profile_stack *stack, *largest[LEAK_STACKS] = { 0 };
	struct profile_counts total = { 0 };

	if (!option(profile_leaks))
		return;
	for_each_sampled_stack(stack)
	{
		const struct profile_stack *candidate = stack;

		profile_counts_add(&total, profile_counts_read(&stack->live));
		for (size_t i = 0; i < LEAK_STACKS && candidate; i++) {
			const struct profile_stack *holder = largest[i];

			if (READ_ONCE(candidate->live.bytes) >
			    (holder ? READ_ONCE(holder->live.bytes) : 0)) {
				largest[i] = candidate;
				candidate = holder;
			}
		}
	}
	report_note("leaks: about %ld bytes in %ld blocks were not freed", total.bytes,
		    total.objects);
	for (size_t i = 0; i < LEAK_STACKS && largest[i]; i++) {
		struct profile_counts live = profile_counts_read(&largest[i]->live);

		report_note("  %ld bytes in %ld blocks from", live.bytes, live.objects);
		for (size_t j = 0; j < min_size(largest[i]->depth, LEAK_FRAMES); j++)
			report_frame(largest[i]->frames[j]);
	}
	lock(&dump_lock, RANK_DUMP);
	if (!write_tagged("leaks", report_warning))
		report_note("leaks: for every stack and name, run: pcmalloc profile %s", last_path);
	unlock(&dump_lock, RANK_DUMP);
}
