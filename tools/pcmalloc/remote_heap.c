// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "commands.h"
#include "remote_heap.h"
#include "stats/residency.h"

/* The process may free a table just as it is being read. */
#define ATTEMPTS 8
#define PAGEMAP_PRESENT (1UL << 63)

struct remote_view {
	struct heap_view view;
	const struct target *target;
	void *copies[VIEW_SLOTS];
	int pagemap;
	u64 resident, lazy_held;
};

static const void *fetch_copy(struct heap_view *view, enum view_slot slot, const void *address,
			      size_t size)
{
	struct remote_view *remote = container_of(view, struct remote_view, view);
	void *copy;

	free(remote->copies[slot]);
	copy = remote->copies[slot] = aligned_alloc(CACHE_LINE, round_up(size, CACHE_LINE));
	return copy && target_read(remote->target, (uintptr_t)address, copy, size) ? copy : NULL;
}

static void measure(struct heap_view *view, const void *start, size_t size, bool lazy)
{
	struct remote_view *remote = container_of(view, struct remote_view, view);
	u64 page = (uintptr_t)start / view->page_size, left = size / view->page_size, present = 0;
	u64 entries[4096];

	while (left) {
		ssize_t got = pread(remote->pagemap, entries,
				    min_size(left * sizeof(u64), sizeof(entries)),
				    (off_t)(page * sizeof(u64))) /
			      (ssize_t)sizeof(u64);

		if (got <= 0)
			break;
		for (ssize_t i = 0; i < got; i++)
			present += !!(entries[i] & PAGEMAP_PRESENT);
		page += got;
		left -= got;
	}
	*(lazy ? &remote->lazy_held : &remote->resident) += present * view->page_size;
}

static int open_proc(const struct target *target, const char *name)
{
	char *path = format_string("/proc/%d/%s", target->thread, name);
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	free(path);
	return fd;
}

static u64 address_space(const struct target *target)
{
	int fd = open_proc(target, "statm");
	char text[32] = "";

	if (fd < 0)
		return 0;
	if (read(fd, text, sizeof(text) - 1) < 0)
		text[0] = '\0';
	close(fd);
	return strtoul(text, NULL, 10) * getpagesize();
}

static const char *try_snapshot(const struct target *target, struct snapshot *snapshot)
{
	struct remote_view remote = {
		.view = { .fetch = fetch_copy,
			  .page_size = getpagesize(),
			  .max_mapped = 2 * address_space(target) + 16 * GiB },
		.target = target,
		.pagemap = open_proc(target, "pagemap"),
	};
	const char *error;

	*snapshot = (struct snapshot){ .details = snapshot->details };
	if (snapshot->details)
		memset(snapshot->details->count, 0, sizeof(snapshot->details->count));
	if (remote.pagemap >= 0)
		remote.view.measure = measure;
	error = collect(&target->anchor.roots, &remote.view, snapshot);
	collect_residency(snapshot, remote.resident, remote.lazy_held,
			  remote.pagemap >= 0 ? LAZY_SOURCE_PAGEMAP : RESIDENCY_NONE);
	snapshot_set_threads(snapshot, &target->anchor.threads);
	for (enum view_slot slot = 0; slot < VIEW_SLOTS; slot++)
		free(remote.copies[slot]);
	if (remote.pagemap >= 0)
		close(remote.pagemap);
	return error;
}

void remote_snapshot(struct target *target, struct snapshot *snapshot)
{
	const char *error = NULL;

	for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
		target_refresh(target);
		error = try_snapshot(target, snapshot);
		if (!error)
			return;
	}
	target_corrupt(target, error);
}
