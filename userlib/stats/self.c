// SPDX-License-Identifier: MIT
#include <errno.h>
#include <string.h>

#include "base/os.h"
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

static struct own_view new_view(struct class_sums *classes)
{
	return (struct own_view){
		.view = { .fetch = fetch_in_place,
			  .classes = classes,
			  .page_size = os_page_size,
			  .max_mapped = UINT64_MAX },
	};
}

/* In a subprocess. The thread that waits for it holds the RCU read section. */
static void collect_and_measure(void *snapshot)
{
	struct class_sums classes[NR_STACKS] = { 0 };
	struct own_view own = new_view(classes);

	own.view.measure = measure;
	residency_open(&own.residency);
	collect(anchor.layout, &own.view, snapshot);
	collect_residency(snapshot, own.resident, own.lazy_held, own.residency.source);
}

/* Starts afresh, since a subprocess that was killed may have filled in a part. */
static void collect_and_estimate(struct snapshot *snapshot)
{
	struct class_sums classes[NR_STACKS] = { 0 };
	struct own_view own = new_view(classes);

	*snapshot = (struct snapshot){ .details = snapshot->details };
	if (snapshot->details)
		memset(snapshot->details->count, 0, sizeof(snapshot->details->count));
	collect(anchor.layout, &own.view, snapshot);
	collect_residency(snapshot, 0, 0, RESIDENCY_NONE);
}

void stats_take(struct snapshot *snapshot, bool ask_kernel)
{
	struct thread_totals threads;
	struct rcu_section section;
	int saved = errno;

	rcu_read_begin(&section);
	if (!ask_kernel || !subprocess_run(collect_and_measure, snapshot, true))
		collect_and_estimate(snapshot);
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
