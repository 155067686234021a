// SPDX-License-Identifier: MIT
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../commands.h"
#include "target_core.h"
#include "unpack.h"

struct source_core {
	struct core core;
	char *maps;
	size_t maps_size;
};

static bool read_memory(const struct target *target, u64 address, void *buffer, size_t size)
{
	const struct source_core *source = target->source;

	if (core_read(&source->core, address, buffer, size))
		return true;
	errno = EFAULT;
	return false;
}

static FILE *open_maps(const struct target *target)
{
	const struct source_core *source = target->source;

	return fmemopen(source->maps, source->maps_size, "r");
}

static const struct target_operations core_operations = {
	.read = read_memory,
	.open_maps = open_maps,
};

static bool is_named_as_core(const char *path)
{
	return !strncmp(basename(path), "core", strlen("core"));
}

bool names_file(const char *argument)
{
	return argument[strspn(argument, "0123456789, \t\r\n")] &&
	       (strchr(argument, '/') || is_named_as_core(argument) || !access(argument, F_OK));
}

bool names_core(const char *argument)
{
	struct stat status;
	bool likely;
	int fd;

	if (!names_file(argument) || stat(argument, &status) || !S_ISREG(status.st_mode))
		return false;
	if (!status.st_size)
		return is_named_as_core(argument);
	fd = open(argument, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	likely = core_is_likely(fd) || is_packed_core(fd);
	close(fd);
	return likely;
}

static struct source_core *load(const char *path)
{
	struct source_core *source = grow_array(NULL, 0, sizeof(*source));
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat status;
	FILE *maps;

	if (fd < 0)
		fail(errno == EACCES ? EXIT_DENIED : EXIT_USAGE, "cannot read %s: %m", path);
	if (!fstat(fd, &status) && S_ISREG(status.st_mode) && is_packed_core(fd)) {
		int packed = fd;

		fd = unpack_core(packed, path);
		close(packed);
	}
	if (!core_load(&source->core, fd))
		fail(EXIT_UNREADABLE, "%s %s", path, source->core.problem);
	if (!source->core.file_count)
		fail(EXIT_UNREADABLE,
		     "%s lists no mapped files; if they were very many, raise kernel.core_file_note_size_limit",
		     path);
	maps = open_memstream(&source->maps, &source->maps_size);
	if (maps)
		core_write_maps(&source->core, maps);
	if (!maps || fclose(maps))
		fail(EXIT_FAILURE, "out of memory");
	return source;
}

/* Every process has written to some file's data, if only to the loader's or its own. */
static bool holds_data(const struct core *core)
{
	for (size_t i = 0; i < core->file_count; i++) {
		const struct core_segment *segment = core_segment_at(core, core->files[i].start);

		if (segment && segment->access & PF_W && segment->stored)
			return true;
	}
	return false;
}

void target_open_core(struct target *target, const char *path)
{
	struct source_core *source = load(path);
	struct target_failure failure = { 0 };

	*target = (struct target){ .operations = &core_operations,
				   .source = source,
				   .failure = &failure,
				   .pid = source->core.pid };
	memcpy(target->name, source->core.name, sizeof(target->name));
	if (!holds_data(&source->core))
		fail(EXIT_UNREADABLE,
		     "%s holds none of the process's data; its coredump_filter must have bit 0 set",
		     path);
	target_attach(target);
	if (failure.code == EXIT_NOT_PCMALLOC)
		fail(failure.code,
		     "%s is the core of process %d (%s), which did not run on pcmalloc", path,
		     target->pid, target->name);
	if (failure.code)
		fail(failure.code, "%s: %s", path, failure.text);
	target->failure = NULL;
}

void target_close_core(struct target *target)
{
	struct source_core *source = target->source;

	close(source->core.fd);
	core_free(&source->core);
	free(source->maps);
	free(source);
}

const struct core *target_core(const struct target *target)
{
	const struct source_core *source = target->source;

	return target->operations == &core_operations ? &source->core : NULL;
}
