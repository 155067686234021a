// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <gelf.h>
#include <link.h>
#include <spawn.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "../commands.h"
#include "program.h"

/* The kernel's own limits on "#!" lines. */
#define SCRIPT_DEPTH_MAX 4
#define SCRIPT_LINE_MAX 256

/* The linker's name for this command's ELF header. */
extern const ElfW(Ehdr) own_header __asm__("__ehdr_start");

static bool is_executable(const char *path)
{
	struct stat status;

	return !stat(path, &status) && S_ISREG(status.st_mode) && !access(path, X_OK);
}

static char *search_path(const char *command)
{
	const char *at = getenv("PATH");

	if (strchr(command, '/'))
		return is_executable(command) ? format_string("%s", command) : NULL;
	for (at = at ? at : "/bin:/usr/bin";; at++) {
		int length = (int)strcspn(at, ":");
		char *path =
			format_string("%.*s/%s", length ? length : 1, length ? at : ".", command);

		if (is_executable(path))
			return path;
		free(path);
		at += length;
		if (!*at)
			return NULL;
	}
}

/* The interpreter that a script names, or NULL if @fd is no script. */
static char *script_interpreter(int fd)
{
	char line[SCRIPT_LINE_MAX + 1] = "", *rest, *word, *argument;

	if (read(fd, line, SCRIPT_LINE_MAX) < 2 || strncmp(line, "#!", 2) != 0)
		return NULL;
	line[strcspn(line, "\n")] = '\0';
	word = strtok_r(line + 2, " \t", &rest);
	if (!word)
		return NULL;
	argument = strtok_r(NULL, " \t", &rest);
	return search_path(argument && !strcmp(word, "/usr/bin/env") ? argument : word);
}

/* The program's dynamic loader, or NULL. */
static const char *elf_loader(Elf *elf)
{
	size_t size;
	const char *image = elf_rawfile(elf, &size);
	GElf_Phdr segment;

	for (int i = 0; image && gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_INTERP && segment.p_offset < size &&
		    memchr(image + segment.p_offset, '\0', size - segment.p_offset))
			return image + segment.p_offset;
	return NULL;
}

static bool exports_symbol(Elf *elf, const char *wanted)
{
	GElf_Shdr header;
	GElf_Sym symbol;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNSYM)
			continue;
		for (int i = 0; gelf_getsym(elf_getdata(section, NULL), i, &symbol); i++) {
			const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);

			if (symbol.st_shndx != SHN_UNDEF && name && !strcmp(name, wanted))
				return true;
		}
	}
	return false;
}

bool program_has_own_malloc(Elf *elf)
{
	return exports_symbol(elf, "malloc") && !exports_symbol(elf, "pcmalloc_malloc");
}

/* Asks the loader, as ldd does: jemalloc may come in through another library. */
static bool loads_jemalloc(const char *loader, const char *path)
{
	char *argv[] = { (char *)loader, "--list", (char *)path, NULL }, *line = NULL;
	posix_spawn_file_actions_t actions;
	bool found = false;
	size_t capacity;
	pid_t child = 0;
	FILE *listing;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		return false;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
	posix_spawn(&child, loader, &actions, NULL, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	listing = fdopen(ends[0], "r");
	if (!listing)
		fail(EXIT_FAILURE, "out of memory");
	while (getline(&line, &capacity, listing) > 0)
		found |= !!strstr(line, "libjemalloc.so");
	free(line);
	fclose(listing);
	if (child)
		waitpid(child, NULL, 0);
	return found;
}

static void inspect_elf(struct program *program, const char *path, int fd)
{
	const char *loader;
	GElf_Ehdr header;
	Elf *elf;

	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	if (!gelf_getehdr(elf, &header)) {
		elf_end(elf);
		return;
	}
	loader = elf_loader(elf);
	program->dynamic = loader;
	program->musl = loader && strstr(loader, "ld-musl");
	if (header.e_machine != own_header.e_machine ||
	    header.e_ident[EI_CLASS] != own_header.e_ident[EI_CLASS])
		program->obstacle = "is built for another architecture";
	else if (!loader)
		program->obstacle = "is statically linked; link it with libpcmalloc.a instead";
	else if (program_has_own_malloc(elf))
		program->obstacle = "has a malloc of its own built in";
	else
		program->links_jemalloc = loads_jemalloc(loader, path);
	elf_end(elf);
}

/* The loader ignores LD_PRELOAD in a program that gains privileges. */
static void inspect_privileges(struct program *program, const char *path)
{
	struct stat status;

	if (stat(path, &status))
		return;
	if (((status.st_mode & S_ISUID) && status.st_uid != getuid()) ||
	    ((status.st_mode & S_ISGID) && status.st_gid != getgid()))
		program->obstacle = "is setuid or setgid; link it with -lpcmalloc instead";
	else if (getuid() && getxattr(path, "security.capability", NULL, 0) > 0)
		program->obstacle = "has file capabilities; link it with -lpcmalloc instead";
	else if (status.st_mode & (S_ISUID | S_ISGID))
		program->caveat = "is setuid or setgid, so only its owner can preload it";
}

struct program program_inspect(const char *command)
{
	struct program program = { 0 };
	char *path = search_path(command);

	for (int depth = 0; path && depth <= SCRIPT_DEPTH_MAX; depth++) {
		int fd = open(path, O_RDONLY | O_CLOEXEC);
		char *interpreter = fd < 0 ? NULL : script_interpreter(fd);

		if (!interpreter)
			inspect_privileges(&program, path);
		if (!interpreter && !program.obstacle && fd >= 0)
			inspect_elf(&program, path, fd);
		if (fd >= 0)
			close(fd);
		free(path);
		path = interpreter;
	}
	free(path);
	return program;
}
