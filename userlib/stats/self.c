// SPDX-License-Identifier: MIT
#include <errno.h>

#include "base/os.h"
#include "base/rcu.h"
#include "base/subprocess.h"
#include "stats/anchor.h"
#include "stats/collect.h"
#include "stats/residency.h"
#include "stats/self.h"

struct own_view {
	struct heap_view view;
	struct residency residency;
	u64 resident, lazy_held;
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

	*(lazy ? &own->lazy_held : &own->resident) += residency_count(&own->residency, start, size);
}

static void collect_own(struct snapshot *snapshot, bool ask_kernel)
{
	struct own_view own = { .view = { .fetch = fetch_in_place,
					  .measure = ask_kernel ? measure : NULL,
					  .page_size = os_page_size,
					  .max_mapped = UINT64_MAX } };

	if (ask_kernel)
		residency_open(&own.residency);
	collect(anchor.layout, &own.view, snapshot);
	collect_residency(snapshot, own.resident, own.lazy_held, own.residency.source);
}

/* In a subprocess. The thread that waits for it holds the RCU read section. */
static void collect_and_measure(void *snapshot)
{
	collect_own(snapshot, true);
}

void stats_take(struct snapshot *snapshot, bool ask_kernel)
{
	struct thread_totals threads;
	struct rcu_section section;
	int saved = errno;

	rcu_read_begin(&section);
	if (!ask_kernel || !subprocess_run(collect_and_measure, snapshot, true))
		collect_own(snapshot, false);
	rcu_read_end(&section);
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
