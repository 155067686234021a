// SPDX-License-Identifier: MIT
/* Names come from symbol tables and, where there is any, DWARF. */
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../commands.h"
#include "profile/build_id.h"
#include "symbols.h"

#define DELETED_MARK " (deleted)"

/* libstdc++'s; its header is for C++ only. */
char *__cxa_demangle(const char *name, char *buffer, size_t *length, int *status);

struct symbol {
	u64 start, end;
	const char *name;
};

struct image {
	struct image *next;
	char *path, *wanted_id;
	struct stat status; /* of the file at that path, which differs between containers */
	char build_id[BUILD_ID_HEX_SIZE];
	Dwfl_Module *module; /* NULL if there are no names */
	Dwarf_Addr base;
	/* By start. libdw searches linearly, which takes seconds for a database server. */
	struct symbol *symbols;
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
static int open_named_file(const struct image_name *name)
{
	const char *mark = strstr(name->path, DELETED_MARK);
	/* What took a deleted file's place may be the same build, if there is an id to tell by. */
	int length = mark && name->build_id && name->build_id[0] ? mark - name->path : INT_MAX;
	int fd;

	if (!name->pid)
		return open_regular_file(format_string("%.*s", length, name->path));
	fd = open_regular_file(
		format_string("/proc/%d/map_files/%lx-%lx", name->pid, name->start, name->end));
	if (fd < 0)
		fd = open_regular_file(
			format_string("/proc/%d/root%.*s", name->pid, length, name->path));
	/* The process may be in a chroot, or gone. */
	if (fd < 0 && name->build_id && name->build_id[0])
		fd = open_regular_file(format_string("%.*s", length, name->path));
	return fd;
}

static int open_debug_file(const char *build_id)
{
	if (strlen(build_id) <= 2 || build_id[strspn(build_id, "0123456789abcdef")])
		return -1;
	return open_regular_file(
		format_string("/usr/lib/debug/.build-id/%.2s/%s.debug", build_id, build_id + 2));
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

enum load_result {
	LOADED,
	UNREADABLE,
	OTHER_BUILD
};

/* Takes over @fd. */
static enum load_result load(struct image *image, int fd)
{
	/* Looks under /usr/lib/debug/.build-id, and never on the network. */
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = dwfl_build_id_find_debuginfo };
	const unsigned char *bytes = NULL;
	Dwfl_Module *module;
	GElf_Addr address;
	Dwfl *session;
	int size;

	if (fd < 0)
		return UNREADABLE;
	session = dwfl_begin(&callbacks);
	module = dwfl_report_elf(session, image->path, image->path, fd, 0, false);
	dwfl_report_end(session, NULL, NULL);
	if (!module) {
		close(fd);
		dwfl_end(session);
		return UNREADABLE;
	}
	size = dwfl_module_build_id(module, &bytes, &address);
	build_id_format(image->build_id, bytes, size > 0 ? size : 0);
	if (image->wanted_id[0] && strcasecmp(image->wanted_id, image->build_id)) {
		image->build_id[0] = '\0';
		dwfl_end(session);
		return OTHER_BUILD;
	}
	image->module = module;
	dwfl_module_info(module, NULL, &image->base, NULL, NULL, NULL, NULL, NULL);
	load_symbols(image);
	return LOADED;
}

struct image *image_open(const struct image_name *name)
{
	static struct image *images;
	const char *wanted_id = name->build_id ?: "";
	int fd = open_named_file(name);
	struct stat status = { 0 };
	enum load_result result;
	struct image *image;

	if (fd >= 0)
		fstat(fd, &status);
	for (image = images; image; image = image->next) {
		bool same_file = image->status.st_dev == status.st_dev &&
				 image->status.st_ino == status.st_ino;

		if (strcmp(image->path, name->path) || strcmp(image->wanted_id, wanted_id) ||
		    !(same_file || (wanted_id[0] && image->module)))
			continue;
		if (fd >= 0)
			close(fd);
		return image;
	}
	image = grow_array(NULL, 0, sizeof(*image));
	*image = (struct image){ .next = images,
				 .path = format_string("%s", name->path),
				 .wanted_id = format_string("%s", wanted_id),
				 .status = status };
	images = image;
	result = load(image, fd);
	/* The kernel's own mappings, such as [vdso], have no file. */
	if (result == LOADED || name->path[0] == '[' ||
	    load(image, open_debug_file(wanted_id)) == LOADED)
		return image;
	if (result == OTHER_BUILD)
		warn_line("%s is not the build that ran (id %s), so its functions have no names",
			  name->path, wanted_id);
	else
		warn_line("cannot read %s, so its functions have no names", name->path);
	return image;
}

const char *image_build_id(const struct image *image)
{
	return image->build_id;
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

struct place {
	struct frame *frames;
	size_t frame_count;
};

static void add_frame(struct place *place, char *function, const char *file, int line)
{
	char *path = file ? make_readable(format_string("%s", file)) : NULL;

	*append(place->frames, place->frame_count) =
		(struct frame){ make_readable(function), path, line };
}

static Dwarf_Word number_attribute(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) ? 0 : value;
}

/* Leaves in @file and @line the place in the real function. */
static void add_inlined_frames(struct place *place, Dwfl_Module *module, u64 address,
			       const char **file, int *line)
{
	Dwarf_Addr bias;
	Dwarf_Die *unit = dwfl_module_addrdie(module, address, &bias);
	Dwarf_Die *innermost = NULL, *scopes = NULL;
	Dwarf_Files *files;
	int count = 0;

	*file = dwfl_lineinfo(dwfl_module_getsrc(module, address), NULL, line, NULL, NULL, NULL);
	if (unit && !dwarf_getsrcfiles(unit, &files, NULL) &&
	    dwarf_getscopes(unit, address - bias, &innermost) > 0)
		count = dwarf_getscopes_die(innermost, &scopes);
	for (int i = 0; i < count; i++) {
		Dwarf_Die *scope = &scopes[i];
		Dwarf_Attribute attribute;
		const char *name;

		if (dwarf_tag(scope) != DW_TAG_inlined_subroutine)
			continue;
		name = dwarf_formstring(
			dwarf_attr_integrate(scope, DW_AT_linkage_name, &attribute));
		name = name ?: dwarf_diename(scope);
		add_frame(place, readable_name(name ?: "?"), *file, *line);
		*file = dwarf_filesrc(files, number_attribute(scope, DW_AT_call_file), NULL, NULL);
		*line = number_attribute(scope, DW_AT_call_line);
	}
	free(innermost);
	free(scopes);
}

size_t image_lookup(const struct image *image, u64 offset, struct frame **frames)
{
	const char *symbol = find_symbol(image, image->base + offset), *file = NULL;
	struct place place = { 0 };
	int line = 0;

	if (image->module)
		add_inlined_frames(&place, image->module, image->base + offset, &file, &line);
	add_frame(&place,
		  symbol ? readable_name(symbol) :
			   format_string("%s+%#lx", basename(image->path), offset),
		  file, line);
	*frames = place.frames;
	return place.frame_count;
}
