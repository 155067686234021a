// SPDX-License-Identifier: MIT
/*
 * This runs in a signal handler, perhaps on a small stack, and under the allocator's locks. So it
 * formats by itself, into static memory that one thread has at a time. Each line is one write and
 * starts with our name, so that a report can be picked out of any log.
 */
#include <stdlib.h>

#include "base/os.h"
#include "base/report.h"
#include "debug/report_bug.h"
#include "profile/objects.h"

/* The wait for another report is bounded: its thread may be stuck in its write, or gone with a fork. */
#define TURN_WAIT_MS 3000
#define LINE_BYTES 1024

static const char bug_names[][16] = {
	[BUG_OVERFLOW] = "overflow",
	[BUG_UNDERFLOW] = "underflow",
	[BUG_USE_AFTER_FREE] = "use after free",
	[BUG_DOUBLE_FREE] = "double free",
	[BUG_INVALID_FREE] = "invalid free",
	[BUG_WILD_ACCESS] = "wild access",
};

static u32 reporting_thread;
static struct {
	char line[LINE_BYTES];
	size_t length;
	struct trace culprit;
} draft __sparse;

static void take_turn(void)
{
	u32 self = raw_syscall(SYS_gettid), holder = 0;

	for (int waited = 0; waited < TURN_WAIT_MS && holder != self; waited++) {
		holder = 0;
		if (__atomic_compare_exchange_n(&reporting_thread, &holder, self, false,
						__ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
			return;
		os_sleep_ms(1);
	}
}

static void end_turn(void)
{
	store_release(reporting_thread, 0);
}

static void put(const char *text)
{
	size_t length = draft.length;

	while (*text && length < LINE_BYTES - 1)
		draft.line[length++] = *text++;
	draft.length = length;
}

static void put_number(const char *before, u64 number, unsigned int base)
{
	char digits[24], *first = digits + sizeof(digits) - 1;

	*first = '\0';
	do
		*--first = "0123456789abcdef"[number % base];
	while (number /= base);
	put(before);
	put(base == 16 ? "0x" : "");
	put(first);
}

static void begin_line(const char *text)
{
	draft.length = 0;
	put("pcmalloc: ");
	put(text);
}

static void end_line(void)
{
	draft.line[draft.length] = '\n';
	report_write(draft.line, draft.length + 1);
}

static void put_place(const struct loaded_object *object, void *context)
{
	u64 address = *(const u64 *)context;

	if (address < object->start || address >= object->end)
		return;
	put(" ");
	put(object->path);
	put_number("+", address - object->base, 16);
	if (object->build_id[0]) {
		put(" build-id ");
		put(object->build_id);
	}
}

static void print_trace(const char *deed, const struct trace *trace)
{
	if (!trace || !trace->thread)
		return;
	begin_line(deed);
	put_number(" by thread ", trace->thread, 10);
	put(":");
	end_line();
	for (size_t i = 0; i < min_size(trace->depth, TRACE_DEPTH); i++) {
		/* From the return address back into the call. */
		u64 address = trace->frames[i] - 1;

		begin_line("");
		put_number("  #", i, 10);
		put_number(" ", address, 16);
		objects_visit(&(struct objects_buffer){ 0 }, put_place, &address);
		end_line();
	}
}

static void print_headline(const struct bug *bug, const char *access)
{
	begin_line("memory bug: ");
	put(bug_names[bug->kind]);
	put(": ");
	put(access);
	put_number(" at ", (uintptr_t)bug->address, 16);
	if (bug->block) {
		if (bug->address < bug->block)
			put_number(", offset -", bug->block - bug->address, 10);
		else
			put_number(", offset ", bug->address - bug->block, 10);
		put_number(" of a block of ", bug->size, 10);
		put_number(" bytes at ", (uintptr_t)bug->block, 16);
	}
	end_line();
}

static void print_history(const struct bug *bug)
{
	print_trace("allocated", bug->allocated);
	print_trace("freed", bug->freed);
	begin_line("end of report; 'pcmalloc explain LOG' adds functions and lines");
	end_line();
}

void report_bug_and_abort(const struct bug *bug)
{
	bool in_free = bug->kind == BUG_DOUBLE_FREE || bug->kind == BUG_INVALID_FREE;

	take_turn();
	print_headline(bug, in_free ? "free" : "an earlier write");
	trace_take(&draft.culprit);
	print_trace(in_free ? "attempted" : "found", &draft.culprit);
	print_history(bug);
	end_turn();
	abort();
}

void report_bug_at_fault(const struct bug *bug, const char *access)
{
	static const char *reported;

	take_turn();
	/* The program's handler may return to the same fault, or call an older one of ours. */
	if (reported != bug->address) {
		reported = bug->address;
		print_headline(bug, access);
		draft.culprit.thread = raw_syscall(SYS_gettid);
		draft.culprit.depth = unwind_interrupted(draft.culprit.frames, TRACE_DEPTH);
		print_trace("accessed", &draft.culprit);
		print_history(bug);
	}
	end_turn();
}
