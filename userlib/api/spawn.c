// SPDX-License-Identifier: MIT
/* pthread_create() and thrd_create() pass through here, except with the prefixed library. */
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <search.h>

#include "api/init.h"
#include "control/thread_tracker.h"
#include "pages/chunk.h"

#ifdef PCMALLOC_PREFIXED

/*
 * A plugin that has this library in it must outlast dlclose(), as libpcmalloc.so does: threads will
 * run its destructor, and the helper its code. Naming dlopen() would make static links warn.
 */
static void stay_loaded(void)
{
/* musl unloads nothing. */
#if !LIBC_IS_MUSL
	void *(*open_object)(const char *name, int flags);
	struct link_map *object;
	Dl_info info;

	if (!dladdr1(stay_loaded, &info, (void **)&object, RTLD_DL_LINKMAP) || !*object->l_name)
		return;
	open_object = dlsym(RTLD_DEFAULT, "dlopen");
	if (open_object)
		open_object(object->l_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
#endif
}

void spawn_init(void)
{
	stay_loaded();
	tracker_init(pthread_create, true);
}

#else

/* libc's pthread_create(), by the internal name that only a static program can link. */
extern thread_create_fn LIBC_PTHREAD_CREATE __attribute__((weak));
__attribute__((used)) static void *const links_pthread_create = LIBC_BESIDE_PTHREAD_CREATE;

static thread_create_fn *next_create;

static void find_next_create(void)
{
	thread_create_fn *first = NULL;

	ensure_initialized();
	next_create = LIBC_PTHREAD_CREATE;
	if (!next_create) {
		first = dlsym(RTLD_DEFAULT, "pthread_create");
		next_create = dlsym(RTLD_NEXT, "pthread_create");
		if (!next_create)
			next_create = first;
	}
	/* If this library comes after libc, as by dlopen(), the program calls libc's directly. */
	tracker_init(next_create, next_create == first);
}

void spawn_init(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, find_next_create);
}

static int all_equal(const void *a __maybe_unused, const void *b __maybe_unused)
{
	return 0;
}

/*
 * False if another malloc comes first. That may be a sanitizer's, which must be the first to run
 * in a new thread. While the heap is empty, libc is made to allocate something, to see where.
 */
static bool heap_in_use(void)
{
	void *tree = NULL;
	bool in_use;

	if (READ_ONCE(chunk_mapped_bytes))
		return true;
	tsearch(NULL, &tree, all_equal);
	in_use = READ_ONCE(chunk_mapped_bytes);
	tdelete(NULL, &tree, all_equal);
	return in_use;
}

static int create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
		  void *arg)
{
	spawn_init();
	if (!heap_in_use())
		return next_create(thread, attributes, run, arg);
	return tracker_create_thread(thread, attributes, run, arg);
}

/* Weak, so that a program with its own pthread_create() can link the archive. */
__export __attribute__((weak)) int pthread_create(pthread_t *thread,
						  const pthread_attr_t *attributes,
						  void *(*run)(void *), void *arg)
{
	return create(thread, attributes, run, arg);
}

/*
 * libc's thrd_create() bypasses pthread_create(). An int comes back in the low half of the register
 * that a pointer would, and thrd_join() takes only that half.
 */
__export __attribute__((weak)) int thrd_create(thrd_t *thread, thrd_start_t run, void *arg)
{
	int error = create(thread, NULL, (void *(*)(void *))(void (*)(void))run, arg);

	if (!error)
		return thrd_success;
	return error == ENOMEM ? thrd_nomem : thrd_error;
}

#endif
