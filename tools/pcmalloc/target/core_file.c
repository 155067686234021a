// SPDX-License-Identifier: MIT
/*
 * libelf reads the headers and splits the notes. Memory is read on demand, so a look at a core of
 * many gigabytes costs only the heap's metadata.
 */
#include <gelf.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/procfs.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../commands.h"
#include "core_file.h"

/* The kernel allows 16 MiB of file names, and a thread takes up to 12 KiB. */
#define NOTES_BYTES_MAX GiB
/* Ubuntu keeps a core inside a report of this form. */
#define APPORT_MAGIC "ProblemType: "

/* Of the stack pointer among a thread's registers. */
#if defined(__x86_64__)
#define STACK_POINTER_INDEX 19
#elif defined(__aarch64__)
#define STACK_POINTER_INDEX 31
#endif

/* The linker's name for this program's own header. */
extern __hidden const Elf64_Ehdr __ehdr_start;

__printf(2, 3) static bool refuse(struct core *core, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(core->problem, sizeof(core->problem), format, args);
	va_end(args);
	return false;
}

static bool refuse_short(struct core *core, u64 size, u64 needed)
{
	return refuse(
		core,
		"is cut short: it has %lu bytes of %lu or more; check 'ulimit -c', the free space and the copy",
		size, needed);
}

static bool starts_with(int fd, const char *magic)
{
	char start[16];

	return pread(fd, start, sizeof(start), 0) >= (ssize_t)strlen(magic) &&
	       !memcmp(start, magic, strlen(magic));
}

bool core_is_likely(int fd)
{
	return starts_with(fd, ELFMAG) || starts_with(fd, APPORT_MAGIC);
}

/* Comes before libelf, which gives one error for all of these. */
static bool check_header(struct core *core, u64 size)
{
	Elf64_Ehdr header;
	u64 needed;

	if (starts_with(core->fd, APPORT_MAGIC))
		return refuse(core, "is a crash report; get the core out of it with apport-unpack");
	if (!size)
		return refuse(core, "is empty; check 'ulimit -c' and the free space");
	if (!starts_with(core->fd, ELFMAG))
		return refuse(core, "is not a core file");
	if (pread(core->fd, &header, sizeof(header), 0) != sizeof(header))
		return refuse_short(core, size, sizeof(header));
	if (header.e_type != ET_CORE && header.e_type != __builtin_bswap16(ET_CORE))
		return refuse(core, "is a program or a library, not a core file");
	if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != __ehdr_start.e_machine ||
	    header.e_ident[EI_DATA] != __ehdr_start.e_ident[EI_DATA])
		return refuse(core, "is from another architecture; read it on such a machine");
	/* With that many segments, their true number is in a section header at the very end. */
	needed = header.e_phnum == PN_XNUM ? header.e_shoff + sizeof(Elf64_Shdr) :
					     header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr);
	return needed <= size || refuse_short(core, size, needed);
}

/* A count, the unit of offsets, a range for each file, and then their names. */
static bool read_files(struct core *core, const char *note, size_t size)
{
	const char *path, *end = note + size;
	u64 head[2], range[3];

	if (size < sizeof(head))
		return false;
	memcpy(head, note, sizeof(head));
	if (head[0] > (size - sizeof(head)) / sizeof(range))
		return false;
	path = note + sizeof(head) + head[0] * sizeof(range);
	for (size_t i = 0; i < head[0]; i++, path += strlen(path) + 1) {
		if (!memchr(path, '\0', end - path))
			return false;
		memcpy(range, note + sizeof(head) + i * sizeof(range), sizeof(range));
		*append(core->files, core->file_count) =
			(struct core_mapped_file){ range[0], range[1], range[2] * head[1],
						   format_string("%s", path) };
	}
	return true;
}

static bool read_note(struct core *core, u32 type, const char *note, size_t size)
{
	struct elf_prpsinfo process;
	siginfo_t signal;

	if (type == NT_PRPSINFO && size >= sizeof(process)) {
		memcpy(&process, note, sizeof(process));
		core->pid = process.pr_pid;
		memcpy(core->name, process.pr_fname, sizeof(core->name));
		make_printable(core->name, sizeof(core->name));
	} else if (type == NT_SIGINFO && size >= sizeof(signal) && !core->faulted) {
		memcpy(&signal, note, sizeof(signal));
		/* One that was sent, or that the CPU gave no address for, does not count. */
		core->faulted = (signal.si_signo == SIGSEGV || signal.si_signo == SIGBUS) &&
				signal.si_code > 0 && signal.si_code != SI_KERNEL;
		core->fault_address = (uintptr_t)signal.si_addr;
	}
#ifdef STACK_POINTER_INDEX
	if (type == NT_PRSTATUS && size >= sizeof(struct elf_prstatus))
		memcpy(append(core->stack_pointers, core->thread_count),
		       note + offsetof(struct elf_prstatus, pr_reg[STACK_POINTER_INDEX]),
		       sizeof(u64));
#endif
	return type != NT_FILE || read_files(core, note, size);
}

static bool read_notes(struct core *core, Elf *elf, const GElf_Phdr *header)
{
	Elf_Data *data =
		elf_getdata_rawchunk(elf, (off_t)header->p_offset, header->p_filesz, ELF_T_NHDR);
	size_t at = 0, owner, content;
	GElf_Nhdr note;

	while (data && (at = gelf_getnote(data, at, &note, &owner, &content))) {
		const char *bytes = data->d_buf;

		if (note.n_namesz == sizeof("CORE") &&
		    !memcmp(bytes + owner, "CORE", sizeof("CORE")) &&
		    !read_note(core, note.n_type, bytes + content, note.n_descsz))
			return false;
	}
	return data;
}

static bool read_segments(struct core *core, Elf *elf, u64 size)
{
	u64 needed = 0, notes = 0, end;
	GElf_Phdr header;
	size_t count;

	if (!elf || elf_getphdrnum(elf, &count))
		return refuse(core, "is damaged: %s", elf_errmsg(-1));
	for (size_t i = 0; i < count; i++) {
		if (!gelf_getphdr(elf, (int)i, &header))
			return refuse(core, "is damaged: %s", elf_errmsg(-1));
		if (__builtin_add_overflow(header.p_offset, header.p_filesz, &end) ||
		    header.p_vaddr + header.p_memsz < header.p_vaddr)
			return refuse(core, "is damaged: a segment has an impossible size");
		needed = max_size(needed, header.p_filesz ? end : 0);
		if (header.p_type == PT_LOAD && header.p_memsz)
			*append(core->segments, core->segment_count) = (struct core_segment){
				header.p_vaddr, header.p_vaddr + header.p_memsz, header.p_offset,
				min_size(header.p_filesz, header.p_memsz), header.p_flags
			};
		if (header.p_type != PT_NOTE || end > size)
			continue;
		notes += header.p_filesz;
		if (notes > min_size(size, NOTES_BYTES_MAX) || !read_notes(core, elf, &header))
			return refuse(core, "is damaged: its notes cannot be read");
	}
	if (needed > size)
		return refuse_short(core, size, needed);
	return core->pid > 0 || refuse(core, "is not the core of a Linux process");
}

static int by_start(const void *a, const void *b)
{
	const struct core_segment *left = a, *right = b;

	return (left->start > right->start) - (left->start < right->start);
}

bool core_load(struct core *core, int fd)
{
	struct stat status;
	bool loaded;
	Elf *elf;

	core->fd = fd;
	if (fstat(fd, &status) || !S_ISREG(status.st_mode))
		return refuse(core, "is not a regular file, which a core must be");
	if (!check_header(core, status.st_size))
		return false;
	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	loaded = read_segments(core, elf, status.st_size);
	elf_end(elf);
	/* With the sysctl core_sort_vma, the kernel writes them by size. */
	if (core->segments)
		qsort(core->segments, core->segment_count, sizeof(*core->segments), by_start);
	return loaded;
}

void core_free(struct core *core)
{
	for (size_t i = 0; i < core->file_count; i++)
		free(core->files[i].path);
	free(core->files);
	free(core->segments);
	free(core->stack_pointers);
}

static int compare_address(const void *key, const void *element)
{
	const struct core_segment *segment = element;
	const u64 *address = key;

	return (*address >= segment->end) - (*address < segment->start);
}

const struct core_segment *core_segment_at(const struct core *core, u64 address)
{
	return core->segments ? bsearch(&address, core->segments, core->segment_count,
					sizeof(*core->segments), compare_address) :
				NULL;
}

bool core_read(const struct core *core, u64 address, void *buffer, size_t size)
{
	while (size) {
		const struct core_segment *segment = core_segment_at(core, address);
		u64 offset = segment ? address - segment->start : 0;
		ssize_t got;

		if (!segment || offset >= segment->stored)
			return false;
		got = pread(core->fd, buffer, min_size(size, segment->stored - offset),
			    (off_t)(segment->position + offset));
		if (got <= 0)
			return false;
		buffer = (char *)buffer + got;
		address += got;
		size -= got;
	}
	return true;
}

void core_write_maps(const struct core *core, FILE *out)
{
	for (size_t i = 0; i < core->file_count; i++) {
		const struct core_mapped_file *file = &core->files[i];
		const struct core_segment *segment = core_segment_at(core, file->start);
		/* gcore lists no segment for what it leaves out, and code is among that. */
		u32 access = segment ? segment->access : PF_R | PF_X;

		fprintf(out, "%lx-%lx %c%c%cp %08lx 00:00 0 ", file->start, file->end,
			access & PF_R ? 'r' : '-', access & PF_W ? 'w' : '-',
			access & PF_X ? 'x' : '-', file->offset);
		for (const char *at = file->path; *at; at++)
			fputc(*at == '\n' ? '?' : *at, out);
		fputc('\n', out);
	}
}
