// SPDX-License-Identifier: MIT
/* pcmalloc explain CORE|PID ADDRESS: puts what is found into words. */
#include <errno.h>

#include "../profile/process.h"
#include "../target/target_core.h"
#include "address.h"
#include "explain.h"

#define BLANKS " \t\r\n"

/* In hex with or without 0x, as gdb, printf("%p"), dmesg and a JVM print them. */
static u64 parse_address(const char *text)
{
	char *end;
	u64 address;

	errno = 0;
	address = strtoul(text, &end, 16);
	if (errno || end == text || strchr(text, '-') || end[strspn(end, BLANKS ":,")])
		fail_usage("'%s' is not an address; give one in hex, such as 0x7f3a5c0012a0", text);
	return address;
}

static const char *plural(u64 count)
{
	return count == 1 ? "" : "s";
}

static void print_call(const struct memory_map *map, size_t number, u64 address)
{
	for (size_t i = 0; i < map->count; i++) {
		const struct mapping *code = &map->mappings[i];
		struct image_name name = { .path = code->path,
					   .build_id = code->build_id,
					   .pid = code->thread,
					   .start = code->start,
					   .end = code->end };

		if (address >= code->start && address < code->end) {
			explain_frame(number, &name, address - code->base);
			return;
		}
	}
	printf("  #%-2zu %#lx\n", number, address);
}

static void print_stack(const struct target *target, const char *deed,
			const struct call_stack *stack)
{
	struct memory_map map = { 0 };

	if (!stack->depth)
		return;
	if (stack->thread)
		printf("%s by thread %lu:\n", deed, stack->thread);
	else
		printf("%s by:\n", deed);
	profile_read_map(&map, target);
	for (size_t i = 0; i < stack->depth; i++)
		print_call(&map, i, stack->frames[i] - 1);
	memory_map_free(&map);
}

static void print_block(u64 address, const struct finding *finding)
{
	static const char *const kinds[] = {
		[PLACE_SMALL] = "small", [PLACE_MEDIUM] = "medium",   [PLACE_LARGE] = "large",
		[PLACE_HUGE] = "huge",	 [PLACE_SAMPLED] = "sampled", [PLACE_GUARDED] = "guarded",
	};
	static const char *const states[] = {
		[BLOCK_IN_USE] = "in use",
		[BLOCK_FREE] = "free",
		[BLOCK_CACHED] = "free, in cache",
		[BLOCK_ON_ITS_WAY] = "free, on its way back to its arena",
		[BLOCK_CHANGING] = "being allocated or freed",
	};
	u64 offset = address - finding->start, before = finding->start - address;
	u64 after = offset - finding->size;

	if (address < finding->start)
		printf("%lu byte%s before", before, plural(before));
	else if (offset >= finding->size)
		printf("%lu byte%s after", after, plural(after));
	else
		printf("%lu byte%s into", offset, plural(offset));
	printf(" a %s block of %lu byte%s at %#lx, which is %s", kinds[finding->place],
	       finding->size, plural(finding->size), finding->start, states[finding->state]);
	if (finding->state == BLOCK_CACHED)
		printf(" %lu", finding->cache_id);
	putchar('\n');
}

/* What the mapping at @address is, or NULL if the maps have none. */
static char *describe_mapping(const struct target *target, u64 address)
{
	FILE *maps = target_open_maps(target);
	char *line = NULL, *words = NULL;
	size_t capacity = 0;

	while (!words && getline(&line, &capacity, maps) > 0) {
		u64 start, end;
		int name_at = 0;

		line[strcspn(line, "\n")] = '\0';
		if (sscanf(line, "%lx-%lx %*s %*s %*s %*s %n", &start, &end, &name_at) == 2 &&
		    name_at && address >= start && address < end)
			words = format_string("%s, at %#lx-%#lx",
					      line[name_at] ? line + name_at : "anonymous memory",
					      start, end);
	}
	free(line);
	fclose(maps);
	return words;
}

static void print_outside(const struct target *target, u64 address)
{
	const struct core *core = target_core(target);
	const struct core_segment *segment = core ? core_segment_at(core, address) : NULL;
	char *mapping = describe_mapping(target, address);

	if (mapping)
		printf("not in the heap, but in %s\n", make_readable(mapping));
	else if (segment)
		printf("not in the heap, but in anonymous memory, at %#lx-%#lx\n", segment->start,
		       segment->end);
	else
		printf("not in the heap, %s\n",
		       core ? "nor in any mapping that the core lists" : "and not mapped");
	free(mapping);
}

static void explain_address(const struct target *target, u64 address)
{
	struct finding finding;

	find_address(target, address, &finding);
	printf("0x%lx is ", address);
	if (finding.place >= PLACE_SMALL)
		print_block(address, &finding);
	else if (finding.place == PLACE_METADATA)
		printf("in pcmalloc's metadata: %s, at %#lx\n", finding.record, finding.start);
	else if (finding.place == PLACE_FREE_PAGES)
		printf("in no block, but in %lu bytes of free pages at %#lx\n", finding.size,
		       finding.start);
	else if (finding.place == PLACE_SPARE)
		printf("in no block, but in %lu bytes at %#lx that are kept from a freed huge block\n",
		       finding.size, finding.start);
	else if (finding.place == PLACE_RUN_END)
		printf("in no block, but in the %lu unused bytes at %#lx that end a run of blocks\n",
		       finding.size, finding.start);
	else if (finding.place == PLACE_GUARD_POOL)
		printf("in the pool of guarded blocks, where none is remembered\n");
	else
		print_outside(target, address);
	if (finding.explicit_heap)
		printf("in an explicit heap, which is arena %lu\n", finding.arena_index);
	print_stack(target, "allocated", &finding.allocated);
	print_stack(target, "freed", &finding.freed);
}

void explain_addresses(size_t count, char **arguments)
{
	struct target target;

	for (size_t i = 1; i < count; i++)
		parse_address(arguments[i]);
	if (names_file(arguments[0]))
		target_open_core(&target, arguments[0]);
	else
		target_open(&target, arguments[0]);
	if (count == 1 && !target_core(&target)->faulted)
		fail_usage("give an ADDRESS: %s does not record that of a fault", arguments[0]);
	if (count == 1) {
		printf("process %d (%s) died of a fault\n", target.pid, target.name);
		explain_address(&target, target_core(&target)->fault_address);
	}
	for (size_t i = 1; i < count; i++)
		explain_address(&target, parse_address(arguments[i]));
}
