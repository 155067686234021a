// SPDX-License-Identifier: GPL-2.0
/*
 * libFuzzer target: the input is a core file, as its differences from a small valid one. It must be
 * refused with a reason, or give all the memory that it claims to hold, and a line for each file.
 */
#include <assert.h>
#include <elf.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/procfs.h>
#include <unistd.h>

#include "../../tools/pcmalloc/commands.h"
#include "../../tools/pcmalloc/target/core_file.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

extern const Elf64_Ehdr __ehdr_start;

#define NOTE(name, type)                 \
	struct __attribute__((packed)) { \
		Elf64_Nhdr header;       \
		char owner[8];           \
		type content;            \
	} name
#define NOTE_START(type, content) { sizeof("CORE"), sizeof(content), type }, "CORE"

struct file_list {
	u64 count, unit, ranges[2][3];
	char paths[16];
};

struct small_core {
	Elf64_Ehdr header;
	Elf64_Phdr segments[3];
	struct notes {
		NOTE(files, struct file_list);
		NOTE(process, struct elf_prpsinfo);
		NOTE(signal, siginfo_t);
	} notes;
	char memory[128];
};

static const struct small_core valid = {
	.header = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
				 EV_CURRENT },
		    .e_type = ET_CORE,
		    .e_version = EV_CURRENT,
		    .e_phoff = offsetof(struct small_core, segments),
		    .e_phentsize = sizeof(Elf64_Phdr),
		    .e_phnum = 3 },
	.segments = { { PT_NOTE, 0, offsetof(struct small_core, notes), 0, 0, sizeof(struct notes),
			0, 4 },
		      { PT_LOAD, PF_R, offsetof(struct small_core, memory), 64, 0, 64, 64, 1 },
		      { PT_LOAD, PF_W, offsetof(struct small_core, memory) + 64, 128, 0, 64, 128,
			1 } },
	.notes = { { NOTE_START(NT_FILE, struct file_list),
		     { 2, 64, { { 64, 128, 0 }, { 128, 256, 1 } }, "/one\0/two" } },
		   { NOTE_START(NT_PRPSINFO, struct elf_prpsinfo), { .pr_pid = 1 } },
		   { NOTE_START(NT_SIGINFO, siginfo_t), { .si_signo = SIGSEGV, .si_code = 1 } } },
};

static void check_memory(const struct core *core)
{
	char bytes[256];

	for (size_t i = 0; i < core->segment_count; i++) {
		const struct core_segment *segment = &core->segments[i];

		core_read(core, segment->end - 100, bytes, sizeof(bytes));
		/* Segments may overlap, and then the other one answers. */
		if (segment->stored &&
		    core_segment_at(core, segment->start + segment->stored - 1) == segment)
			assert(core_read(core, segment->start + segment->stored - 1, bytes, 1));
	}
}

static void check_maps(const struct core *core)
{
	size_t size, lines = 0;
	char *text;
	FILE *maps = open_memstream(&text, &size);

	core_write_maps(core, maps);
	fclose(maps);
	for (size_t i = 0; i < size; i++)
		lines += text[i] == '\n';
	assert(lines == core->file_count);
	free(text);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct small_core file = valid;
	struct core core = { 0 };
	int fd = memfd_create("core", 0);
	/* A byte past the differences cuts the file short. */
	size_t length =
		size > sizeof(file) ? sizeof(file) * data[sizeof(file)] / 255 : sizeof(file);

	file.header.e_machine = __ehdr_start.e_machine;
	for (size_t i = 0; i < min_size(size, sizeof(file)); i++)
		((u8 *)&file)[i] ^= data[i];
	assert(write(fd, &file, length) == (ssize_t)length);
	if (core_load(&core, fd)) {
		check_memory(&core);
		check_maps(&core);
	} else {
		assert(size && *core.problem);
	}
	core_free(&core);
	close(fd);
	return 0;
}
