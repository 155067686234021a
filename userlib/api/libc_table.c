// SPDX-License-Identifier: MIT
/*
 * dlsym() on libc's handle, and a library that is opened with RTLD_DEEPBIND, find malloc in libc's
 * own table of symbols, and the blocks then change hands with ours. So where ours is the process's
 * malloc, that table's entries for the family are pointed at ours: all of them, or none.
 *
 * This runs in the first malloc, which comes before dlopen() can bind anything or a thread can
 * start. The loader may be the caller, so its tables are read here and none of its functions is used.
 */
#include <link.h>

#include "api/init.h"
#include "base/os.h"
#include "base/syscall.h"

#if !LIBC_IS_MUSL

/* Several times what glibc has, counting each version of a name. */
#define MAX_ENTRIES 64

static const char family[] =
	"malloc\0free\0cfree\0calloc\0realloc\0reallocarray\0free_sized\0free_aligned_sized\0"
	"memalign\0aligned_alloc\0posix_memalign\0valloc\0pvalloc\0malloc_usable_size\0malloc_trim\0"
	"mallopt\0mallinfo\0mallinfo2\0malloc_info\0malloc_stats\0__libc_malloc\0__libc_free\0"
	"__libc_calloc\0__libc_realloc\0__libc_memalign\0__libc_valloc\0__libc_pvalloc\0";

#define for_each_name(name) for (const char *(name) = family; *(name); (name) += strlen(name) + 1)

/* A static program has none. */
#pragma weak _DYNAMIC

struct table {
	uintptr_t base;
	ElfW(Sym) * symbols;
	const char *names;
	const u32 *gnu_hash, *old_hash;
};

static uintptr_t distance(uintptr_t a, uintptr_t b)
{
	return a > b ? a - b : b - a;
}

/* The loader relocates the addresses in some dynamic sections, and not in others. */
static void *dynamic_address(const struct link_map *object, long tag)
{
	for (const ElfW(Dyn) *entry = object->l_ld; entry && entry->d_tag; entry++) {
		uintptr_t as_is = entry->d_un.d_ptr, moved = as_is + object->l_addr;

		if (entry->d_tag == tag)
			return (void *)(distance(as_is, (uintptr_t)entry) <
							distance(moved, (uintptr_t)entry) ?
						as_is :
						moved);
	}
	return NULL;
}

static struct table table_of(const struct link_map *object)
{
	return (struct table){ .base = object->l_addr,
			       .symbols = dynamic_address(object, DT_SYMTAB),
			       .names = dynamic_address(object, DT_STRTAB),
			       .gnu_hash = dynamic_address(object, DT_GNU_HASH),
			       .old_hash = dynamic_address(object, DT_HASH) };
}

/* The indices among which @name must be, if it is defined at all. Returns the one past the last. */
static u32 candidates(const struct table *table, const char *name, u32 *first)
{
	const u32 *header = table->gnu_hash, *buckets, *chains;
	u32 hash = 5381, end;

	*first = 0;
	if (!header || !header[0])
		return table->old_hash ? table->old_hash[1] : 0;
	buckets = header + 4 + header[2] * sizeof(ElfW(Addr)) / sizeof(u32);
	chains = buckets + header[0];
	while (*name)
		hash = hash * 33 + *name++;
	*first = end = buckets[hash % header[0]];
	while (end && !(chains[end++ - header[1]] & 1))
		;
	return end;
}

/* The first definition of @name that comes after @previous, which may be NULL. */
static ElfW(Sym) * find_after(const struct table *table, const char *name, ElfW(Sym) * previous)
{
	u32 first, end = candidates(table, name, &first);

	if (!table->symbols || !table->names)
		return NULL;
	for (u32 i = previous ? previous - table->symbols + 1 : first; i < end; i++)
		if (table->symbols[i].st_shndx != SHN_UNDEF &&
		    !strcmp(table->names + table->symbols[i].st_name, name))
			return &table->symbols[i];
	return NULL;
}

/* False if any object that is searched before this one has a member of the family, as libc does. */
static bool find_tables(struct table *ours, struct table *libc)
{
	const struct link_map *object = _r_debug.r_map;

	for (; object && object->l_ld != _DYNAMIC; object = object->l_next) {
		struct table earlier = table_of(object);

		for_each_name(name)
			if (find_after(&earlier, name, NULL))
				return false;
	}
	if (object)
		*ours = table_of(object);
	for (; object; object = object->l_next) {
		*libc = table_of(object);
		if (find_after(libc, "gnu_get_libc_version", NULL))
			return true;
	}
	return false;
}

/*
 * The size of libc's first segment, if that is only for reading and holds the table; otherwise 0.
 * Code that was made writable could not run meanwhile, and under some policies never again.
 */
static size_t table_segment_size(const struct table *libc)
{
	const ElfW(Ehdr) *header = (const void *)libc->base;
	size_t offset = (uintptr_t)libc->symbols - libc->base;
	const ElfW(Phdr) * segment;

	/* A prelinked libc has no header at its base. */
	if (offset > MiB)
		return 0;
	for (segment = (const void *)(libc->base + header->e_phoff); segment->p_type != PT_LOAD;)
		segment++;
	return segment->p_flags == PF_R && offset < segment->p_memsz ? segment->p_memsz : 0;
}

void libc_table_redirect(void)
{
	ElfW(Sym) * entries[MAX_ENTRIES];
	ElfW(Addr) values[MAX_ENTRIES];
	struct table ours, libc;
	size_t count = 0, size;

	if (!find_tables(&ours, &libc) || !(size = table_segment_size(&libc)))
		return;
	for_each_name(name) {
		ElfW(Sym) *own = find_after(&ours, name, NULL), *entry = NULL;

		while ((entry = find_after(&libc, name, entry))) {
			if (!own || ELF64_ST_TYPE(entry->st_info) != STT_FUNC ||
			    count == MAX_ENTRIES)
				return;
			entries[count] = entry;
			values[count++] = ours.base + own->st_value - libc.base;
		}
	}
	if (raw_syscall(SYS_mprotect, libc.base, size, PROT_READ | PROT_WRITE))
		return;
	while (count--)
		entries[count]->st_value = values[count];
	raw_syscall(SYS_mprotect, libc.base, size, PROT_READ);
}

#endif
