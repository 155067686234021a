// SPDX-License-Identifier: MIT
/* Names for addresses, from symbol tables and, where there is any, DWARF. */
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "commands.h"
#include "profile.h"

/* libstdc++'s; its header is for C++ only. */
char *__cxa_demangle(const char *name, char *buffer, size_t *length, int *status);

struct symbol {
	u64 start, end;
	const char *name;
};

/* libdw searches symbols linearly, which takes seconds for a database server. */
struct image {
	Dwfl *session;
	Dwfl_Module *module; /* NULL if the file cannot be read */
	struct symbol *symbols; /* by start */
	size_t symbol_count;
};

static int open_regular_file(char *path)
{
	struct stat status;
	int fd = -1;

	if (!stat(path, &status) && S_ISREG(status.st_mode))
		fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	free(path);
	return fd;
}

/* map_files reaches even a file that an upgrade has replaced, but only root may use it. */
static int open_mapped_file(pid_t pid, const struct mapping *mapping)
{
	int fd;

	if (!pid)
		return open_regular_file(format_string("%s", mapping->path));
	fd = open_regular_file(
		format_string("/proc/%d/map_files/%lx-%lx", pid, mapping->start, mapping->end));
	if (fd < 0)
		fd = open_regular_file(format_string("/proc/%d/root%s", pid, mapping->path));
	return fd;
}

/* Of aliases, the shortest comes last and so is the one found: strdup, not __GI___strdup. */
static int by_start(const void *a, const void *b)
{
	const struct symbol *left = a, *right = b;

	if (left->start != right->start)
		return left->start < right->start ? -1 : 1;
	return (int)strlen(right->name) - (int)strlen(left->name);
}

static void load_symbols(struct image *image)
{
	int count = dwfl_module_getsymtab(image->module);

	for (int i = 1; i < count; i++) {
		GElf_Sym entry;
		GElf_Addr start;
		const char *name =
			dwfl_module_getsym_info(image->module, i, &entry, &start, NULL, NULL, NULL);

		if (name && GELF_ST_TYPE(entry.st_info) == STT_FUNC && entry.st_size)
			*append(image->symbols, image->symbol_count) =
				(struct symbol){ start, start + entry.st_size, name };
	}
	if (image->symbols)
		qsort(image->symbols, image->symbol_count, sizeof(struct symbol), by_start);
}

static char *format_build_id(Dwfl_Module *module)
{
	const unsigned char *bits;
	GElf_Addr address;
	int length = dwfl_module_build_id(module, &bits, &address);
	char hex[129];

	if (length <= 0 || 2 * (size_t)length >= sizeof(hex))
		return NULL;
	for (int i = 0; i < length; i++)
		sprintf(hex + 2 * i, "%02x", bits[i]);
	return format_string("%s", hex);
}

static void open_image(struct image *image, pid_t pid, struct mapping *mapping)
{
	/* Looks under /usr/lib/debug/.build-id, and never on the network. */
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = dwfl_build_id_find_debuginfo };
	const char *path = mapping->path;
	int fd;

	if (path[0] != '/')
		return;
	fd = open_mapped_file(pid, mapping);
	if (fd < 0) {
		warn_line("cannot read %s, so its functions have no names", path);
		return;
	}
	image->session = dwfl_begin(&callbacks);
	image->module = dwfl_report_elf(image->session, path, path, fd, mapping->base, false);
	dwfl_report_end(image->session, NULL, NULL);
	if (!image->module) {
		close(fd);
		return;
	}
	load_symbols(image);
	mapping->build_id = format_build_id(image->module);
}

/* A stripped file names few functions: the nearest name would usually be the wrong one. */
static const char *find_symbol(const struct image *image, u64 address)
{
	size_t low = 0, high = image->symbol_count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (image->symbols[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && address < image->symbols[low - 1].end ? image->symbols[low - 1].name : NULL;
}

/* Drops the symbol's version, and demangles. */
static char *readable_name(const char *symbol)
{
	char *name = format_string("%.*s", (int)strcspn(symbol, "@"), symbol);
	char *demangled = strncmp(name, "_Z", 2) ? NULL : __cxa_demangle(name, NULL, NULL, NULL);

	if (!demangled)
		return name;
	free(name);
	return demangled;
}

static char *name_by_offset(const struct location *location)
{
	const struct mapping *mapping = location->mapping;

	if (!mapping || !mapping->path[0])
		return format_string("%#lx", location->address);
	return format_string("%s+%#lx", basename(mapping->path), location->address - mapping->base);
}

static void add_frame(struct location *location, char *function, const char *file, int line)
{
	*append(location->frames, location->frame_count) =
		(struct frame){ function, file ? format_string("%s", file) : NULL, line };
}

static Dwarf_Word number_attribute(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) ? 0 : value;
}

/* Leaves in @file and @line the place in the real function. */
static void add_inlined_frames(struct location *location, Dwfl_Module *module, const char **file,
			       int *line)
{
	Dwarf_Addr bias;
	Dwarf_Die *unit = dwfl_module_addrdie(module, location->address, &bias);
	Dwarf_Die *innermost = NULL, *scopes = NULL;
	Dwarf_Files *files;
	int count = 0;

	*file = dwfl_lineinfo(dwfl_module_getsrc(module, location->address), NULL, line, NULL, NULL,
			      NULL);
	if (unit && !dwarf_getsrcfiles(unit, &files, NULL) &&
	    dwarf_getscopes(unit, location->address - bias, &innermost) > 0)
		count = dwarf_getscopes_die(innermost, &scopes);
	for (int i = 0; i < count; i++) {
		Dwarf_Die *scope = &scopes[i];
		Dwarf_Attribute attribute;
		const char *name;

		if (dwarf_tag(scope) != DW_TAG_inlined_subroutine)
			continue;
		name = dwarf_formstring(
			dwarf_attr_integrate(scope, DW_AT_linkage_name, &attribute));
		add_frame(location,
			  readable_name(name			     ?:
						dwarf_diename(scope) ?:
								       "?"),
			  *file, *line);
		*file = dwarf_filesrc(files, number_attribute(scope, DW_AT_call_file), NULL, NULL);
		*line = number_attribute(scope, DW_AT_call_line);
	}
	free(innermost);
	free(scopes);
}

static void close_image(struct image *image)
{
	dwfl_end(image->session);
	free(image->symbols);
	*image = (struct image){ 0 };
}

void profile_symbolize(struct profile *profile)
{
	const struct mapping *opened = NULL;
	struct image image = { 0 };

	for (size_t i = 0; i < profile->location_count; i++) {
		struct location *location = &profile->locations[i];
		const char *symbol, *file = NULL;
		int line = 0;

		if (location->mapping != opened) {
			close_image(&image);
			opened = location->mapping;
			if (opened)
				open_image(&image, profile->pid,
					   &profile->mappings[opened - profile->mappings]);
		}
		if (image.module)
			add_inlined_frames(location, image.module, &file, &line);
		symbol = find_symbol(&image, location->address);
		add_frame(location, symbol ? readable_name(symbol) : name_by_offset(location), file,
			  line);
	}
	close_image(&image);
}
