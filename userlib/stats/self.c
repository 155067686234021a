// SPDX-License-Identifier: MIT
#include <errno.h>

#include "base/os.h"
#include "stats/anchor.h"
#include "stats/residency.h"
#include "stats/self.h"

struct own_view {
	struct heap_view view;
	struct residency all, lazy;
};

static const void *fetch_in_place(struct heap_view *view __maybe_unused,
				  enum view_slot slot __maybe_unused, const void *address,
				  size_t size __maybe_unused)
{
	return address;
}

static void measure(struct heap_view *view, const void *start, size_t size, bool lazy)
{
	struct own_view *own = container_of(view, struct own_view, view);

	residency_add(lazy ? &own->lazy : &own->all, start, size);
}

void stats_take(struct snapshot *snapshot, bool ask_kernel)
{
	struct own_view own = { .view = { .fetch = fetch_in_place,
					  .measure = ask_kernel ? measure : NULL,
					  .page_size = os_page_size,
					  .max_mapped = UINT64_MAX } };
	struct thread_totals threads;
	struct rcu_section section;
	int saved = errno;

	rcu_read_begin(&section);
	collect(&anchor.roots, &own.view, snapshot);
	rcu_read_end(&section);
	if (ask_kernel) {
		residency_finish(&own.all);
		residency_finish(&own.lazy);
		collect_residency(snapshot, own.all.held, own.lazy.held, own.all.source);
	}
	threads_total(&threads);
	snapshot_set_threads(snapshot, &threads);
	errno = saved;
}

struct details *stats_alloc_details(void)
{
	return os_map(round_up(sizeof(struct details), os_page_size));
}

void stats_free_details(struct details *details)
{
	if (details)
		os_unmap(details, round_up(sizeof(*details), os_page_size));
}
