// SPDX-License-Identifier: MIT
/* Stand-ins for what libgcc expects of the glibc that it was built for, which may be a later one. */
#include <link.h>

#include "base/compiler.h"

#if !GLIBC_FROM(35)

/* As glibc has it on x86-64 and arm64. The unwinder reads only the last. */
struct dl_find_object {
	unsigned long long flags;
	void *map_start, *map_end, *link_map, *eh_frame;
};

struct search {
	uintptr_t address;
	void *eh_frame;
};

static int search_object(struct dl_phdr_info *object, size_t size __maybe_unused, void *argument)
{
	struct search *search = argument;
	bool inside = false;

	search->eh_frame = NULL;
	for (int i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
		uintptr_t start = object->dlpi_addr + segment->p_vaddr;

		if (segment->p_type == PT_GNU_EH_FRAME)
			search->eh_frame = (void *)start;
		inside |= segment->p_type == PT_LOAD && search->address - start < segment->p_memsz;
	}
	return inside;
}

/* The linker's --wrap gives these names. */
int __real__dl_find_object(void *address, struct dl_find_object *result) __if_present;
int __wrap__dl_find_object(void *address, struct dl_find_object *result);

/* Prefers libc's _dl_find_object(), which takes no lock. */
int __wrap__dl_find_object(void *address, struct dl_find_object *result)
{
	struct search search = { .address = (uintptr_t)address };

	if (__real__dl_find_object)
		return __real__dl_find_object(address, result);
	if (!dl_iterate_phdr(search_object, &search))
		return -1;
	*result = (struct dl_find_object){ .eh_frame = search.eh_frame };
	return 0;
}

#endif

#if LIBC_IS_MUSL && defined(__aarch64__)

unsigned long __getauxval(unsigned long type);

/* For choosing among atomic instructions. Weak, since a static musl has it. */
__attribute__((weak)) unsigned long __getauxval(unsigned long type)
{
	return getauxval(type);
}

#endif
