// SPDX-License-Identifier: MIT
/* Programs are mostly stripped, so an allocator inside one is known by its messages. */
#include <fcntl.h>
#include <gelf.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../../common/map.h"
#include "../commands.h"
#include "../setup/program.h"
#include "../target/processes.h"
#include "bypass.h"

/* Constants beyond this size are not searched. */
#define CONSTANTS_MAX (256 * MiB)

static const struct {
	const char *names[3]; /* of files, up to a version or an extension */
	const char *remedy;
} runtimes[RUNTIMES] = {
	[RUNTIME_JVM] = { { "libjvm" }, "lower the JVM's -Xmx" },
	[RUNTIME_NODE] = { { "node", "nodejs", "libnode" }, "lower Node's --max-old-space-size" },
	[RUNTIME_DOTNET] = { { "libcoreclr" }, "set .NET's DOTNET_GCHeapHardLimit" },
	[RUNTIME_GO] = { { NULL }, "set Go's GOMEMLIMIT" },
	[RUNTIME_PYTHON] = { { "python", "libpython" },
			     "start Python with PYTHONMALLOC=malloc, so that its small objects come from malloc" },
};

static const struct {
	const char *name, *message;
} allocators[] = {
	{ "jemalloc", "<jemalloc>: " },
	{ "tcmalloc", "Bytes in page heap freelist" },
	{ "mimalloc", "mimalloc: warning: " },
};

/* What one file holds. */
struct contents {
	char *built_in, *library;
	enum runtime runtime; /* RUNTIMES for none */
};

const char *runtime_remedy(enum runtime runtime)
{
	return runtimes[runtime].remedy;
}

static enum runtime runtime_named(const char *file)
{
	size_t length = strcspn(file, ".0123456789 ");
	enum runtime runtime;

	for (runtime = 0; runtime < RUNTIMES; runtime++)
		for (size_t i = 0; i < ARRAY_SIZE(runtimes->names); i++)
			if (runtimes[runtime].names[i] &&
			    strlen(runtimes[runtime].names[i]) == length &&
			    !strncmp(file, runtimes[runtime].names[i], length))
				return runtime;
	return runtime;
}

static const char *allocator_among(Elf_Scn *constants)
{
	const Elf_Data *data = elf_rawdata(constants, NULL);

	for (size_t i = 0; data && data->d_buf && i < ARRAY_SIZE(allocators); i++)
		if (memmem(data->d_buf, data->d_size, allocators[i].message,
			   strlen(allocators[i].message)))
			return allocators[i].name;
	return NULL;
}

static void search_file(struct contents *contents, int fd, const char *file, bool is_program)
{
	const char *allocator = NULL;
	size_t names = 0;
	GElf_Shdr header;
	Elf *elf;

	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	elf_getshdrstrndx(elf, &names);
	for (Elf_Scn *section = NULL;
	     (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
		const char *name = elf_strptr(elf, names, header.sh_name) ?: "";

		if (!strcmp(name, ".go.buildinfo"))
			contents->runtime = RUNTIME_GO;
		else if (!strcmp(name, ".rodata") && header.sh_size <= CONSTANTS_MAX)
			allocator = allocator_among(section);
	}
	if (!allocator && is_program && program_has_own_malloc(elf))
		allocator = "a malloc of its own";
	if (allocator)
		contents->built_in = make_readable(format("%s has %s built in", file, allocator));
	elf_end(elf);
}

static bool is_program_of(pid_t thread, const struct stat *file)
{
	char *link = format("/proc/%d/exe", thread);
	struct stat program;
	bool same = !stat(link, &program) && program.st_dev == file->st_dev &&
		    program.st_ino == file->st_ino;

	free(link);
	return same;
}

static void search_mapped_file(struct contents *contents, pid_t thread, const char *path)
{
	char *inside = format("/proc/%d/root%s", thread, path);
	struct stat status;
	int fd = -1;

	if (!stat(inside, &status) && S_ISREG(status.st_mode))
		fd = open(inside, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	free(inside);
	if (fd < 0)
		return;
	search_file(contents, fd, basename(path), is_program_of(thread, &status));
	close(fd);
}

/* Python has a copy of mimalloc that it does not use, so a known runtime is not searched. */
static struct contents *examine(pid_t thread, const char *path)
{
	struct contents *contents = zeroed_array(1, sizeof(*contents));
	const char *file = basename(path);

	contents->runtime = runtime_named(file);
	if (contents->runtime != RUNTIMES || strstr(file, "pcmalloc"))
		return contents;
	if (!strncmp(file, "lib", strlen("lib")) && strstr(file, "malloc"))
		contents->library = make_readable(format("%s is loaded too", file));
	else if (thread)
		search_mapped_file(contents, thread, path);
	return contents;
}

static bool python_uses_malloc(pid_t thread)
{
	FILE *environment = thread ? process_open(thread, "environ") : NULL;
	static const char setting[] = "PYTHONMALLOC=malloc";
	char *entry = NULL;
	bool found = false;
	size_t capacity;

	while (environment && !found && getdelim(&entry, &capacity, '\0', environment) > 0)
		found = !strncmp(entry, setting, strlen(setting));
	free(entry);
	if (environment)
		fclose(environment);
	return found;
}

struct bypass bypass_find(FILE *maps, pid_t thread)
{
	static void *known_files;
	struct bypass bypass = { 0 };
	char *line = NULL;
	size_t capacity;

	while (getline(&line, &capacity, maps) > 0) {
		const struct contents *contents;
		const char *path = strchr(line, '/');
		char access[5], device[16];
		void **known;
		u64 inode;

		line[strcspn(line, "\n")] = '\0';
		if (!path || sscanf(line, "%*s %4s %*s %15s %lu", access, device, &inode) != 3 ||
		    !strchr(access, 'x'))
			continue;
		known = map_slot(&known_files, format("%s %lu %s", device, inode, path));
		contents = *known = *known ?: examine(thread, path);
		bypass.built_in = bypass.built_in ?: contents->built_in;
		bypass.library = bypass.library ?: contents->library;
		if (contents->runtime != RUNTIMES)
			bypass.runtimes[contents->runtime] = true;
	}
	free(line);
	if (bypass.runtimes[RUNTIME_PYTHON] && python_uses_malloc(thread))
		bypass.runtimes[RUNTIME_PYTHON] = false;
	return bypass;
}
