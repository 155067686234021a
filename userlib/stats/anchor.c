// SPDX-License-Identifier: MIT
#include "stats/anchor.h"
#include "stats/described.h"
#include "threads/slots.h"

/* What only the layer above knows. */
static struct {
	u64 gates, mailbox; /* the two that the command writes to; zero before start-up */
	u64 limit, helper;
	u64 cgroup_state, cgroup_read, cgroup_used;
	struct thread_totals threads; /* the module's records cannot be read from outside */
} shown;

struct rounding rounding_by_class[ARRAY_SIZE(size_classes)];

/* Readable as soon as the loader has relocated it. */
struct anchor anchor __attribute__((aligned(ANCHOR_ALIGN))) = {
	.header = { .magic = ANCHOR_MAGIC,
		    .self = (uintptr_t)&anchor,
		    .version = ANCHOR_VERSION,
		    .entries = LAYOUT_COUNT,
		    .release = PCMALLOC_VERSION },
	.layout = { LAYOUT_VARIABLES(LAYOUT_VARIABLE, LAYOUT_VECTOR) LAYOUT_TYPE_ENTRIES },
};

void anchor_link(const void *gates, const void *mailbox)
{
	shown.gates = (uintptr_t)gates;
	shown.mailbox = (uintptr_t)mailbox;
}

void anchor_show_limit(size_t limit, size_t cgroup_used)
{
	WRITE_ONCE(shown.limit, limit);
	WRITE_ONCE(shown.cgroup_used, cgroup_used);
}

void anchor_show_cgroup(enum cgroup_state state)
{
	WRITE_ONCE(shown.cgroup_state, state);
}

void anchor_show_cgroup_read(void)
{
	WRITE_ONCE(shown.cgroup_read, true);
}

void anchor_show_helper(enum pcmalloc_helper state)
{
	WRITE_ONCE(shown.helper, state);
}

/* Summed apart, so that a reader never sees a count that is half made. */
void anchor_show_threads(void)
{
	struct thread_totals totals;

	threads_total(&totals);
	WRITE_ONCE(shown.threads.threads, totals.threads);
	WRITE_ONCE(shown.threads.switches, totals.switches);
	WRITE_ONCE(shown.threads.migrations, totals.migrations);
}
