// SPDX-License-Identifier: GPL-2.0
/*
 * Loading many libraries with thread-local data makes the dynamic linker call malloc() from inside
 * a TLS access. The allocator makes no dynamic TLS access of its own, which could recurse there.
 */
#include <dlfcn.h>
#include <link.h>
#include <sys/sendfile.h>

#include "load.h"

#define THREADS 4
#define COPIES 40 /* well past the spare slots of a thread's TLS vector */

static void *(*tls_address[COPIES])(void);
static pthread_barrier_t loaded;
static __thread volatile bool allocating;

/* Only some versions of libc recurse, so the access itself is what is looked for. */
void *__tls_get_addr(void *index)
{
	static void *(*next)(void *);

	check(!allocating, "the allocator, or a library it calls, uses dynamic TLS");
	if (!next)
		next = dlsym(RTLD_NEXT, "__tls_get_addr");
	return next(index);
}

static void allocate(void)
{
	allocating = true;
	churn(100);
	list_free(list_mixed(MiB));
	allocating = false;
}

/* The dynamic linker takes each copy for a new library with its own TLS. */
static void *load_copy(const char *path)
{
	int from = open(path, O_RDONLY), to = memfd_create("copy", 0);
	char name[64];
	void *handle;

	check(sendfile(to, from, NULL, GiB) > 0, "copying %s: %m", path);
	close(from);
	snprintf(name, sizeof(name), "/proc/self/fd/%d", to);
	handle = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
	check(handle, "%s", dlerror());
	return handle;
}

static void *use_libraries(void *arg)
{
	allocate();
	pthread_barrier_wait(&loaded);
	for (int i = 0; i < COPIES; i++) {
		check(tls_address[i](), "no TLS block for library %d", i);
		allocate();
	}
	return arg;
}

TEST(many_libraries)
{
	void *original = dlopen("libstdc++.so.6", RTLD_LAZY);
	pthread_t threads[THREADS];
	struct link_map *map;

	if (!original || dlinfo(original, RTLD_DI_LINKMAP, &map))
		skip("%s", dlerror());

	pthread_barrier_init(&loaded, NULL, THREADS + 1);
	for (int i = 0; i < THREADS; i++)
		threads[i] = spawn(use_libraries, NULL);
	for (int i = 0; i < COPIES; i++) {
		tls_address[i] = dlsym(load_copy(map->l_name), "__cxa_get_globals");
		check(tls_address[i], "%s", dlerror());
	}
	use_libraries(NULL);
	stop_threads(threads, THREADS);
}
