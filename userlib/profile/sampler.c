// SPDX-License-Identifier: MIT
/*
 * The bytes that a thread allocates are cut into strata of "rate" bytes, and one byte of each is
 * marked at random. A block stands for "rate" bytes for each mark it covers. Every byte is equally
 * likely to be marked, so the estimate has no bias, periodic programs included, and it varies
 * less than with independent marks.
 *
 * No one rate suits both a slow leak and a program that allocates 100 GB a second. So the default
 * is fine, and thins out when samples come too fast: with a spacing of n times the rate, one
 * sample in n is kept, at n times its weight.
 *
 * Guarding has marks of its own. The fast path counts down to the nearer of the two.
 */
#include <errno.h>
#include <time.h>

#include "profile/dump.h"
#include "profile/sampler.h"
#include "profile/samples.h"
#include "profile/unwind.h"
#include "profile/usdt.h"

/* The default allows a burst, then doubles the spacing until it meets the sustained pace. */
#define SAMPLES_PER_SECOND 2000
#define SAMPLES_IN_BURST 2048
#define SAMPLES_PER_DOUBLING 256
#define DOUBLINGS_MAX 20
#define US_PER_SAMPLE (1000000 / SAMPLES_PER_SECOND)

/* A thread that never misses its cache looks at the options again after this many bytes. */
#define COUNTDOWN_MAX (64 * MiB)

bool sampler_running, sampler_profiles;
__tls size_t sampler_countdown;

static __tls struct {
	u64 random;
	size_t to_profile_mark, to_guard_mark; /* as of when the countdown was set */
	u32 counted_from;
	u32 guard_rate; /* that the next mark was drawn with, plus one; 0 in a new thread */
	u32 rate; /* that the next mark was drawn with; 0 in a new thread */
	u32 rest; /* of that mark's stratum */
	bool busy; /* what libc allocates for us is not sampled */
} thread;

/* The time, in microseconds, when the samples so far are paid off at the sustained pace. */
static u64 paid_off_at;

/* Not os_now_ms(): a system call at every mark would cost more than the samples do. */
u64 sampler_clock(clockid_t clock)
{
	struct timespec now = { 0 };

	thread.busy = true;
	clock_gettime(clock, &now);
	thread.busy = false;
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

static u64 now_us(void)
{
	return sampler_clock(CLOCK_MONOTONIC_COARSE) / 1000;
}

/* SplitMix64. */
u64 sampler_random(u64 bound)
{
	u64 x = thread.random += 0x9e3779b97f4a7c15;

	x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
	x = (x ^ x >> 27) * 0x94d049bb133111eb;
	return (unsigned __int128)(x ^ x >> 31) * bound >> 64;
}

static void draw_next_mark(void)
{
	u32 offset = sampler_random(thread.rate);

	thread.to_profile_mark += thread.rest + offset;
	thread.rest = thread.rate - offset;
}

static void seed_random(void)
{
	static u64 restarts;

	thread.random = (now_us() << 24) ^ (uintptr_t)&thread ^
			__atomic_add_fetch(&restarts, 1, __ATOMIC_RELAXED);
}

/* Subtracts the bytes that the fast path has allocated from the distances to both marks. */
static void read_countdown(void)
{
	size_t passed = sub_or_zero(thread.counted_from, sampler_countdown);

	thread.to_profile_mark = sub_or_zero(thread.to_profile_mark, passed);
	thread.to_guard_mark = sub_or_zero(thread.to_guard_mark, passed);
}

static void set_countdown(void)
{
	size_t bytes = COUNTDOWN_MAX;

	if (sampler_profiling())
		bytes = min_size(bytes, thread.to_profile_mark);
	if (option(guard))
		bytes = min_size(bytes, thread.to_guard_mark);
	sampler_countdown = thread.counted_from = bytes;
}

static void restart_marks(u32 rate)
{
	seed_random();
	thread.rate = rate;
	thread.rest = 0;
	thread.to_profile_mark = 0;
	draw_next_mark();
}

static size_t pass_marks(size_t size)
{
	size_t weight = 0;

	/* A block of two strata is always sampled, so its weight is its exact size. */
	if (size >= 2 * (size_t)thread.rate)
		return size;
	for (; thread.to_profile_mark < size; draw_next_mark())
		weight += thread.rate;
	thread.to_profile_mark -= size;
	return weight;
}

/* Drops samples that come too fast. A lost update of paid_off_at only lets one more through. */
static size_t thin_out(size_t weight)
{
	u64 now = now_us();
	u64 debt_end = max_size(READ_ONCE(paid_off_at), now);
	u64 unpaid = (debt_end - now) / US_PER_SAMPLE;

	if (unpaid > SAMPLES_IN_BURST) {
		size_t doublings = (unpaid - SAMPLES_IN_BURST) / SAMPLES_PER_DOUBLING;
		size_t spacing = SAMPLER_DEFAULT_RATE << min_size(doublings, DOUBLINGS_MAX);

		if (sampler_random(spacing) >= weight)
			return 0;
		weight = max_size(weight, spacing);
	}
	WRITE_ONCE(paid_off_at, debt_end + US_PER_SAMPLE);
	return weight;
}

size_t sampler_weigh(size_t size)
{
	u32 chosen_rate = option(profile_rate);
	u32 rate = chosen_rate ?: SAMPLER_DEFAULT_RATE;
	size_t weight;

	if (thread.busy)
		return 0;
	read_countdown();
	if (thread.rate != rate)
		restart_marks(rate);
	weight = pass_marks(size);
	set_countdown();
	return weight && !chosen_rate ? thin_out(weight) : weight;
}

bool sampler_picks_for_guard(size_t size, bool (*at_mark)(size_t *distance))
{
	u32 rate = option(guard_rate) + 1;
	bool picked = false;

	if (thread.busy || !option(guard))
		return false;
	read_countdown();
	if (thread.guard_rate != rate) {
		seed_random();
		thread.guard_rate = rate;
		thread.to_guard_mark = sampler_random(rate - 1);
	}
	if (thread.to_guard_mark && size <= thread.to_guard_mark)
		thread.to_guard_mark -= size;
	else
		picked = at_mark(&thread.to_guard_mark);
	set_countdown();
	return picked;
}

/* Rounding at random keeps the count of objects free of bias too. */
static struct profile_counts counts_of(size_t weight, size_t size)
{
	return (struct profile_counts){ (weight + sampler_random(size)) / size, weight };
}

/* Not inlined, so that the frames are off the stack when a dump is written. */
static __noinline void add_with_stack(const void *block, struct profile_counts allocated,
				      struct profile_counts live)
{
	u64 frames[PROFILE_DEPTH_MAX];

	samples_add(block, allocated, live, frames, unwind_stack(frames, option(profile_depth)));
}

void sampler_record(const void *block, size_t size, size_t weight, size_t carried)
{
	struct profile_counts allocated = counts_of(weight, size);
	struct profile_counts live = carried ? counts_of(weight + carried, size) : allocated;
	int saved = errno;

	usdt_sampled_alloc(block, size, live.bytes);
	thread.busy = true;
	add_with_stack(block, allocated, live);
	profile_dump_if_due();
	thread.busy = false;
	errno = saved;
}

void sampler_configure(void)
{
	bool wanted = sampler_wanted(&options) || READ_ONCE(profile_table.heartbeat);

	if (wanted && (__atomic_exchange_n(&profile_table.restart, false, __ATOMIC_RELAXED) ||
		       !sampler_profiling()))
		samples_start_session();
	WRITE_ONCE(sampler_profiles, wanted);
	WRITE_ONCE(sampler_running, wanted || option(guard));
}

/* Only the process's own clock is used: the command's may be in another time namespace. */
bool sampler_expire_heartbeat(u64 now_ms)
{
	static u64 seen, seen_at;
	u64 beat = READ_ONCE(profile_table.heartbeat);

	if (beat != seen) {
		seen = beat;
		seen_at = now_ms;
	}
	return beat && now_ms - seen_at >= HEARTBEAT_TIMEOUT_MS &&
	       __atomic_compare_exchange_n(&profile_table.heartbeat, &beat, 0, false,
					   __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

void sampler_resume(void)
{
	if (READ_ONCE(profile_table.session))
		WRITE_ONCE(sampler_profiles, true);
}
