// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "../commands.h"
#include "known_figures.h"
#include "remote_heap.h"
#include "stats/collect.h"
#include "stats/pagemap.h"
#include "stats/residency.h"

/* The process may free a table just as it is being read. */
#define ATTEMPTS 8
/* Taken for the size of a process that /proc cannot be asked about. */
#define CORE_ADDRESS_SPACE (1024 * GiB)
/* A real heap's records are less than this fraction of what it may map. */
#define READ_SHARE 64

struct remote_view {
	struct heap_view view;
	const struct target *target;
	void *copies[VIEW_SLOTS];
	u64 allowance; /* of bytes that may yet be copied */
	struct heap_ranges *ranges; /* or NULL */
	int pagemap;
	enum residency_source source;
	u64 resident, lazy_held;
};

static const void *fetch_copy(struct heap_view *view, enum view_slot slot, const void *address,
			      size_t size)
{
	struct remote_view *remote = container_of(view, struct remote_view, view);
	void *copy;

	if (size > remote->allowance)
		return NULL;
	remote->allowance -= size;
	free(remote->copies[slot]);
	copy = remote->copies[slot] = aligned_alloc(CACHE_LINE, round_up(size, CACHE_LINE));
	return copy && target_read(remote->target, (uintptr_t)address, copy, size) ? copy : NULL;
}

static void measure(struct heap_view *view, const void *start, size_t size, bool lazy)
{
	struct remote_view *remote = container_of(view, struct remote_view, view);
	long bytes = remote->pagemap < 0 ?
			     -1 :
			     pagemap_resident_bytes(remote->pagemap, start, size, view->page_size);

	if (remote->ranges)
		*append(remote->ranges->list, remote->ranges->count) =
			(struct heap_range){ (uintptr_t)start, size, bytes > 0 ? bytes : 0, lazy };
	if (bytes < 0)
		remote->source = RESIDENCY_NONE;
	else
		*(lazy ? &remote->lazy_held : &remote->resident) += bytes;
}

static int open_proc(const struct target *target, const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", target->thread, name);
	return target_is_process(target) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
}

static u64 address_space(const struct target *target)
{
	int fd = open_proc(target, "statm");
	char text[32] = "";

	if (fd < 0)
		return target_is_process(target) ? 0 : CORE_ADDRESS_SPACE;
	if (read(fd, text, sizeof(text) - 1) < 0)
		text[0] = '\0';
	close(fd);
	return strtoul(text, NULL, 10) * getpagesize();
}

static const char *try_snapshot(const struct target *target, struct snapshot *snapshot,
				struct heap_ranges *ranges, bool pages)
{
	struct remote_view remote = {
		.view = { .fetch = fetch_copy,
			  .page_size = getpagesize(),
			  .max_mapped = 2 * address_space(target) + 16 * GiB },
		.target = target,
		.ranges = ranges,
		.pagemap = pages ? open_proc(target, "pagemap") : -1,
	};
	const char *error;

	if (ranges)
		ranges->count = 0;
	if (remote.pagemap >= 0 || ranges)
		remote.view.measure = measure;
	if (remote.pagemap >= 0)
		remote.source = RESIDENCY_PAGEMAP;
	remote.allowance = remote.view.max_mapped / READ_SHARE;
	error = collect(target->layout, &remote.view, snapshot);
	collect_residency(snapshot, remote.resident, remote.lazy_held, remote.source);
	/* A core does not tell which pages were resident. */
	for (size_t i = 0; i < figure_count && !target_is_process(target); i++)
		snapshot->unknown |= (u64)figures[i].from_kernel << figures[i].offset / sizeof(u64);
	forget_undescribed(snapshot, target->layout);
	for (enum view_slot slot = 0; slot < VIEW_SLOTS; slot++)
		free(remote.copies[slot]);
	if (remote.pagemap >= 0)
		close(remote.pagemap);
	return error;
}

static bool take_snapshot(struct target *target, struct snapshot *snapshot,
			  struct heap_ranges *ranges, bool pages)
{
	const char *error = NULL;

	for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
		if (!target_refresh(target))
			return false;
		error = try_snapshot(target, snapshot, ranges, pages);
		if (!error)
			return target_refresh(target); /* else the pages were another program's */
	}
	return target_corrupt(target, error);
}

static int by_start(const void *a, const void *b)
{
	return compare(((const struct heap_range *)a)->start,
		       ((const struct heap_range *)b)->start);
}

bool remote_survey(struct target *target, struct snapshot *snapshot, struct heap_ranges *ranges)
{
	if (!take_snapshot(target, snapshot, ranges, true))
		return false;
	if (ranges && ranges->count)
		qsort(ranges->list, ranges->count, sizeof(*ranges->list), by_start);
	return true;
}

bool remote_counts(struct target *target, struct snapshot *snapshot)
{
	return take_snapshot(target, snapshot, NULL, false);
}

bool remote_snapshot(struct target *target, struct snapshot *snapshot)
{
	return remote_survey(target, snapshot, NULL);
}
