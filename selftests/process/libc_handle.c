// SPDX-License-Identifier: GPL-2.0
/* The family is ours even where it is looked up in libc itself, as with RTLD_DEEPBIND or ctypes. */
#include <dlfcn.h>
#include <link.h>

#include "load.h"

static void *open_libc(void)
{
	const ElfW(Phdr) * segment;
	const ElfW(Ehdr) * header;
	Dl_info info;

	if (LIBC_IS_MUSL)
		skip("musl's table is left alone");
	check(dladdr(dlsym(RTLD_NEXT, "gnu_get_libc_version"), &info), "libc was not found");
	header = info.dli_fbase;
	for (segment = info.dli_fbase + header->e_phoff; segment->p_type != PT_LOAD;)
		segment++;
	if (segment->p_flags & PF_X)
		skip("this libc's table shares a segment with its code");
	return dlopen(info.dli_fname, RTLD_NOW);
}

TEST(every_name_leads_to_ours, .one_mode = true)
{
	static const char *const names[] = {
		"malloc",	  "free",
		"calloc",	  "realloc",
		"memalign",	  "aligned_alloc",
		"posix_memalign", "valloc",
		"pvalloc",	  "malloc_usable_size",
		"malloc_trim",	  "mallopt",
		"mallinfo",	  "malloc_info",
		"malloc_stats",	  "__libc_malloc",
		"__libc_free",	  "__libc_realloc",
	};
	void *libc = open_libc();

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		check(dlsym(libc, names[i]) == dlsym(RTLD_DEFAULT, names[i]), "%s differs",
		      names[i]);
}

TEST(blocks_change_hands, .one_mode = true)
{
	void *libc = open_libc();
	void *(*its_malloc)(size_t) = dlsym(libc, "malloc");
	void (*its_free)(void *) = dlsym(libc, "free");

	for (size_t size = 8; size < 100 * MiB; size *= 4) {
		its_free(xmalloc(size));
		free(its_malloc(size));
	}
}

TEST(the_table_is_read_only_again, .one_mode = true)
{
	Dl_info info;
	int ends[2];

	dladdr(dlsym(open_libc(), "gnu_get_libc_version"), &info);
	check(!pipe(ends) && write(ends[1], info.dli_fbase, 1) == 1, "pipe: %m");
	check(read(ends[0], info.dli_fbase, 1) < 0 && errno == EFAULT, "it can be written");
}
