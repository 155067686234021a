/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GUARD_REPORTS_H
#define GUARD_REPORTS_H

#include "load.h"
#include "pcmalloc.h"
#include "process.h"

#define ALL "guard:on,guard_rate:1"

/* Set up before the fork, so that the test knows what to expect. */
static char *victim;
static size_t victim_size;
static long victim_offset;
static struct outcome outcome;

/* An ordinary block is never shorter than its class. */
static inline bool is_guarded(void *block)
{
	return malloc_usable_size(block) % 8;
}

/* One that starts at its guard page, or one that ends there. */
static inline void choose_victim(size_t size, bool at_start)
{
	victim_size = size;
	for (int tries = 0; tries < 1000; tries++) {
		victim = xmalloc(size);
		if (at_start == !((uintptr_t)victim % getpagesize()))
			return;
		free(victim);
	}
	fail("no block of %zu bytes lies at the %s", size, at_start ? "start" : "end");
}

static inline void write_victim(void)
{
	((volatile char *)victim)[victim_offset] = 0;
}

static inline void expect_in_output(const char *text)
{
	check(strstr(outcome.output, text), "no \"%s\" in: %s", text, outcome.output);
}

/* @signal is 0 for a process that is to survive. */
static inline void expect_report(void (*bug)(void), long offset, int signal, const char *what)
{
	char text[200];

	victim_offset = offset;
	capture(bug, &outcome);
	snprintf(text, sizeof(text),
		 "memory bug: %s at %p, offset %ld of a block of %zu bytes at %p\n", what,
		 victim + offset, offset, victim_size, victim);
	expect_in_output(text);
	snprintf(text, sizeof(text), "allocated by thread %d:\npcmalloc:   #0 0x", getpid());
	expect_in_output(text);
	expect_in_output("end of report");
	check(!strstr(strstr(outcome.output, "end of report"), "memory bug"), "reported twice");
	check_eq(outcome.status & 0x7f, signal);
}

#ifdef __x86_64__
#define READ "read"
#define WRITE "write"
#else
#define READ "access"
#define WRITE "access"
#endif

#endif
