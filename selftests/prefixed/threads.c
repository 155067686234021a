// SPDX-License-Identifier: GPL-2.0
/* A library that does not see pthread_create() takes its helper from the threads that use it. */
#include <dlfcn.h>
#include <pcmalloc.h>

#include "load.h"
#include "process.h"

#define QUICK "dirty_decay:20ms,lazy_decay:20ms,cache_sweep:20ms"

static typeof(&pcmalloc_malloc) allocate = pcmalloc_malloc;
static typeof(&pcmalloc_free) release = pcmalloc_free;
static typeof(&pcmalloc_ctl) control = pcmalloc_ctl;
static pthread_barrier_t step;

static void *use_then_wait(void *arg)
{
	allocate(8 * MiB);
	release(memset(allocate(MiB), 1, MiB));
	pthread_barrier_wait(&step);
	pthread_barrier_wait(&step);
	return arg;
}

static void use_from_a_thread(void *closed_meanwhile)
{
	pthread_t thread;
	u64 dirty, lazy;

	pthread_barrier_init(&step, NULL, 2);
	thread = spawn(use_then_wait, NULL);
	pthread_barrier_wait(&step);
	check(helper_tid(), "there is no helper");
	await(!control("bytes.dirty", &dirty, NULL) && !control("bytes.lazy", &lazy, NULL) &&
	      dirty + lazy < 256 * KiB);
	if (closed_meanwhile)
		check(!dlclose(closed_meanwhile), "dlclose: %s", dlerror());
	pthread_barrier_wait(&step);
	pthread_join(thread, NULL);
	check(!helper_tid(), "the helper outlived the thread");
}

static void *open_library(const char *name)
{
	void *library = dlopen(name, RTLD_NOW);

	check(library, "%s", dlerror());
	allocate = dlsym(library, "pcmalloc_malloc");
	release = dlsym(library, "pcmalloc_free");
	control = dlsym(library, "pcmalloc_ctl");
	return library;
}

TEST(linked, .conf = QUICK)
{
	use_from_a_thread(NULL);
}

TEST(in_a_plugin_that_is_closed, .conf = QUICK)
{
	use_from_a_thread(open_library("$ORIGIN/plugin.so"));
}

TEST(the_shared_library_by_dlopen, .conf = QUICK)
{
	use_from_a_thread(open_library("$ORIGIN/../product/libpcmalloc.so.1"));
}
