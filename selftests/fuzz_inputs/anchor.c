// SPDX-License-Identifier: GPL-2.0
/*
 * libFuzzer target: the input is some damage to a true description, and then the memory of a process.
 * The command must print figures that add up, or refuse in printable words.
 * fuzz.sh renames open() in the command's sources.
 */
#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../../tools/pcmalloc/commands.h"
#include "../../tools/pcmalloc/target/remote_heap.h"
#include "options/value.h"
#include "stats/described.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);
int fake_open(const char *path, int flags, ...);

/* Small, and repeated through the address space, so that random pointers lead somewhere. */
#define MEMORY_BYTES 2048
#define DESCRIPTION_AT (1UL << 62)
#define EDITS_MAX 16
#define EDIT_BYTES 3

static struct description {
	struct anchor anchor;
	u64 option_count;
	struct option_info option_table[OPTION_COUNT_MAX];
} description;

static u8 memory[32 * MEMORY_BYTES];
static size_t reads_allowed, reads_left;

#define IN_MEMORY(name, lvalue) { #name, sizeof(u64) * (name), sizeof(u64), 1 },

static void describe_truly(void)
{
	static const struct anchor valid = {
		.header = { ANCHOR_MAGIC, DESCRIPTION_AT, ANCHOR_VERSION, LAYOUT_COUNT, "1.1.0" },
		.layout = { LAYOUT_VARIABLES(IN_MEMORY, IN_MEMORY) LAYOUT_TYPE_ENTRIES },
	};
	struct layout_entry *layout = description.anchor.layout;

	description = (struct description){ .anchor = valid, .option_count = option_count };
	memcpy(description.option_table, option_table, option_count * sizeof(*option_table));
	layout[VARIABLE_ANCHOR].value = DESCRIPTION_AT;
	layout[VARIABLE_OPTION_COUNT].value =
		DESCRIPTION_AT + offsetof(struct description, option_count);
	layout[VARIABLE_OPTION_TABLE].value =
		DESCRIPTION_AT + offsetof(struct description, option_table);
	layout[VARIABLE_OPTION_TABLE].size = sizeof(struct option_info);
	layout[VARIABLE_OPTIONS].size = sizeof(struct options);
	layout[VARIABLE_SIZE_CLASSES].size = sizeof(struct size_class);
	layout[VARIABLE_SIZE_CLASSES].count = NR_STACKS;
}

static bool read_input(const struct target *target __maybe_unused, u64 address, void *buffer,
		       size_t size)
{
	size_t offset = (address + address / CHUNK_BYTES) % MEMORY_BYTES;
	struct record described = record_slice((struct record){ &description, sizeof(description) },
					       address - DESCRIPTION_AT, size);

	/* Each attempt starts with the header. */
	if (address == DESCRIPTION_AT)
		reads_left = reads_allowed;
	errno = EFAULT;
	if (!reads_left || address >> 63 || size > sizeof(memory) - offset)
		return false;
	reads_left--;
	memcpy(buffer, described.bytes ?: memory + offset, size);
	return true;
}

static bool write_nowhere(const struct target *target __maybe_unused, u64 address __maybe_unused,
			  const void *buffer, size_t size)
{
	static u8 sink[MEMORY_BYTES];

	memcpy(sink, buffer, size);
	return true;
}

/* Any short file will do for the page map. */
int fake_open(const char *path __maybe_unused, int flags, ...)
{
	return (int)syscall(SYS_openat, AT_FDCWD, "/proc/self/cmdline", flags);
}

static void check_printable(void *context __maybe_unused, const char *text)
{
	for (; *text; text++)
		assert(*text == '\n' || (*text >= ' ' && *text <= '~'));
}

/* A count of edits; for each, two bytes of offset and the bits to flip there; then the memory. */
static void load(const u8 *data, size_t size)
{
	size_t edits = min_size(data[0] % EDITS_MAX, (size - 1) / EDIT_BYTES);
	const u8 *end = data + size;

	describe_truly();
	for (data++; edits--; data += EDIT_BYTES)
		((u8 *)&description)[(data[0] | data[1] << 8) % sizeof(description)] ^= data[2];
	memset(memory, 0, MEMORY_BYTES);
	memcpy(memory, data, min_size(end - data, MEMORY_BYTES));
	for (size_t at = MEMORY_BYTES; at < sizeof(memory); at += MEMORY_BYTES)
		memcpy(memory + at, memory, MEMORY_BYTES);
}

static void check_snapshot(const struct snapshot *snapshot, unsigned int format)
{
	const struct pcmalloc_stats *totals = &snapshot->totals;

	if (snapshot_knows(snapshot, padding))
		assert(totals->allocated + totals->cached + totals->fragmented + totals->dirty +
			       totals->lazy + totals->metadata + totals->padding -
			       totals->nonresident ==
		       totals->resident);
	snapshot_print(snapshot,
		       format | PCMALLOC_STATS_CLASSES | PCMALLOC_STATS_ARENAS |
			       PCMALLOC_STATS_CPUS,
		       check_printable, NULL);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	static const struct target_operations core = { .read = read_input };
	static const struct target_operations process = { .read = read_input,
							  .write = write_nowhere };
	static struct details details;
	struct snapshot snapshot = { .details = &details };
	struct target_failure failure = { 0 };
	struct target target = { .operations = size % 2 ? &core : &process,
				 .failure = &failure,
				 .address = DESCRIPTION_AT };

	if (!size)
		return 0;
	load(data, size);
	/* Following a cycle to the reader's own limit is slow, so only short inputs may. */
	reads_allowed = size < 128 ? SIZE_MAX : 100;
	if (remote_snapshot(&target, &snapshot)) {
		check_snapshot(&snapshot, size % 3);
		for (size_t i = 0; i < option_count; i++)
			assert(strlen(option_format(&target.asked, &option_table[i]).text) <
			       OPTION_TEXT_SIZE);
		if (!target_ask_trim(&target) ||
		    !target_ask_set(&target, "limit:1G,huge_pages:off,dirty_decay:1s"))
			assert(failure.code);
	} else {
		assert(failure.code == EXIT_UNREADABLE || failure.code == EXIT_GONE);
	}
	check_printable(NULL, failure.text);
	return 0;
}
