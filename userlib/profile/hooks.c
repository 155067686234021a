// SPDX-License-Identifier: MIT
#include <errno.h>

#include "profile/hooks.h"

unsigned int hooks_installed;

static const struct pcmalloc_hooks *slots[PCMALLOC_HOOKS_MAX];
static __tls u8 pauses;

static bool swap_slot(const struct pcmalloc_hooks *from, const struct pcmalloc_hooks *to)
{
	for (size_t i = 0; i < ARRAY_SIZE(slots); i++) {
		const struct pcmalloc_hooks *expected = from;

		/* Pairs with the load in notify(). */
		if (__atomic_compare_exchange_n(&slots[i], &expected, to, false, __ATOMIC_RELEASE,
						__ATOMIC_RELAXED)) {
			__atomic_add_fetch(&hooks_installed, to ? 1 : -1, __ATOMIC_SEQ_CST);
			return true;
		}
	}
	return false;
}

int hooks_add(const struct pcmalloc_hooks *hooks)
{
	if (!hooks)
		return EINVAL;
	return swap_slot(NULL, hooks) ? 0 : ENOSPC;
}

int hooks_remove(const struct pcmalloc_hooks *hooks)
{
	return hooks && swap_slot(hooks, NULL) ? 0 : ENOENT;
}

void hooks_pause(void)
{
	pauses++;
}

void hooks_resume(void)
{
	pauses--;
}

static void notify(void *block, size_t size, bool allocated)
{
	int saved = errno;

	if (!block || pauses)
		return;
	hooks_pause();
	for (size_t i = 0; i < ARRAY_SIZE(slots); i++) {
		const struct pcmalloc_hooks *hooks = load_acquire(slots[i]);

		if (hooks && allocated && hooks->on_alloc)
			hooks->on_alloc(block, size, hooks->context);
		if (hooks && !allocated && hooks->on_free)
			hooks->on_free(block, hooks->context);
	}
	hooks_resume();
	errno = saved;
}

void hooks_allocated(void *block, size_t size)
{
	notify(block, size, true);
}

void hooks_freeing(void *block)
{
	notify(block, 0, false);
}
