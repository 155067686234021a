// SPDX-License-Identifier: MIT
/*
 * A dump holds counts and addresses, then the memory map. That needs neither symbols nor memory,
 * so it can be written from inside malloc.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/os.h"
#include "base/report.h"
#include "base/syscall.h"
#include "options/options.h"
#include "profile/dump.h"
#include "profile/dump_format.h"
#include "profile/objects.h"
#include "profile/sampler.h"
#include "profile/samples.h"

#define PATH_SIZE 512
#define PIECE_SIZE (BUILD_ID_HEX_SIZE + 128)
#define PEAK_GROWTH_PERCENT 10
/* A process may stay near its limit for days, and a dump of many stacks takes milliseconds. */
#define LIMIT_DUMP_PERIOD_MS 5000
#define LEAK_STACKS 5
#define LEAK_FRAMES 8

#define for_each_stack(stack) \
	for ((stack) = load_acquire(profile_table.newest); (stack); (stack) = (stack)->older)

/* Small, because it lives on the stack of whichever thread allocates. */
struct output {
	long fd;
	int error;
	size_t length;
	char text[1024];
};

static void flush(struct output *out)
{
	for (size_t done = 0; done < out->length && !out->error;) {
		long written =
			raw_syscall(SYS_write, out->fd, out->text + done, out->length - done);

		if (written >= 0)
			done += written;
		else if (written != -EINTR)
			out->error = -written;
	}
	out->length = 0;
}

/* For pieces of under PIECE_SIZE bytes. */
__printf(2, 3) static void put(struct output *out, const char *format, ...)
{
	va_list args;

	if (sizeof(out->text) - out->length < PIECE_SIZE)
		flush(out);
	va_start(args, format);
	out->length += vsnprintf(out->text + out->length, PIECE_SIZE, format, args);
	va_end(args);
}

static void put_counts(struct output *out, struct profile_counts live,
		       struct profile_counts allocated)
{
	put(out, DUMP_COUNTS, live.objects, live.bytes, allocated.objects, allocated.bytes);
}

static void put_stacks(struct output *out)
{
	struct profile_counts live = { 0 }, allocated = { 0 };
	const struct profile_stack *stack;

	for_each_stack(stack) {
		profile_counts_add(&live, profile_counts_read(&stack->live));
		profile_counts_add(&allocated, profile_counts_read(&stack->allocated));
	}
	put(out, DUMP_TITLE);
	put_counts(out, live, allocated);
	put(out, DUMP_KIND "\n");
	for_each_stack(stack) {
		live = profile_counts_read(&stack->live);
		allocated = profile_counts_read(&stack->allocated);
		if (!allocated.bytes && !live.bytes)
			continue;
		put_counts(out, live, allocated);
		for (size_t i = 0; i < stack->depth; i++)
			put(out, " %#lx", stack->frames[i]);
		put(out, "\n");
	}
}

static void put_object(const struct loaded_object *object, void *out)
{
	put(out, DUMP_OBJECT "%s\n", object->start, object->base, object->build_id);
}

/* Returns 0 if that is unknown. */
static u64 resident_bytes(void)
{
	char text[64] = "";

	raw_read_file("/proc/self/statm", text, sizeof(text) - 1);
	return strtoul(text + strcspn(text, " "), NULL, 10) * os_page_size;
}

static void put_process(struct output *out)
{
	struct timespec now = { 0 };

	raw_syscall(SYS_clock_gettime, CLOCK_REALTIME, &now);
	put(out, DUMP_PROCESS "\n", (int)raw_syscall(SYS_getpid), resident_bytes(),
	    (u64)now.tv_sec * 1000 + now.tv_nsec / 1000000, READ_ONCE(profile_table.session));
}

static void put_memory_map(struct output *out)
{
	long fd = objects_open_maps(), length;

	flush(out);
	if (fd < 0)
		return;
	while ((length = raw_syscall(SYS_read, fd, out->text, sizeof(out->text))) > 0) {
		out->length = length;
		flush(out);
	}
	raw_syscall(SYS_close, fd);
}

static int write_dump(const char *path, int flags)
{
	struct output out = { 0 };

	out.fd = raw_syscall(SYS_openat, AT_FDCWD, path, O_WRONLY | O_CREAT | O_CLOEXEC | flags,
			     0600);
	if (out.fd < 0)
		return -out.fd;
	put_stacks(&out);
	put(&out, "\n" DUMP_MAP "\n");
	put_process(&out);
	objects_visit(put_object, &out);
	put_memory_map(&out);
	put(&out, DUMP_END "\n");
	flush(&out);
	raw_syscall(SYS_close, out.fd);
	return out.error;
}

/*
 * Writes PREFIX.PID.@tag.heap, whose name goes to @path. It appears whole or not at all, even if
 * the process is killed at its peak, and a link planted under its name is not followed.
 */
static int write_tagged_dump(const char *tag, char path[PATH_SIZE])
{
	static bool warned;
	char partial[PATH_SIZE + 32];
	int error;

	snprintf(path, PATH_SIZE, "%s.%ld.%s.heap", options.profile_prefix, raw_syscall(SYS_getpid),
		 tag);
	snprintf(partial, sizeof(partial), "%s.%ld.part", path, raw_syscall(SYS_gettid));
	error = write_dump(partial, O_EXCL);
	if (!error)
		error = -raw_syscall(SYS_renameat, AT_FDCWD, partial, AT_FDCWD, path);
	if (error) {
		raw_syscall(SYS_unlinkat, AT_FDCWD, partial, 0);
		if (!__atomic_exchange_n(&warned, true, __ATOMIC_RELAXED))
			report_warning("cannot write the heap profile %s: %s", path,
				       strerrordesc_np(error));
	}
	return error;
}

int profile_dump(const char *path)
{
	static unsigned int sequence;
	char tag[16], tagged_path[PATH_SIZE];

	if (path)
		return write_dump(path, O_TRUNC);
	snprintf(tag, sizeof(tag), "%04u", __atomic_add_fetch(&sequence, 1, __ATOMIC_RELAXED));
	return write_tagged_dump(tag, tagged_path);
}

/* Of the threads that saw @seen in @word, picks the one that acts. */
static bool claim(u64 *word, u64 seen, u64 value)
{
	return __atomic_compare_exchange_n(word, &seen, value, false, __ATOMIC_RELAXED,
					   __ATOMIC_RELAXED);
}

static bool interval_passed(void)
{
	static u64 started_at;
	u64 start = READ_ONCE(started_at), now = os_now_ms();

	if (!start)
		claim(&started_at, 0, now);
	return start && now >= start + option(profile_interval) && claim(&started_at, start, now);
}

static bool at_new_peak(void)
{
	static u64 dumped_peak, dumped_session;
	u64 session = READ_ONCE(profile_table.session), peak;
	int64_t live = READ_ONCE(profile_table.live_bytes);

	if (__atomic_exchange_n(&dumped_session, session, __ATOMIC_RELAXED) != session)
		WRITE_ONCE(dumped_peak, 0);
	peak = READ_ONCE(dumped_peak);
	return live > (int64_t)(peak + peak / 100 * PEAK_GROWTH_PERCENT) &&
	       claim(&dumped_peak, peak, live);
}

static bool limit_dump_due;

void profile_dump_near_limit(void)
{
	static u64 allowed_at;
	u64 allowed = READ_ONCE(allowed_at), now;

	if (!sampler_wanted(&options))
		return;
	now = os_coarse_ms();
	if (now >= allowed && claim(&allowed_at, allowed, now + LIMIT_DUMP_PERIOD_MS))
		WRITE_ONCE(limit_dump_due, true);
}

void profile_dump_if_due(void)
{
	char path[PATH_SIZE];

	if (READ_ONCE(limit_dump_due) &&
	    __atomic_exchange_n(&limit_dump_due, false, __ATOMIC_RELAXED))
		write_tagged_dump("limit", path);
	if (option(profile_interval) && interval_passed())
		profile_dump(NULL);
	if (option(profile_peak) && at_new_peak())
		write_tagged_dump("peak", path);
}

/* dladdr() knows only exported names; the offset serves for the others. */
static void report_frame(u64 address)
{
	Dl_info info;

	if (dladdr((void *)(address - 1), &info))
		report_note("      %s (%s+%#lx)", info.dli_sname ?: "?", info.dli_fname,
			    address - 1 - (uintptr_t)info.dli_fbase);
	else
		report_note("      %#lx", address);
}

void profile_report_leaks(void)
{
	const struct profile_stack *stack, *largest[LEAK_STACKS] = { 0 };
	struct profile_counts total = { 0 };
	char path[PATH_SIZE];

	if (!option(profile_leaks))
		return;
	for_each_stack(stack) {
		const struct profile_stack *candidate = stack;

		profile_counts_add(&total, profile_counts_read(&stack->live));
		for (size_t i = 0; i < LEAK_STACKS && candidate; i++) {
			const struct profile_stack *holder = largest[i];

			if (READ_ONCE(candidate->live.bytes) >
			    (holder ? READ_ONCE(holder->live.bytes) : 0)) {
				largest[i] = candidate;
				candidate = holder;
			}
		}
	}
	report_note("leaks: about %ld bytes in %ld blocks were not freed", total.bytes,
		    total.objects);
	for (size_t i = 0; i < LEAK_STACKS && largest[i]; i++) {
		struct profile_counts live = profile_counts_read(&largest[i]->live);

		report_note("  %ld bytes in %ld blocks from", live.bytes, live.objects);
		for (size_t j = 0; j < min_size(largest[i]->depth, LEAK_FRAMES); j++)
			report_frame(largest[i]->frames[j]);
	}
	if (!write_tagged_dump("leaks", path))
		report_note("leaks: for every stack and name, run: pcmalloc profile %s", path);
}
