// SPDX-License-Identifier: MIT
/*
 * Finds the allocator under test and proves that it is the one asked for: the loader only warns
 * about a preload that it cannot load, and glibc would be measured under another name.
 */
#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <link.h>

#include "pcmalloc.h"
#include "worker.h"

struct target target;
static typeof(pcmalloc_ctl) *target_ctl;

/* dlsym() also searches a library's dependencies, libc among them. This does not. */
static void *own_symbol(void *handle, const char *prefix, const char *name)
{
	struct link_map *library, *owner;
	char symbol[64];
	void *address;
	Dl_info info;

	snprintf(symbol, sizeof(symbol), "%s%s", prefix, name);
	address = dlsym(handle, symbol);
	if (!address || dlinfo(handle, RTLD_DI_LINKMAP, &library) ||
	    !dladdr1(address, &info, (void **)&owner, RTLD_DL_LINKMAP))
		return NULL;
	return owner == library ? address : NULL;
}

static bool bind_functions(void *handle, const char *prefix)
{
	target.malloc = own_symbol(handle, prefix, "malloc");
	target.calloc = own_symbol(handle, prefix, "calloc");
	target.realloc = own_symbol(handle, prefix, "realloc");
	target.free = own_symbol(handle, prefix, "free");
	return target.malloc && target.realloc && target.free;
}

/* @library was preloaded, or is NULL for glibc. Prints its path and, for pcmalloc, its mode. */
void target_bind(const char *library)
{
	const char *name = library ?: LIBC_SO;
	void *handle = dlopen(name, RTLD_NOW | RTLD_NOLOAD);
	struct link_map *map;
	double mode;

	if (!handle || dlinfo(handle, RTLD_DI_LINKMAP, &map))
		errx(1, "%s was not loaded", name);
	if (own_symbol(handle, "", "pcmalloc_bench_empty_preload"))
		handle = dlopen(LIBC_SO, RTLD_NOW | RTLD_NOLOAD);

	if (bind_functions(handle, "")) {
		if (dlsym(RTLD_DEFAULT, "malloc") != target.malloc)
			errx(1, "another library's malloc hides that of %s", name);
	} else if (!bind_functions(handle, "mi_") && !bind_functions(handle, "je_")) {
		errx(1, "%s does not define malloc, realloc and free", name);
	}
	printf("library %s\n", map->l_name);

	target_ctl = own_symbol(handle, "", "pcmalloc_ctl");
	if (target_statistic("mode", &mode))
		printf("mode %.0f\n", mode);
}

bool target_statistic(const char *name, double *value)
{
	u64 number;

	if (!target_ctl || target_ctl(name, &number, NULL))
		return false;
	*value = (double)number;
	return true;
}
