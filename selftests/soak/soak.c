// SPDX-License-Identifier: GPL-2.0
/*
 * Thousands of threads allocate and trade blocks, while others start threads, fork, trim, read
 * statistics and change affinities. Runs for SOAK_SECONDS; scripts/soak sets that to half an hour.
 */
#include "pcmalloc.h"
#include "process.h"
#include "shadow.h"

#define WORKERS 2000
#define KEPT 16
#define MAILBOXES 4096
#define SAMPLES 60
#define HANG_SECONDS 120

struct actor {
	const char *name;
	void (*step)(struct actor *self);
	unsigned int pause_ms; /* the most between steps */
	u64 random;
	u64 steps, steps_seen;
	double seen_at;
	u64 *kept[KEPT];
};

static struct actor actors[WORKERS + 6];
static pthread_t threads[ARRAY_SIZE(actors)];
static u64 *mailboxes[MAILBOXES];

/* The first word is the block's length in words, and the last is its complement. */
static u64 *new_block(u64 random)
{
	size_t words = 2 + (random >> 8) % (random % 64 ? 128 : 8192);
	u64 *block = memset(xmalloc(words * sizeof(u64)), 0x5a, words * sizeof(u64));

	block[0] = words;
	block[words - 1] = ~words;
	return block;
}

static void check_and_free(u64 *block)
{
	if (!block)
		return;
	check(block[0] >= 2 && block[0] * sizeof(u64) <= malloc_usable_size(block) &&
		      block[block[0] - 1] == ~block[0] &&
		      filled_with(block + 1, 0x5a, (block[0] - 2) * sizeof(u64)),
	      "the live block %p was overwritten", block);
	block[0] = 0;
	free(block);
}

static void serve(struct actor *self)
{
	churn(100);
	for (int i = 0; i < 8; i++) {
		u64 random = next_random(&self->random),
		    **kept = &self->kept[(random >> 40) % KEPT];

		check_and_free(__atomic_exchange_n(&mailboxes[(random >> 48) % MAILBOXES], *kept,
						   __ATOMIC_ACQ_REL));
		*kept = new_block(random);
	}
}

static void run_model(struct actor *self)
{
	static struct shadow shadow;

	shadow_run(&shadow, next_random(&self->random), 600);
	shadow_clear(&shadow);
}

static void *serve_briefly(void *arg)
{
	churn(300);
	return arg;
}

static void start_threads(struct actor *self __maybe_unused)
{
	run_threads(8, serve_briefly);
}

static void fork_child(struct actor *self)
{
	pid_t pid = fork();

	if (!pid) {
		alarm(HANG_SECONDS);
		for (int i = 0; i < 100; i++)
			serve(self);
		run_threads(2, serve_briefly);
		malloc_trim(0);
		_exit(0);
	}
	reap(pid);
}

static void trim(struct actor *self __maybe_unused)
{
	malloc_trim(0);
}

static void read_statistics(struct actor *self __maybe_unused)
{
	u64 bytes;

	check_eq(pcmalloc_ctl("bytes.allocated", &bytes, NULL), 0);
	check(bytes < GiB, "%zu bytes are said to be allocated", (size_t)bytes);
}

static void move_workers(struct actor *self __maybe_unused)
{
	harass(threads, WORKERS, 0.02);
}

static void *act(void *arg)
{
	struct actor *self = arg;

	while (running()) {
		self->step(self);
		counter_add(self->steps, 1);
		usleep(next_random(&self->random) % (self->pause_ms * 1000));
	}
	return NULL;
}

static void start_actor(const char *name, void (*step)(struct actor *), unsigned int pause_ms)
{
	static int count;

	actors[count] = (struct actor){ name, step, pause_ms, new_seed(), .seen_at = now() };
	threads[count] = spawn_on(128 * KiB, act, &actors[count]);
	count++;
}

static u64 check_progress(void)
{
	u64 total = 0;

	for (struct actor *actor = actors; actor < actors + ARRAY_SIZE(actors); actor++) {
		u64 steps = READ_ONCE(actor->steps);

		if (steps != actor->steps_seen)
			actor->seen_at = now();
		check(now() - actor->seen_at < HANG_SECONDS, "a thread hangs in: %s", actor->name);
		actor->steps_seen = steps;
		total += steps;
	}
	return total;
}

/* The mean Rss from now until @end. */
static size_t watch(double end)
{
	size_t sum = 0, count = 0;

	do {
		usleep(100000);
		check_progress();
		sum += proc_number("/proc/self/status", "VmRSS:") * KiB;
		count++;
	} while (now() < end);
	return sum / count;
}

static size_t mean(const size_t *samples, int count)
{
	size_t sum = 0;

	for (int i = 0; i < count; i++)
		sum += samples[i];
	return sum / count;
}

TEST(soak, .timeout = 2 * HANG_SECONDS)
{
	double seconds = strtod(getenv("SOAK_SECONDS") ?: "12", NULL), start;
	size_t samples[SAMPLES], early, late;

	/* A few workers hardly sleep, so that threads are preempted inside the allocator. */
	for (int i = 0; i < WORKERS; i++)
		start_actor("serving", serve, i < 8 ? 1 : 1000);
	start_actor("the model", run_model, 200);
	start_actor("starting threads", start_threads, 50);
	start_actor("forking", fork_child, 1000);
	start_actor("trimming", trim, 4000);
	start_actor("reading statistics", read_statistics, 20);
	start_actor("changing affinities", move_workers, 100);

	start = now();
	for (int i = 0; i < SAMPLES; i++) {
		samples[i] = watch(start + (i + 1) * seconds / SAMPLES);
		if (seconds >= SAMPLES)
			note("%5.0f s: Rss %zu MiB, %zu steps", (i + 1) * seconds / SAMPLES,
			     samples[i] / MiB, (size_t)check_progress());
	}
	/* The thread that signals the workers must end before they are joined. */
	stop_threads(threads + WORKERS, ARRAY_SIZE(threads) - WORKERS);
	for (size_t i = WORKERS; i < ARRAY_SIZE(actors); i++)
		note("%s: %zu times", actors[i].name, (size_t)actors[i].steps);
	stop_threads(threads, WORKERS);

	/* The first quarter is for warming up. */
	early = mean(samples + SAMPLES / 4, SAMPLES / 4);
	late = mean(samples + SAMPLES * 3 / 4, SAMPLES / 4);
	note("mean Rss: %zu MiB in the second quarter, %zu MiB in the last", early / MiB,
	     late / MiB);
	check(late <= early + early / 10 + (seconds < SAMPLES ? 32 * MiB : 0), "Rss is not flat");
}
