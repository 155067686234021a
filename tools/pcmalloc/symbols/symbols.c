// SPDX-License-Identifier: MIT
/* Names come from symbol tables and, where there is any, DWARF. */
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../../common/map.h"
#include "debug_info.h"
#include "debuginfod.h"
#include "demangle.h"
#include "profile/build_id.h"
#include "symbols.h"

#define DELETED_MARK " (deleted)"
#define DEBUG_FOLDER "/usr/lib/debug"

struct image {
	char *path;
	char build_id[BUILD_ID_HEX_SIZE];
	Dwfl_Module *module; /* NULL if there are no names */
	Dwarf_Addr base, dwarf_bias;
	/* Owned by their names. libdw searches linearly, which takes seconds for a database server. */
	struct ranges symbols;
	struct ranges units;
	char *debug_folders; /* libdw keeps pointers to these two */
	Dwfl_Callbacks callbacks;
};

static const char *sysroot = "";

void images_set_sysroot(const char *folder)
{
	struct stat status;

	if (stat(folder, &status))
		fail(EXIT_USAGE, "cannot use '%s' for --sysroot: %m", folder);
	if (!S_ISDIR(status.st_mode))
		fail(EXIT_USAGE,
		     "--sysroot takes a folder, which %s is not; unpack the image first", folder);
	/* libdw takes a relative folder to be beside the file. */
	sysroot =
		folder[0] == '/' ? folder : format("%s/%s", get_current_dir_name() ?: ".", folder);
}

char *image_path_in_sysroot(const char *path)
{
	return format("%s%s", sysroot, path);
}

static int open_regular_file(char *path)
{
	struct stat status;
	int fd = -1;

	if (!stat(path, &status) && S_ISREG(status.st_mode))
		fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	free(path);
	return fd;
}

static bool has_build_id(const struct image_name *name)
{
	return name->build_id && name->build_id[0];
}

static int open_under(const char *root, const struct image_name *name)
{
	const char *mark = strstr(name->path, DELETED_MARK);
	/* What took a deleted file's place may be the same build, if there is an id to tell by. */
	int length = mark && has_build_id(name) ? mark - name->path : INT_MAX;

	return open_regular_file(format("%s%.*s", root, length, name->path));
}

/* The caller frees it. */
static char *root_of(const struct image_name *name)
{
	return name->pid ? format("/proc/%d/root", name->pid) : format("%s", sysroot);
}

/* map_files reaches even a file that an upgrade has replaced, but only root may use it. */
static int open_named_file(const struct image_name *name)
{
	char *root = root_of(name);
	int fd = -1;

	if (name->pid)
		fd = open_regular_file(
			format("/proc/%d/map_files/%lx-%lx", name->pid, name->start, name->end));
	if (fd < 0)
		fd = open_under(root, name);
	free(root);
	return fd;
}

static int open_debug_file(const char *root, const char *build_id)
{
	if (strlen(build_id) <= 2 || build_id[strspn(build_id, "0123456789abcdef")])
		return -1;
	return open_regular_file(
		format("%s" DEBUG_FOLDER "/.build-id/%.2s/%s.debug", root, build_id, build_id + 2));
}

/* Of aliases, the shortest comes last and so is the one found: strdup, not __GI___strdup. */
static int by_start(const void *a, const void *b)
{
	const struct range *left = a, *right = b;

	return compare(left->start, right->start) ?:
		       compare(strlen(right->owner), strlen(left->owner));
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
			ranges_add(&image->symbols, start, start + entry.st_size, name);
	}
	ranges_sort(&image->symbols, by_start);
}

/*
 * As gdb does: by build id, and by .gnu_debuglink beside the file, in .debug there, and under
 * /usr/lib/debug. A process's own root comes first, and the servers in DEBUGINFOD_URLS last.
 * Returns the path to report the file by.
 */
static char *prepare_debug_search(struct image *image, const struct image_name *name)
{
	char *root = root_of(name);
	char *path = format("%s%s", root, name->path);

	free(image->debug_folders);
	image->debug_folders = format(":.debug:%s" DEBUG_FOLDER ":%s" DEBUG_FOLDER ":" DEBUG_FOLDER,
				      root, sysroot);
	image->callbacks = (Dwfl_Callbacks){ .find_debuginfo = debuginfod_find_debug_file,
					     .debuginfo_path = &image->debug_folders };
	free(root);
	return path;
}

enum load_result {
	LOADED,
	UNREADABLE,
	OTHER_BUILD
};

/* Takes over @fd. */
static enum load_result load(struct image *image, const struct image_name *name, int fd)
{
	const unsigned char *bytes = NULL;
	Dwfl_Module *module;
	GElf_Addr address;
	Dwfl *session;
	char *path;
	int size;

	if (fd < 0)
		return UNREADABLE;
	path = prepare_debug_search(image, name);
	session = dwfl_begin(&image->callbacks);
	module = dwfl_report_elf(session, name->path, path, fd, 0, false);
	free(path);
	dwfl_report_end(session, NULL, NULL);
	if (!module) {
		close(fd);
		dwfl_end(session);
		return UNREADABLE;
	}
	size = dwfl_module_build_id(module, &bytes, &address);
	build_id_format(image->build_id, bytes, size > 0 ? size : 0);
	if (name->build_id && name->build_id[0] && strcasecmp(name->build_id, image->build_id)) {
		image->build_id[0] = '\0';
		dwfl_end(session);
		return OTHER_BUILD;
	}
	image->module = module;
	dwfl_module_info(module, NULL, &image->base, NULL, NULL, NULL, NULL, NULL);
	load_symbols(image);
	image->units = debug_info_index(dwfl_module_getdwarf(module, &image->dwarf_bias));
	return LOADED;
}

static const char *hint(const struct image_name *name)
{
	static bool given;

	if (given || name->pid || *sysroot)
		return "";
	given = true;
	if (debuginfod_is_named())
		return "; it did not come from DEBUGINFOD_URLS either, so give --sysroot";
	return "; if it ran elsewhere, give --sysroot or set DEBUGINFOD_URLS";
}

/* With a build id to go by, any file that has it will do. */
static bool load_by_build_id(struct image *image, const struct image_name *name)
{
	return has_build_id(name) &&
	       (load(image, name, open_under(sysroot, name)) == LOADED ||
		load(image, name, open_under("", name)) == LOADED ||
		load(image, name, open_debug_file(sysroot, name->build_id)) == LOADED ||
		load(image, name, open_debug_file("", name->build_id)) == LOADED ||
		(name->path[0] != '[' &&
		 load(image, name, debuginfod_download(name->build_id)) == LOADED));
}

struct image *image_open(const struct image_name *name)
{
	static void *by_build, *by_file;
	const char *wanted_id = name->build_id ?: "";
	void **same_build = map_slot(&by_build, format("%s %s", wanted_id, name->path)),
	     **same_file;
	struct stat status = { 0 };
	enum load_result result;
	struct image *image;
	int fd;

	if (*same_build)
		return *same_build;
	/* One path is a different file in each container. */
	fd = open_named_file(name);
	if (fd >= 0)
		fstat(fd, &status);
	same_file = map_slot(&by_file, format("%lx %lx %s %s", (u64)status.st_dev,
					      (u64)status.st_ino, wanted_id, name->path));
	if (*same_file) {
		if (fd >= 0)
			close(fd);
		return *same_file;
	}
	*same_file = image = zeroed_array(1, sizeof(*image));
	image->path = format("%s", name->path);
	result = load(image, name, fd);
	if (result == LOADED || load_by_build_id(image, name)) {
		*same_build = wanted_id[0] ? image : NULL;
		return image;
	}
	/* The kernel's own mappings, such as [vdso], have no file. */
	if (name->path[0] == '[')
		return image;
	if (result == OTHER_BUILD)
		warn_line("%s is not the build that ran (id %s), so its functions have no names%s",
			  name->path, wanted_id, hint(name));
	else
		warn_line("cannot read %s, so its functions have no names%s", name->path,
			  hint(name));
	return image;
}

const char *image_build_id(const struct image *image)
{
	return image->build_id;
}

size_t image_lookup(const struct image *image, u64 offset, struct frame **frames)
{
	u64 address = image->base + offset;
	struct source_frame *sources;
	size_t count = debug_info_lookup(&image->units, address - image->dwarf_bias, &sources);

	/* The symbol table has the full name even of a function with internal linkage. */
	sources[0].symbol = ranges_find(&image->symbols, address) ?: sources[0].symbol;
	*frames = zeroed_array(count, sizeof(**frames));
	for (size_t i = 0; i < count; i++) {
		const struct source_frame *source = &sources[count - 1 - i];
		struct frame *frame = &(*frames)[i];

		frame->function = make_readable(
			source->symbol ? demangle(source->symbol) :
					 format("%s+%#lx", basename(image->path), offset));
		frame->file = source->file ? make_readable(format("%s", source->file)) : NULL;
		frame->line = source->line;
	}
	free(sources);
	return count;
}
