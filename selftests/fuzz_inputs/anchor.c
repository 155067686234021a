// SPDX-License-Identifier: GPL-2.0
/*
 * libFuzzer target: the input is the memory of a process, with its anchor at the start.
 * The command's reader must print figures that add up, or fail with the code for a corrupt one.
 * fuzz.sh renames the two libc calls below in the command's sources.
 */
#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "../../tools/pcmalloc/commands.h"
#include "../../tools/pcmalloc/remote_heap.h"
#include "options/value.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);
int fake_open(const char *path, int flags, ...);
__noreturn void fake_exit(int code);

/* Small, and repeated through the address space, so that random pointers lead somewhere. */
#define MEMORY_BYTES 2048

static u8 memory[32 * MEMORY_BYTES];
static size_t reads_allowed, reads_left;
static jmp_buf refused;

static bool read_input(const struct target *target __maybe_unused, u64 address, void *buffer,
		       size_t size)
{
	size_t offset = (address + address / CHUNK_BYTES) % MEMORY_BYTES;

	/* Each attempt starts with the header. */
	if (!address && size == sizeof(struct anchor_header))
		reads_left = reads_allowed;
	errno = EFAULT;
	if (!reads_left || address >> 63 || size > sizeof(memory) - offset)
		return false;
	reads_left--;
	memcpy(buffer, memory + offset, size);
	return true;
}

/* Any short file will do for the page map. */
int fake_open(const char *path __maybe_unused, int flags, ...)
{
	return (int)syscall(SYS_openat, AT_FDCWD, "/proc/self/cmdline", flags);
}

void fake_exit(int code)
{
	assert(code == EXIT_UNREADABLE);
	longjmp(refused, 1);
}

void fail_usage(const char *format __maybe_unused, ...)
{
	abort();
}

static void check_printable(void *context __maybe_unused, const char *text)
{
	for (; *text; text++)
		assert(*text == '\n' || (*text >= ' ' && *text <= '~'));
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	/* Differences from a valid header, so that the fuzzer need not guess one. */
	static const struct anchor_header valid = { .version = ANCHOR_VERSION,
						    .layout = HEAP_LAYOUT };
	static const struct target_operations operations = { .read = read_input };
	const unsigned int rows =
		PCMALLOC_STATS_CLASSES | PCMALLOC_STATS_ARENAS | PCMALLOC_STATS_CPUS;
	static struct details details;
	struct snapshot snapshot = { .details = &details };
	const struct pcmalloc_stats *totals = &snapshot.totals;
	struct target target = { .operations = &operations };

	memset(memory, 0, MEMORY_BYTES);
	memcpy(memory, data, min_size(size, MEMORY_BYTES));
	for (size_t i = 0; i < sizeof(valid); i++)
		memory[i] ^= ((const u8 *)&valid)[i];
	memcpy(memory, (u64[]){ ANCHOR_MAGIC, target.address },
	       offsetof(struct anchor_header, version));
	for (size_t at = MEMORY_BYTES; at < sizeof(memory); at += MEMORY_BYTES)
		memcpy(memory + at, memory, MEMORY_BYTES);
	/* Following a cycle to the reader's own limit is slow, so only short inputs may. */
	reads_allowed = size < 128 ? SIZE_MAX : 100;
	if (setjmp(refused))
		return 0;

	remote_snapshot(&target, &snapshot);
	assert(totals->allocated + totals->cached + totals->fragmented + totals->dirty +
		       totals->lazy + totals->metadata + totals->padding - totals->nonresident ==
	       totals->resident);
	snapshot_print(&snapshot, rows | size % 3, check_printable, NULL);
	for (size_t i = 0; i < option_count; i++)
		assert(strlen(option_format(&target.options, &option_table[i]).text) <
		       OPTION_TEXT_SIZE);
	return 0;
}
