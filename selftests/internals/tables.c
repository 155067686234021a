// SPDX-License-Identifier: GPL-2.0
/* The lock-free record of samples. Its blocks here are mere numbers. */
#include "base/os.h"
#include "load.h"
#include "profile/samples.h"

#define THREADS 4
#define BLOCKS 20000
#define STACKS 50

static const struct profile_counts weight = { .objects = 2, .bytes = 100 };

/* The tables are metadata, which is mapped in whole pages. */
__attribute__((constructor)) static void learn_page_size(void)
{
	os_init();
}

static const void *block(uintptr_t thread, uintptr_t index)
{
	return (void *)((thread + 1) << 32 | index << 12);
}

static struct profile_counts live_under(u64 frame)
{
	struct profile_counts sum = { 0 };

	for (const struct profile_stack *stack = profile_table.newest; stack; stack = stack->older)
		if (stack->depth ? stack->frames[0] == frame : !frame)
			profile_counts_add(&sum, stack->live);
	return sum;
}

static void *add_and_remove(void *thread)
{
	for (int round = 0; round < 40; round++) {
		for (u64 i = 0; i < BLOCKS; i++) {
			u64 frame = 1 + i % STACKS;

			samples_remove(block((uintptr_t)thread, i));
			samples_add(block((uintptr_t)thread, i), weight, weight, &frame, 1);
		}
	}
	return NULL;
}

TEST(threads_lose_no_sample)
{
	run_threads(THREADS, add_and_remove);
	for (u64 frame = 1; frame <= STACKS; frame++)
		check_eq(live_under(frame).bytes, THREADS * BLOCKS / STACKS * weight.bytes);
	for (int thread = 0; thread < THREADS; thread++)
		for (int i = 0; i < BLOCKS; i++)
			samples_remove(block(thread, i));
	for (u64 frame = 1; frame <= STACKS; frame++)
		check_eq(live_under(frame).objects, 0);
	check_eq(profile_table.live_bytes, 0);
}

TEST(a_session_forgets_earlier_blocks)
{
	u64 frame = 7;

	samples_add(block(0, 1), weight, weight, &frame, 1);
	samples_start_session();
	samples_add(block(0, 2), weight, weight, &frame, 1);
	samples_remove(block(0, 1));
	check_eq(live_under(frame).bytes, weight.bytes);
	check_eq(profile_table.live_bytes, weight.bytes);
}

TEST(stacks_beyond_the_limit_still_count)
{
	size_t fit = PROFILE_STACKS_BYTES_MAX / profile_stack_size(PROFILE_DEPTH_MAX);
	u64 frames[PROFILE_DEPTH_MAX] = { 0 };

	for (size_t i = 1; i <= fit + 10; i++) {
		frames[0] = i;
		samples_add(block(0, i), weight, weight, frames, PROFILE_DEPTH_MAX);
	}
	check_eq(live_under(0).bytes, 10 * weight.bytes);
	check_eq(profile_table.live_bytes, (fit + 10) * weight.bytes);
}
