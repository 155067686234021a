// SPDX-License-Identifier: GPL-2.0
/* Keys and their per-thread values. */
#include <pcmalloc.h>

#include "load.h"

static pcmalloc_slot_key_t key;

static pcmalloc_slot_key_t new_key(void)
{
	pcmalloc_slot_key_t created = 0;

	check_eq(pcmalloc_slot_key_create(&created), 0);
	check(created, "the key is 0");
	return created;
}

TEST(all_keys_are_separate)
{
	pcmalloc_slot_key_t keys[PCMALLOC_SLOT_KEYS];

	for (int i = 0; i < PCMALLOC_SLOT_KEYS; i++) {
		keys[i] = new_key();
		check_eq(pcmalloc_slot_get(keys[i]), NULL);
		pcmalloc_slot_set(keys[i], &keys[i]);
	}
	check_eq(pcmalloc_slot_key_create(&key), EAGAIN);
	for (int i = 0; i < PCMALLOC_SLOT_KEYS; i++)
		check_eq(pcmalloc_slot_get(keys[i]), &keys[i]);
	check_eq(pcmalloc_slot_key_delete(keys[7]), 0);
	check_eq(pcmalloc_slot_get(new_key()), NULL);
}

TEST(only_live_keys_can_be_deleted)
{
	key = new_key();
	check_eq(pcmalloc_slot_key_delete(0), EINVAL);
	check_eq(pcmalloc_slot_key_delete(UINT32_MAX), EINVAL);
	check_eq(pcmalloc_slot_key_delete(key), 0);
	check_eq(pcmalloc_slot_key_delete(key), EINVAL);
	check(new_key() != key, "a key was given out twice");
	check_eq(pcmalloc_slot_key_delete(key), EINVAL);
}

static void *set_and_exit_raw(void *unused)
{
	check_eq(pcmalloc_slot_get(key), NULL);
	pcmalloc_slot_set(key, &unused);
	sched_yield();
	check_eq(pcmalloc_slot_get(key), &unused);
	return (void *)syscall(SYS_exit, 0);
}

/* libc hands the stacks and TLS of dead threads to new ones. */
TEST(new_threads_start_empty)
{
	key = new_key();
	pcmalloc_slot_set(key, &key);
	for (int round = 0; round < 20; round++)
		run_threads(4, set_and_exit_raw);
	check_eq(pcmalloc_slot_get(key), &key);
}

TEST(values_survive_fork)
{
	pid_t pid;

	key = new_key();
	pcmalloc_slot_set(key, &key);
	pid = fork();
	check_eq(pcmalloc_slot_get(key), &key);
	if (!pid)
		_exit(0);
	reap(pid);
}

static int owners[PCMALLOC_SLOT_KEYS];
static long handled;

static void use_a_key(void)
{
	pcmalloc_slot_key_t own = new_key();
	int *owner = &owners[own % PCMALLOC_SLOT_KEYS];

	check_eq(__atomic_add_fetch(owner, 1, __ATOMIC_SEQ_CST), 1);
	check_eq(pcmalloc_slot_get(own), NULL);
	pcmalloc_slot_set(own, &own);
	check_eq(pcmalloc_slot_get(own), &own);
	__atomic_sub_fetch(owner, 1, __ATOMIC_SEQ_CST);
	check_eq(pcmalloc_slot_key_delete(own), 0);
}

static void use_a_key_in_handler(int signal __maybe_unused)
{
	use_a_key();
	__atomic_add_fetch(&handled, 1, __ATOMIC_RELAXED);
}

static void *keep_using_keys(void *unused)
{
	while (running())
		use_a_key();
	return unused;
}

TEST(threads_and_signal_handlers_race)
{
	pthread_t threads[3];

	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = use_a_key_in_handler }, NULL);
	for (int i = 0; i < 3; i++)
		threads[i] = spawn(keep_using_keys, NULL);
	for (int i = 0; READ_ONCE(handled) < 200; i++) {
		pthread_kill(threads[i % 3], SIGUSR1);
		usleep(100);
	}
	stop_threads(threads, 3);
}
