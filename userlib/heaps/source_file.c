// SPDX-License-Identifier: MIT
/*
 * Each chunk or huge block is a nameless file of its own, which its mapping keeps alive: no
 * descriptor is held, and nothing is left on the disk however the process ends. A file has all its
 * disk space from the start and never gets a hole, so that no store can raise SIGBUS.
 *
 * A shared mapping would let a child of fork() write to its parent's blocks, so it gets none.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/statfs.h>

#include "base/meta.h"
#include "base/os.h"
#include "base/syscall.h"
#include "heaps/source_file.h"
#include "pages/directory.h"
#include "pages/page_heap.h"

static long create_file(const struct file_source *files)
{
	return raw_syscall(SYS_openat, AT_FDCWD, files->directory,
			   O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
}

/* Returns 0 or a negative errno. */
static long reserve_space(long fd, size_t size)
{
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };
	long result;

	/* The kernel's own refusal comes with SIGXFSZ. */
	raw_syscall(SYS_prlimit64, 0, RLIMIT_FSIZE, NULL, &limit);
	if (size > limit.rlim_cur)
		return -EFBIG;
	do
		result = raw_syscall(SYS_fallocate, fd, 0, 0, size);
	while (result == -EINTR);
	return result;
}

/* Spares a disk that is too small from being filled for a moment by an attempt. */
static bool may_fit(long fd, size_t size)
{
	struct statfs disk = { 0 };

	return raw_syscall(SYS_fstatfs, fd, &disk) || !disk.f_blocks ||
	       size <= disk.f_bavail * disk.f_bsize;
}

static bool map_file_over(const struct file_source *files, char *start, size_t size)
{
	long fd = create_file(files);
	bool mapped;

	if (fd < 0)
		return false;
	mapped = may_fit(fd, size) && !reserve_space(fd, size) &&
		 !syscall_failed(raw_syscall(SYS_mmap, start, size, PROT_READ | PROT_WRITE,
					     MAP_SHARED | MAP_FIXED, fd, 0));
	raw_syscall(SYS_close, fd);
	return mapped && os_advise(start, size, MADV_DONTFORK);
}

/* A file cannot grow once it is closed, so a chunk gets all of its own at once. */
static size_t mapping_size(size_t size)
{
	return max_size(size, CHUNK_BYTES);
}

static void *file_map(struct source *source, size_t size, size_t alignment, size_t header)
{
	const struct file_source *files = container_of(source, struct file_source, source);
	char *start;

	size = mapping_size(size);
	start = source_lost(source) ? NULL : os_reserve_aligned(size, alignment);
	if (!start)
		return NULL;
	if (!raw_syscall(SYS_mprotect, start, header, PROT_READ | PROT_WRITE) &&
	    map_file_over(files, start + header, size - header))
		return start;
	os_unmap(start, size);
	return NULL;
}

static void file_unmap(struct source *source, void *start, size_t size)
{
	if (!source_lost(source))
		os_release(start, mapping_size(size));
}

/* The pages leave the process, but keep their contents and their place on the disk. */
static bool file_discard(struct source *source, void *start, size_t size)
{
	if (!source_lost(source))
		os_discard(start, size);
	return false;
}

static bool file_is_lost(const struct source *source)
{
	return container_of(source, struct file_source, source)->owner != process_generation();
}

int file_source_init(struct file_source *files, const char *path)
{
	long fd, result;

	files->source = (struct source){ .map = file_map,
					 .unmap = file_unmap,
					 .discard = file_discard,
					 .is_lost = file_is_lost,
					 .reclaimable = true };
	files->owner = process_generation();
	files->directory = meta_alloc(PATH_MAX);
	if (!files->directory)
		return ENOMEM;
	if (!realpath(path, files->directory))
		return errno;
	fd = create_file(files);
	if (fd < 0)
		return (int)-fd;
	result = reserve_space(fd, 1);
	raw_syscall(SYS_close, fd);
	return (int)-result;
}

void file_source_finish(struct file_source *files)
{
	if (!files->directory)
		return;
	meta_free(files->directory, PATH_MAX);
	files->directory = NULL;
}

/* A stale pointer must fault, and not lead to whatever the child maps next. */
static void fence_off(const struct extent *extent, void *context __maybe_unused)
{
	size_t header = extent->huge_size ? 0 : HEADER_BYTES;

	if (extent->heap->source->map != file_map)
		return;
	container_of(extent->heap->source, struct file_source, source)->owner = UINT32_MAX;
	os_reserve_at((char *)extent->base + header, mapping_size(extent->huge_size) - header);
}

/* There is no other thread, so no read section is needed. */
void file_sources_after_fork_in_child(void)
{
	directory_walk(fence_off, NULL);
}
