// SPDX-License-Identifier: MIT
/*
 * A dump holds counts and addresses, then the memory map. That needs neither symbols nor memory,
 * so it can be written from inside malloc. The buffers are static, since that thread's stack may
 * be small.
 */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/os.h"
#include "base/syscall.h"
#include "profile/dump_format.h"
#include "profile/dump_text.h"
#include "profile/objects.h"
#include "profile/samples.h"

#define PIECE_SIZE (BUILD_ID_HEX_SIZE + 128)

struct output {
	long fd;
	int error;
	size_t length;
	char text[4096];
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

	for_each_sampled_stack(stack)
	{
		profile_counts_add(&live, profile_counts_read(&stack->live));
		profile_counts_add(&allocated, profile_counts_read(&stack->allocated));
	}
	put(out, DUMP_TITLE);
	put_counts(out, live, allocated);
	put(out, DUMP_KIND "\n");
	for_each_sampled_stack(stack)
	{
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

int dump_text_write(long fd, u64 run)
{
	static struct objects_buffer buffer;
	static struct output out;

	out.fd = fd;
	out.error = 0;
	out.length = 0;
	put_stacks(&out);
	put(&out, "\n" DUMP_MAP "\n");
	put_process(&out);
	objects_visit(&buffer, put_object, &out);
	put_memory_map(&out);
	put(&out, DUMP_END_OF_RUN "\n", run);
	flush(&out);
	return out.error;
}
