// SPDX-License-Identifier: MIT
#include <dirent.h>
#include <unistd.h>

#include "../commands.h"
#include "../target/description.h"
#include "../target/processes.h"
#include "../target/target_core.h"
#include "mappings.h"
#include "outside.h"

/*
 * An inaccessible mapping of up to this size marks the one above it as a stack: libc puts a page
 * or two there, and a JVM four. Runtimes that reserve addresses leave gaps of 64 KiB or more.
 */
#define STACK_GUARD_MAX_PAGES 8

struct stack_pointers {
	u64 *list; /* sorted */
	size_t count;
};

/* The file has the call's number and arguments, then the stack pointer and the program counter. */
static u64 blocked_stack_pointer(pid_t pid, const char *thread)
{
	char *name = format("task/%s/syscall", thread), line[256] = "", *last;
	FILE *file = process_open(pid, name);

	free(name);
	if (!file)
		return 0;
	last = fgets(line, sizeof(line), file) ? strrchr(line, ' ') : NULL;
	fclose(file);
	if (!last)
		return 0;
	*last = '\0';
	return strtoul(strrchr(line, ' ') ?: "", NULL, 16);
}

static int by_value(const void *a, const void *b)
{
	return compare(*(const u64 *)a, *(const u64 *)b);
}

/* A thread that is running has none to show. */
static struct stack_pointers find_stack_pointers(const struct target *target)
{
	const struct core *core = target_core(target);
	char *path = format("/proc/%d/task", target->pid);
	DIR *threads = core ? NULL : opendir(path);
	struct stack_pointers pointers = { 0 };

	for (size_t i = 0; core && i < core->thread_count; i++)
		*append(pointers.list, pointers.count) = core->stack_pointers[i];
	for (const struct dirent *entry; threads && (entry = readdir(threads));)
		if (entry->d_name[0] != '.')
			*append(pointers.list, pointers.count) =
				blocked_stack_pointer(target->pid, entry->d_name);
	if (threads)
		closedir(threads);
	free(path);
	if (pointers.count)
		qsort(pointers.list, pointers.count, sizeof(u64), by_value);
	return pointers;
}

static int lies_in(const void *key, const void *element)
{
	const struct vma *vma = key;
	const u64 *address = element;

	return (*address < vma->start) - (*address >= vma->end);
}

static bool is_stack(const struct vmas *vmas, const struct vma *vma,
		     const struct stack_pointers *pointers)
{
	const struct vma *below = vma == vmas->list ? NULL : vma - 1;

	if (pointers->count && bsearch(vma, pointers->list, pointers->count, sizeof(u64), lies_in))
		return true;
	return below && !below->accessible && !below->name[0] && below->end == vma->start &&
	       below->end - below->start <= STACK_GUARD_MAX_PAGES * (u64)getpagesize();
}

static enum outside_kind classify(const struct vmas *vmas, const struct vma *vma,
				  const struct stack_pointers *pointers)
{
	static const char *const shared[] = { "/dev/zero", "/dev/shm/", "/SYSV",
					      "/memfd:", "[anon_shmem:" };

	for (size_t i = 0; i < ARRAY_SIZE(shared); i++)
		if (!strncmp(vma->name, shared[i], strlen(shared[i])))
			return OUTSIDE_SHARED;
	if (vma->name[0] == '/')
		return OUTSIDE_FILES;
	return !strcmp(vma->name, "[stack]") || is_stack(vmas, vma, pointers) ? OUTSIDE_STACKS :
										OUTSIDE_ANONYMOUS;
}

/*
 * The kernel merges the heap's mappings with like neighbours. Returns the RSS of @vma without the
 * heap's part, and moves @start past the heap if that is at its front.
 */
static u64 without_heap(const struct target *target, const struct vma *vma,
			const struct heap_range *range, const struct heap_range *end, u64 *start)
{
	u64 heap = 0, covered = 0, size = vma->end - vma->start;

	for (*start = vma->start; range < end && range->start < vma->end; range++) {
		u64 overlap = sub_or_zero(min_size(range->start + range->size, vma->end),
					  max_size(range->start, vma->start));

		if (range->lazy || !overlap)
			continue;
		covered += overlap;
		/* For a core, the heap's pages are taken to be written, which errs on the low side. */
		heap += target_is_process(target) ? (u64)((double)range->resident *
							  (double)overlap / (double)range->size) :
						    overlap;
		if (range->start <= *start)
			*start += overlap;
	}
	return min_size(sub_or_zero(vma->rss, heap), sub_or_zero(size, covered));
}

struct outside_mappings outside_list(const struct target *target, const struct heap_ranges *heap)
{
	const struct heap_range *range = heap->list, *end = heap->list + heap->count;
	struct stack_pointers pointers = find_stack_pointers(target);
	struct outside_mappings mappings = { 0 };
	struct vmas vmas;
	u64 guard_pool = 0;

	target_read_number(target, 0, VARIABLE_GUARD_POOL, &guard_pool);
	vmas_read(target, &vmas);
	for (const struct vma *vma = vmas.list; vma < vmas.list + vmas.count; vma++) {
		u64 bytes, start;

		while (range < end && range->start + range->size <= vma->start)
			range++;
		bytes = without_heap(target, vma, range, end, &start);
		/* Guarded blocks are from malloc, and would look like stacks. */
		if (!bytes || (guard_pool && vma->start - guard_pool <
						     target_value(target, VALUE_GUARD_POOL_BYTES)))
			continue;
		*append(mappings.list, mappings.count) =
			(struct outside_mapping){ classify(&vmas, vma, &pointers), start, vma->end,
						  bytes, make_readable(format("%s", vma->name)) };
	}
	vmas_free(&vmas);
	free(pointers.list);
	return mappings;
}

void outside_list_free(struct outside_mappings *mappings)
{
	while (mappings->count)
		free(mappings->list[--mappings->count].name);
	free(mappings->list);
}

static void add_to_part(struct outside_part *part, const struct outside_mapping *mapping)
{
	part->bytes += mapping->bytes;
	part->mappings++;
	if (mapping->bytes <= part->largest_bytes)
		return;
	part->largest_bytes = mapping->bytes;
	part->largest_start = mapping->start;
	snprintf(part->largest_name, sizeof(part->largest_name), "%s", mapping->name);
	/* That may have cut a character in two. */
	make_readable(part->largest_name);
}

static int by_bytes(const void *a, const void *b)
{
	return compare(((const struct outside_part *)b)->bytes,
		       ((const struct outside_part *)a)->bytes);
}

struct outside outside_sum(const struct outside_mappings *mappings)
{
	struct outside outside = { 0 };

	for (enum outside_kind kind = 0; kind < OUTSIDE_KINDS; kind++)
		outside.parts[kind].kind = kind;
	for (size_t i = 0; i < mappings->count; i++) {
		add_to_part(&outside.parts[mappings->list[i].kind], &mappings->list[i]);
		outside.bytes += mappings->list[i].bytes;
	}
	qsort(outside.parts, OUTSIDE_KINDS, sizeof(*outside.parts), by_bytes);
	return outside;
}

const char *outside_noun(enum outside_kind kind)
{
	static const char *const nouns[OUTSIDE_KINDS] = {
		[OUTSIDE_STACKS] = "thread stack",
		[OUTSIDE_ANONYMOUS] = "anonymous mapping",
		[OUTSIDE_SHARED] = "shared mapping",
		[OUTSIDE_FILES] = "file mapping",
	};

	return nouns[kind];
}
