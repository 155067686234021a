/* SPDX-License-Identifier: MIT */
/*
 * The build id of an ELF file as it is mapped, which stays true when the file is rebuilt. The
 * library reads its own memory with this, and the command another process's.
 */
#ifndef PROFILE_BUILD_ID_H
#define PROFILE_BUILD_ID_H

#include <elf.h>
#include <string.h>

#include "base/compiler.h"

/* Linkers make ids of 8 to 20 bytes. A longer one than this counts as none. */
#define BUILD_ID_BYTES_MAX 64
#define BUILD_ID_HEX_SIZE (2 * BUILD_ID_BYTES_MAX + 1)
/* Bounds the search in memory that only looks like ELF. */
#define BUILD_ID_SEARCH_MAX 64

typedef bool memory_reader(const void *source, u64 address, void *buffer, size_t size);

static inline void build_id_format(char hex[BUILD_ID_HEX_SIZE], const u8 *bytes, size_t size)
{
	for (size_t i = 0; i < size && size <= BUILD_ID_BYTES_MAX; i++) {
		*hex++ = "0123456789abcdef"[bytes[i] >> 4];
		*hex++ = "0123456789abcdef"[bytes[i] & 15];
	}
	*hex = '\0';
}

static inline void build_id_search_notes(char hex[BUILD_ID_HEX_SIZE], memory_reader *read,
					 const void *source, u64 start, const Elf64_Phdr *segment)
{
	size_t alignment = segment->p_align == 8 ? 8 : 4;
	u8 bytes[BUILD_ID_BYTES_MAX] = { 0 };
	struct {
		Elf64_Nhdr header;
		char owner[sizeof(ELF_NOTE_GNU)];
	} note = { 0 };

	for (u64 i = 0, at = 0; i < BUILD_ID_SEARCH_MAX && at < segment->p_filesz; i++) {
		if (!read(source, start + at, &note, sizeof(note)))
			return;
		at = round_up(at + sizeof(note.header) + note.header.n_namesz, alignment);
		if (note.header.n_type == NT_GNU_BUILD_ID &&
		    !memcmp(note.owner, ELF_NOTE_GNU, sizeof(note.owner)) &&
		    note.header.n_descsz <= sizeof(bytes) &&
		    read(source, start + at, bytes, note.header.n_descsz))
			build_id_format(hex, bytes, note.header.n_descsz);
		at = round_up(at + note.header.n_descsz, alignment);
	}
}

/* Leaves "" in @hex if the file whose first byte is at @base has no id, or cannot be read. */
static inline void build_id_read(char hex[BUILD_ID_HEX_SIZE], memory_reader *read,
				 const void *source, u64 base)
{
	u64 linked_base = UINT64_MAX;
	Elf64_Ehdr file = { 0 };
	Elf64_Phdr segment = { 0 };

	hex[0] = '\0';
	if (!read(source, base, &file, sizeof(file)) || memcmp(file.e_ident, ELFMAG, SELFMAG))
		return;
	for (size_t i = 0; i < min_size(file.e_phnum, BUILD_ID_SEARCH_MAX) && !hex[0]; i++) {
		if (!read(source, base + file.e_phoff + i * sizeof(segment), &segment,
			  sizeof(segment)))
			return;
		if (segment.p_type == PT_LOAD && linked_base == UINT64_MAX)
			linked_base = segment.p_vaddr - segment.p_offset;
		/* Notes that are listed before any loaded segment lie in the first one. */
		if (segment.p_type == PT_NOTE)
			build_id_search_notes(hex, read, source,
					      base + (linked_base == UINT64_MAX ?
							      segment.p_offset :
							      segment.p_vaddr - linked_base),
					      &segment);
	}
}

#endif
