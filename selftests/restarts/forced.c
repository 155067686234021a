// SPDX-License-Identifier: GPL-2.0
/*
 * Stops a victim thread before the first instruction of a sequence, then the second, and so on. At
 * each stop the main thread interrupts it and changes the stack under it. The sequence must
 * restart, and every block must end up in exactly one place.
 *
 * The scheduler may restart the victim before the intended interruption does. Such a trial is
 * checked too, but it proves nothing about that interruption, so it is run again.
 */
#include <linux/rseq.h>
#include <semaphore.h>
#include <sys/resource.h>

#include "steps.h"

#include "stock.h"

#define CAPACITY 8
#define STOCKED 4
#define BATCH 2

struct hand {
	size_t count;
	void *blocks[BATCH];
};

struct sequence {
	const char *name;
	void (*run)(struct hand *hand);
	size_t held_before, held_after;
};

static struct trial {
	const struct sequence *sequence;
	long steps;
	struct hand victim_hand, intruder_hand;
	size_t restarts_before;
	struct step *stopped_at; /* NULL unless it stopped where it was meant to */
	bool intruded;

	/* What the victim saw as the sequence ended. */
	bool ran_through, restarted, scheduled_out, intruded_before_end;
	int cpu;
} trial;

static int victim_cpu, main_cpu;
static pthread_t victim;
static struct stop *victim_stop;
static sem_t may_start, started, ended;

static void pop(struct hand *hand)
{
	hand->count = rseq_pop(CLASS, &hand->blocks[0]);
}

static void push(struct hand *hand)
{
	hand->count -= rseq_push(CLASS, hand->blocks[hand->count - 1]);
}

static void pop_batch(struct hand *hand)
{
	hand->count = rseq_pop_batch(CLASS, hand->blocks, BATCH);
}

static void push_batch(struct hand *hand)
{
	hand->count -= rseq_push_batch(CLASS, hand->blocks, hand->count);
}

static const struct sequence sequences[] = {
	{ "pop", pop, 0, 1 },
	{ "push", push, 1, 0 },
	{ "pop_batch", pop_batch, 0, BATCH },
	{ "push_batch", push_batch, BATCH, 0 },
};

static void move_to(pthread_t thread, int cpu)
{
	check(pin(thread, cpu), "cannot move a thread to CPU %d", cpu);
}

static void wait_for(sem_t *event)
{
	while (sem_wait(event))
		;
}

static long context_switches(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw + usage.ru_nivcsw;
}

static void prepare_trial(void)
{
	check(cache_of_thread(), "no memory for a cache");
	for_each_cache(cache)
		stock(cache, CAPACITY, STOCKED);
	while (trial.victim_hand.count < trial.sequence->held_before)
		trial.victim_hand.blocks[trial.victim_hand.count++] = new_block();
	trial.restarts_before = READ_ONCE(cache_restarts);
}

static void run_sequence(void)
{
	long switches = context_switches();

	trial.sequence->run(&trial.victim_hand);
	trial.intruded_before_end = READ_ONCE(trial.intruded);
	trial.restarted = READ_ONCE(cache_restarts) != trial.restarts_before;
	trial.cpu = sched_getcpu();
	trial.scheduled_out = context_switches() != switches;
	trial.ran_through = __atomic_exchange_n(&stop.steps_left, -1, __ATOMIC_RELAXED) > 0;
}

static void *be_victim(void *arg)
{
	attach();
	victim_stop = &stop;
	sem_post(&started);
	for (;;) {
		wait_for(&may_start);
		move_to(pthread_self(), victim_cpu);
		prepare_trial();
		WRITE_ONCE(stop.steps_left, trial.steps);
		sem_post(&started);
		run_sequence();
		sem_post(&ended);
	}
	return arg;
}

static bool victim_is_stopped(void)
{
	return !load_acquire(victim_stop->steps_left);
}

/* Leaves the stack one lower, with another block on top. */
static void intrude(void)
{
	struct hand *hand = &trial.intruder_hand;

	cache_of_thread(); /* NOLINT(bugprone-signal-handler): the victim holds no lock */
	pop_batch(hand);
	if (hand->count == BATCH) {
		void *first = hand->blocks[0];

		hand->blocks[0] = hand->blocks[1];
		hand->blocks[1] = first;
		push(hand);
	}
	store_release(trial.intruded, true);
}

static void intrude_in_handler(int signal __maybe_unused)
{
	intrude();
}

static void await_end(void)
{
	store_release(victim_stop->steps_left, -1);
	wait_for(&ended);
}

/* Each of these lets the victim finish, and returns whether it was the one to interrupt it. */

static bool by_signal(void)
{
	pthread_kill(victim, SIGUSR1);
	while (!load_acquire(trial.intruded))
		usleep(10);
	await_end();
	return trial.intruded_before_end && !trial.scheduled_out;
}

static bool by_preemption(void)
{
	bool in_time;

	move_to(pthread_self(), victim_cpu);
	intrude();
	in_time = victim_is_stopped();
	move_to(pthread_self(), main_cpu);
	await_end();
	return in_time;
}

static bool by_migration(void)
{
	move_to(victim, main_cpu);
	move_to(pthread_self(), victim_cpu);
	intrude();
	await_end();
	move_to(pthread_self(), main_cpu);
	return trial.cpu == main_cpu;
}

static bool by_drain(void)
{
	caches_drain(true);
	await_end();
	return !trial.scheduled_out;
}

static void give_back(const struct hand *hand)
{
	for (size_t i = 0; i < hand->count; i++)
		bin_free_now(CLASS, hand->blocks[i]);
}

/* With the count right, a lost block means a doubled one, on which its bin aborts. */
static void account_for_blocks(void)
{
	size_t found = trial.victim_hand.count + trial.intruder_hand.count, given_out = 0;

	for_each_cache(cache)
		found += stack_depth(&cache->stacks[CLASS]);
	for (unsigned int i = 0; arena_at(i); i++)
		given_out += arena_at(i)->bins[CLASS].blocks_out;
	check(found == given_out, "%s, step %ld: %zu blocks are held, but %zu were given out",
	      trial.sequence->name, trial.steps, found, given_out);
	give_back(&trial.victim_hand);
	give_back(&trial.intruder_hand);
	caches_drain(true);
}

/* Returns whether the victim was interrupted as intended. */
static bool run_trial(const struct sequence *sequence, long steps, bool (*interrupt)(void))
{
	bool interrupted = false;
	struct step *step;

	trial = (struct trial){ .sequence = sequence, .steps = steps };
	sem_post(&may_start);
	wait_for(&started);
	while (load_acquire(victim_stop->steps_left) > 0)
		__asm__ volatile(SPIN_HINT);
	step = load_acquire(victim_stop->step);
	if (load_acquire(cache_restarts) == trial.restarts_before && victim_is_stopped()) {
		trial.stopped_at = step;
		interrupted = interrupt();
	} else {
		await_end();
	}
	account_for_blocks();
	check(!interrupted || trial.restarted, "%s, step %ld: no restart", sequence->name, steps);
	return interrupted;
}

static void interrupt_each_step(const struct sequence *sequence, bool (*interrupt)(void))
{
	long steps = 1, trials = 0;

	/* A sequence that misses, because the thread has a new id since the stocking, ends early. */
	do {
		trials++;
		if (run_trial(sequence, steps, interrupt)) {
			trial.stopped_at->hits++;
			steps++;
		}
	} while (!trial.ran_through || trial.victim_hand.count != sequence->held_after);
	note("%s: restarted at each of %ld steps, in %ld trials", sequence->name, steps - 1,
	     trials);
}

extern const struct rseq_cs __start___rseq_cs[] __attribute__((weak));
extern const struct rseq_cs __stop___rseq_cs[] __attribute__((weak));

static const struct step *step_at(uintptr_t address)
{
	for (const struct step *step = __start_rseq_steps; step < __stop_rseq_steps; step++)
		if (step->start == address)
			return step;
	return NULL;
}

/* Walks each section that was hit from end to end, so an instruction without a point shows too. */
static void check_coverage(void)
{
	size_t sections = 0, points = 0;

	for (const struct rseq_cs *cs = __start___rseq_cs; cs < __stop___rseq_cs; cs++) {
		const struct step *step = step_at(cs->start_ip);

		if (!step || !step->hits)
			continue;
		sections++;
		for (size_t offset = 0; offset < cs->post_commit_offset; points++) {
			step = step_at(cs->start_ip + offset);
			check(step, "an instruction lacks STEP()");
			check(step->hits, "the point at %#lx was never hit", step->start);
			offset = step->end - cs->start_ip;
		}
	}
	check_eq(sections, ARRAY_SIZE(sequences));
	note("hit all %zu instructions", points);
}

static void interrupt_everywhere(bool (*interrupt)(void))
{
	int cpus[CPU_SETSIZE];

	if (allowed_cpus(cpus) < 2)
		skip("needs two CPUs");
	victim_cpu = cpus[0];
	main_cpu = cpus[1];
	signal(SIGUSR1, intrude_in_handler);
	sem_init(&may_start, 0, 0);
	sem_init(&started, 0, 0);
	sem_init(&ended, 0, 0);
	attach();
	victim = spawn(be_victim, NULL);
	wait_for(&started);
	move_to(pthread_self(), main_cpu);

	for (size_t i = 0; i < ARRAY_SIZE(sequences); i++)
		interrupt_each_step(&sequences[i], interrupt);
	check_coverage();
}

#define TEST_IN_MODE(cause, mode)                   \
	TEST(cause##_##mode, .conf = "rseq:" #mode) \
	{                                           \
		interrupt_everywhere(by_##cause);   \
	}

TEST_IN_MODE(signal, cid)
TEST_IN_MODE(signal, cpu)
TEST_IN_MODE(preemption, cid)
TEST_IN_MODE(preemption, cpu)
TEST_IN_MODE(migration, cid)
TEST_IN_MODE(migration, cpu)
TEST_IN_MODE(drain, cid)
TEST_IN_MODE(drain, cpu)
