// SPDX-License-Identifier: GPL-2.0
/*
 * A program that uses liburcu itself can register its threads, free from call_rcu() callbacks and
 * fork with the documented hooks. A reader that stays inside neither blocks malloc() nor stops reuse.
 */
#include <dlfcn.h>

#include "load.h"
#include "process.h"

#define THREADS 4
#define CALLBACKS 2000

struct rcu_head {
	void *next;
	void (*callback)(struct rcu_head *head);
};

static const char *flavour;
static void *library;
static pthread_barrier_t step;
static long callbacks;

static void load(const char *name)
{
	char file[64];

	flavour = name;
	snprintf(file, sizeof(file), "liburcu-%s.so.8", name);
	library = dlopen(file, RTLD_NOW | RTLD_GLOBAL);
	if (!library)
		skip("%s", dlerror());
}

static void *lookup(const char *function)
{
	char name[64];
	void *address;

	snprintf(name, sizeof(name), "urcu_%s_%s", flavour, function);
	address = dlsym(library, name);
	check(address, "%s", dlerror());
	return address;
}

static void rcu(const char *function)
{
	((void (*)(void))lookup(function))();
}

static void release(struct rcu_head *head)
{
	free(head);
	__atomic_add_fetch(&callbacks, 1, __ATOMIC_RELAXED);
}

static void *defer_frees(void *arg)
{
	void (*call_rcu)(struct rcu_head *, void (*)(struct rcu_head *)) = lookup("call_rcu");

	churn(1000);
	rcu("register_thread");
	for (int i = 0; i < CALLBACKS; i++)
		call_rcu(xmalloc(sizeof(struct rcu_head) + i), release);
	malloc_trim(0);
	rcu("unregister_thread");
	churn(1000);
	return arg;
}

static void *read_for_long(void *arg)
{
	rcu("register_thread");
	rcu("read_lock");
	busy_thread(NULL);
	mallinfo2();
	malloc_trim(0);
	pthread_barrier_wait(&step);
	pthread_barrier_wait(&step);
	rcu("read_unlock");
	rcu("unregister_thread");
	return arg;
}

static void use_flavour(const char *name)
{
	pthread_t reader;
	size_t before;

	load(name);
	run_threads(THREADS, defer_frees);
	rcu("barrier");
	check_eq(callbacks, THREADS * CALLBACKS);

	pthread_barrier_init(&step, NULL, 2);
	reader = spawn(read_for_long, NULL);
	pthread_barrier_wait(&step);
	before = rss();
	for (int i = 0; i < 16; i++)
		list_free(list_mixed(16 * MiB));
	check(rss_above(before) < 96 * MiB, "Rss grew by %zu MiB behind one reader",
	      rss_above(before) / MiB);
	pthread_barrier_wait(&step);
	pthread_join(reader, NULL);
}

TEST(memb)
{
	use_flavour("memb");
}

TEST(qsbr)
{
	use_flavour("qsbr");
}

/* The flavour that the allocator itself uses. */
TEST(mb)
{
	use_flavour("mb");
}

TEST(bp_fork)
{
	pid_t pid;

	load("bp");
	busy_spell();
	rcu("read_lock");
	rcu("read_unlock");
	rcu("before_fork");
	pid = fork();
	rcu(pid ? "after_fork_parent" : "after_fork_child");
	busy_thread(NULL);
	rcu("synchronize_rcu");
	if (!pid)
		_exit(0);
	reap(pid);
}
