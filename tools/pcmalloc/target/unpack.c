// SPDX-License-Identifier: MIT
/*
 * A core is read at random, so it is unpacked into a file, with holes for its pages of zeros. Its
 * ELF headers come first and give its length: what is no core, or too long, is refused at once.
 */
#include <archive.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>
#include <zlib.h>

#include "../commands.h"
#include "unpack.h"

/* Twice what systemd stores by default. */
#define UNPACKED_BYTES_MAX (64 * GiB)
/* A stream says how much memory its decoder needs. "xz -9" asks for 65 MiB, "zstd --long" for 128. */
#define DATA_BYTES_MAX (512 * MiB)
/* The first piece holds the most program headers that a core can count in its ELF header. */
#define PIECE_BYTES (4 * MiB)
#define HOLE_BYTES (4 * KiB)

struct packed {
	const char *path;
	gzFile file;
	struct archive *archive;
	char input[64 * KiB];
};

static gzFile open_from_start(int fd)
{
	gzFile file = lseek(fd, 0, SEEK_SET) ? NULL : gzdopen(dup(fd), "r");

	if (!file)
		fail(EXIT_FAILURE, "cannot read the file: %m");
	return file;
}

bool is_packed_core(int fd)
{
	/* Of zstd, lz4, xz, and the frame with which pzstd starts. */
	static const char magics[][SELFMAG + 1] = { "\x28\xb5\x2f\xfd", "\x04\x22\x4d\x18",
						    "\xfd\x37\x7a\x58", "\x50\x2a\x4d\x18" };
	gzFile file = open_from_start(fd);
	char start[SELFMAG + 1] = "";
	bool packed;
	int size, error;

	/* gzread() would go on past the bytes wanted, to damage that is for unpack_core() to report. */
	gzbuffer(file, 2);
	size = gzread(file, start, SELFMAG);
	gzerror(file, &error);
	packed = !gzdirect(file) && ((error && size < SELFMAG) || !strcmp(start, ELFMAG));
	for (size_t i = 0; i < ARRAY_SIZE(magics); i++)
		packed |= !strcmp(start, magics[i]);
	gzclose(file);
	return packed;
}

/* libarchive ignores gzip's checksum. zlib checks it, and passes the other formats through. */
static la_ssize_t read_input(struct archive *archive __maybe_unused, void *context,
			     const void **buffer)
{
	struct packed *packed = context;
	int size = gzread(packed->file, packed->input, sizeof(packed->input)), error;
	const char *why = gzerror(packed->file, &error);

	if (error)
		fail(EXIT_UNREADABLE, "%s is cut short or damaged: %s", packed->path,
		     strstr(why, ": ") ? strstr(why, ": ") + 2 : why);
	*buffer = packed->input;
	return size;
}

static __noreturn void fail_to_unpack(const struct packed *packed)
{
	if (archive_errno(packed->archive) == ENOMEM)
		fail(EXIT_UNREADABLE,
		     "%s is damaged, or takes too much memory to unpack; the limit is %s",
		     packed->path, format_size(DATA_BYTES_MAX).text);
	fail(EXIT_UNREADABLE, "%s is cut short or damaged: %s", packed->path,
	     archive_error_string(packed->archive) ?: "it cannot be unpacked");
}

static void open_packed(struct packed *packed, int fd)
{
	struct archive *archive = packed->archive = archive_read_new();
	struct archive_entry *entry;

	if (!archive)
		fail(EXIT_FAILURE, "out of memory");
	packed->file = open_from_start(fd);
	archive_read_support_filter_zstd(archive);
	archive_read_support_filter_xz(archive);
	archive_read_support_filter_lz4(archive);
	archive_read_support_format_raw(archive);
	if (archive_read_open(archive, packed, NULL, read_input, NULL) ||
	    archive_read_next_header(archive, &entry))
		fail_to_unpack(packed);
}

/* Fills @piece, unless the stream ends first. */
static size_t read_piece(const struct packed *packed, char *piece)
{
	la_ssize_t size = archive_read_data(packed->archive, piece, PIECE_BYTES);

	if (size < 0)
		fail_to_unpack(packed);
	return size;
}

static u64 end_of(u64 offset, u64 size)
{
	return offset + size < offset ? UINT64_MAX : offset + size;
}

/* Where the last segment or the section headers end; 0 if @piece starts no 64-bit core. */
static u64 declared_length(const char *piece, size_t size)
{
	const Elf64_Ehdr *header = (const void *)piece;
	u64 length, at = header->e_phoff;
	Elf64_Phdr segment;

	if (size < sizeof(*header) || memcmp(piece, ELFMAG, SELFMAG) != 0 ||
	    header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_type != ET_CORE)
		return 0;
	length = end_of(header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr));
	for (size_t i = 0; i < header->e_phnum && end_of(at, sizeof(segment)) <= size; i++) {
		memcpy(&segment, piece + at, sizeof(segment));
		length = max_size(length, end_of(segment.p_offset, segment.p_filesz));
		at += sizeof(segment);
	}
	return max_size(length, sizeof(*header));
}

static bool write_piece(int fd, const char *piece, size_t size, u64 offset)
{
	static const char zeros[HOLE_BYTES];

	for (size_t at = 0, length; at < size; at += length) {
		length = min_size(size - at, HOLE_BYTES);
		errno = ENOSPC; /* for a short write */
		if (memcmp(piece + at, zeros, length) != 0 &&
		    pwrite(fd, piece + at, length, (off_t)(offset + at)) != (ssize_t)length)
			return false;
	}
	return !ftruncate(fd, (off_t)(offset + size));
}

/* Not /tmp, which is often in RAM. */
static int copy_out(const struct packed *packed)
{
	const char *chosen = getenv("TMPDIR"), *folder = chosen && *chosen ? chosen : "/var/tmp";
	char *name = format("%s/pcmalloc.XXXXXX", folder), *piece = zeroed_array(PIECE_BYTES, 1);
	size_t size = read_piece(packed, piece);
	u64 length = declared_length(piece, size), written = 0;
	int fd;

	if (length > UNPACKED_BYTES_MAX)
		fail(EXIT_UNREADABLE,
		     "%s is damaged, or holds a core of %s, and the limit is %s; unpack it first",
		     packed->path, format_size((long)min_size(length, INT64_MAX)).text,
		     format_size(UNPACKED_BYTES_MAX).text);
	fd = mkostemp(name, O_CLOEXEC);
	/* Of what is no such core, the first piece is enough for core_load() to say so. */
	for (bool more = true; more; size = more ? read_piece(packed, piece) : 0) {
		if (fd < 0 || (!written && unlink(name)) || !write_piece(fd, piece, size, written))
			fail(EXIT_FAILURE,
			     "cannot unpack %s into %s: %m; set TMPDIR to a folder with room",
			     packed->path, folder);
		written += size;
		if (written > length + PIECE_BYTES)
			fail(EXIT_UNREADABLE, "%s is damaged: it goes on past the core's end",
			     packed->path);
		more = size && length;
	}
	free(piece);
	free(name);
	return fd;
}

int unpack_core(int fd, const char *path)
{
	struct packed packed = { .path = path };
	struct rlimit before;
	int unpacked;

	getrlimit(RLIMIT_DATA, &before);
	setrlimit(RLIMIT_DATA,
		  &(struct rlimit){ min_size(before.rlim_cur, DATA_BYTES_MAX), before.rlim_max });
	open_packed(&packed, fd);
	unpacked = copy_out(&packed);
	archive_read_free(packed.archive);
	gzclose(packed.file);
	setrlimit(RLIMIT_DATA, &before);
	return unpacked;
}
