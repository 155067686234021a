// SPDX-License-Identifier: GPL-2.0
/* The weights that the sampler gives must add up to the bytes that it was shown. */
#include "load.h"
#include "profile/sampler.h"

#define RATE (128 * KiB)

static void check_near(size_t estimate, size_t truth, double tolerance, const char *what)
{
	double error = (double)estimate / truth - 1;

	check(error > -tolerance && error < tolerance, "%s: estimated %zu of %zu bytes", what,
	      estimate, truth);
}

TEST(every_size_is_estimated)
{
	static const size_t sizes[] = { 24,	      1000,	    RATE / 3, RATE - 1,	 RATE,
					RATE * 3 / 2, 2 * RATE - 1, 2 * RATE, 100 * RATE };

	options.profile_rate = RATE;
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		size_t estimate = 0, truth = 0;

		for (; truth < 2000 * RATE; truth += sizes[i])
			estimate += sampler_weigh(sizes[i]);
		check_near(estimate, truth, 0.002, "one size");
	}
}

/* With marks at fixed steps, one of these sites would get every sample. */
TEST(a_period_equal_to_the_rate_is_no_trap)
{
	static const size_t sizes[] = { RATE / 8, RATE / 8, RATE / 4, RATE / 2, 3 * RATE };
	size_t estimates[ARRAY_SIZE(sizes)] = { 0 }, rounds = 200000;

	options.profile_rate = RATE;
	for (size_t round = 0; round < rounds; round++)
		for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
			estimates[i] += sampler_weigh(sizes[i]);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		check_near(estimates[i], rounds * sizes[i], 0.05, "a site");
}

static size_t from_threads;

static void *allocate_a_little(void *unused)
{
	for (int i = 0; i < 4; i++)
		from_threads += sampler_weigh(RATE / 16);
	return unused;
}

TEST(threads_that_allocate_less_than_the_rate_count)
{
	options.profile_rate = RATE;
	for (int i = 0; i < 4000; i++)
		pthread_join(spawn(allocate_a_little, NULL), NULL);
	check_near(from_threads, 1000 * RATE, 0.17, "short threads");
}

TEST(a_rate_of_one_is_exact)
{
	options.profile_rate = 1;
	for (size_t size = 0; size < 100; size++)
		check_eq(sampler_weigh(size), size);
}

TEST(the_default_thins_out_without_bias)
{
	size_t estimate = 0, truth = 0, samples = 0;

	/* Stop by samples, so that they are enough on a machine of any speed. */
	for (; samples < 5000; truth += 32 * KiB) {
		size_t weight = sampler_weigh(32 * KiB);

		estimate += weight;
		samples += weight > 0;
	}
	check_near(estimate, truth, 0.15, "thinned");
	check(truth > 2 * samples * RATE, "not thinned: %zu bytes a sample", truth / samples);
}
