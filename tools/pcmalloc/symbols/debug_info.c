// SPDX-License-Identifier: MIT
/*
 * libdw's own search by address is not used. It needs .debug_aranges, which clang leaves out, and
 * it loses inlined functions that are declared in another unit, as they are after LTO.
 */
#include <dwarf.h>

#include "debug_info.h"

/* Deeper entries are ignored, so that a damaged file cannot overflow the stack. */
#define NESTING_MAX 256

struct unit {
	Dwarf_Die lines; /* with -gsplit-dwarf, the skeleton */
	Dwarf_Die root;
	bool indexed; /* at the first lookup: most units have no frame in any stack */
	struct ranges functions; /* owned by a Dwarf_Die each */
};

static int by_start(const void *a, const void *b)
{
	return compare(((const struct range *)a)->start, ((const struct range *)b)->start);
}

/* Returns false if @die has no code. The linker moves the code that it discards to address 0. */
static bool add_ranges(struct ranges *ranges, Dwarf_Die *die, const void *owner)
{
	size_t before = ranges->count;
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		if (start && start < end)
			ranges_add(ranges, start, end, owner);
	return ranges->count > before;
}

struct ranges debug_info_index(Dwarf *dwarf)
{
	struct ranges units = { 0 };
	Dwarf_Die die, split;
	Dwarf_CU *cu = NULL;
	u8 type;

	while (dwarf && !dwarf_get_units(dwarf, cu, &cu, NULL, &type, &die, &split)) {
		struct unit *unit = zeroed_array(1, sizeof(*unit));

		unit->lines = die;
		unit->root = type == DW_UT_skeleton && split.addr ? split : die;
		if (!add_ranges(&units, &die, unit))
			free(unit);
	}
	ranges_sort(&units, by_start);
	return units;
}

/* Functions lie inside namespaces, types and other functions. */
/* NOLINTNEXTLINE(misc-no-recursion): at most NESTING_MAX deep */
static void index_functions(struct unit *unit, Dwarf_Die *parent, unsigned int depth)
{
	Dwarf_Die die;

	if (depth == NESTING_MAX || dwarf_child(parent, &die))
		return;
	do {
		if (dwarf_tag(&die) == DW_TAG_subprogram) {
			Dwarf_Die *function = zeroed_array(1, sizeof(*function));

			*function = die;
			if (!add_ranges(&unit->functions, &die, function))
				free(function);
		}
		index_functions(unit, &die, depth + 1);
	} while (!dwarf_siblingof(&die, &die));
}

static const Dwarf_Die *find_function(struct unit *unit, u64 address)
{
	if (!unit->indexed) {
		index_functions(unit, &unit->root, 0);
		ranges_sort(&unit->functions, by_start);
		unit->indexed = true;
	}
	return ranges_find(&unit->functions, address);
}

/* Moves @scope to its block or inlined call that holds @address, if it has one. */
static bool enter_scope(Dwarf_Die *scope, u64 address)
{
	int status = dwarf_child(scope, scope);

	while (!status && dwarf_haspc(scope, address) <= 0)
		status = dwarf_siblingof(scope, scope);
	return !status;
}

static const char *symbol_of(Dwarf_Die *die)
{
	Dwarf_Attribute name;

	return dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &name)) ?:
		       dwarf_diename(die);
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) ? 0 : value;
}

/* An inlined call says where its caller stands. Only the innermost frame is in the line table. */
size_t debug_info_lookup(const struct ranges *units, u64 address, struct source_frame **frames)
{
	struct unit *unit = (struct unit *)ranges_find(units, address);
	const Dwarf_Die *function = unit ? find_function(unit, address) : NULL;
	Dwarf_Line *line = unit ? dwarf_getsrc_die(&unit->lines, address) : NULL;
	struct source_frame *list = NULL, *frame;
	Dwarf_Files *files = NULL;
	size_t count = 0;

	frame = append(list, count);
	if (function) {
		Dwarf_Die scope = *function;

		frame->symbol = symbol_of(&scope);
		dwarf_getsrcfiles(&unit->lines, &files, NULL);
		while (enter_scope(&scope, address)) {
			if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
				continue;
			frame->file = dwarf_filesrc(files, number_of(&scope, DW_AT_call_file), NULL,
						    NULL);
			frame->line = (int)number_of(&scope, DW_AT_call_line);
			frame = append(list, count);
			frame->symbol = symbol_of(&scope);
		}
	}
	frame->file = dwarf_linesrc(line, NULL, NULL);
	dwarf_lineno(line, &frame->line);
	*frames = list;
	return count;
}
