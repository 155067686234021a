// SPDX-License-Identifier: GPL-2.0
/*
 * libFuzzer target: searches a real heap, this process's own, for an address. The input chooses the
 * address, and damages the description and what single reads return. With no damage, the search
 * must find the block.
 */
#include <assert.h>
#include <pcmalloc.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "../../tools/pcmalloc/commands.h"
#include "../../tools/pcmalloc/explain/address.h"
#include "stats/anchor.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

/* Following a cycle to the search's own limit is slow. */
#define READS_MAX 2000

static const size_t sizes[] = { 8, 100, 40 * KiB, MiB, 31 * MiB };
/* Of each size: in use and free, as usual, sampled and guarded. */
static char *blocks[6 * ARRAY_SIZE(sizes)];

static const struct edit {
	u8 read; /* which one; 0 for the description */
	u8 offset[2], bits;
} * edits;
static size_t edit_count, reads;

static void damage(void *bytes, size_t size)
{
	for (size_t i = 0; i < edit_count && size; i++)
		if (edits[i].read == reads)
			((u8 *)bytes)[(edits[i].offset[0] | edits[i].offset[1] << 8) % size] ^=
				edits[i].bits;
}

static bool read_damaged(const struct target *target __maybe_unused, u64 address, void *buffer,
			 size_t size)
{
	struct iovec local = { buffer, size }, remote = { (void *)address, size };

	if (++reads > READS_MAX ||
	    process_vm_readv(getpid(), &local, 1, &remote, 1, 0) != (ssize_t)size)
		return false;
	damage(buffer, size);
	return true;
}

bool target_fail(const struct target *target __maybe_unused, int code __maybe_unused,
		 const char *format __maybe_unused, ...)
{
	return false;
}

bool target_corrupt(const struct target *target __maybe_unused, const char *why __maybe_unused)
{
	return false;
}

bool target_write(const struct target *target __maybe_unused, u64 address __maybe_unused,
		  const void *buffer __maybe_unused, size_t size __maybe_unused)
{
	abort();
}

int LLVMFuzzerInitialize(int *argc __maybe_unused, char ***argv __maybe_unused)
{
	pcmalloc_ctl("profile_rate", NULL, "1");
	pcmalloc_ctl("guard_rate", NULL, "1");
	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++) {
		size_t way = i / ARRAY_SIZE(sizes) / 2;

		pcmalloc_ctl("profile", NULL, way == 1 ? "on" : "off");
		pcmalloc_ctl("guard", NULL, way == 2 ? "on" : "off");
		blocks[i] = pcmalloc_malloc(sizes[i / 2 % ARRAY_SIZE(sizes)]);
	}
	for (size_t i = 1; i < ARRAY_SIZE(blocks); i += 2)
		pcmalloc_free(blocks[i]);
	return 0;
}

/* The block; an offset from it, in pages; and the edits. */
int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	static const struct target_operations operations = { .read = read_damaged };
	static struct target target = { .operations = &operations };
	struct finding finding;
	size_t index;
	bool found;

	if (size < 2)
		return 0;
	index = data[0] % ARRAY_SIZE(blocks);
	edits = (const struct edit *)(data + 2);
	edit_count = (size - 2) / sizeof(*edits);
	reads = 0;
	memcpy(target.layout, anchor.layout, sizeof(target.layout));
	damage(target.layout, sizeof(target.layout));
	found = find_address(&target, (uintptr_t)blocks[index] + (int8_t)data[1] * 4 * KiB,
			     &finding);
	assert(!found || finding.place <= PLACE_GUARDED);
	if (!edit_count && !data[1] && index % 2 == 0)
		assert(found && finding.start == (uintptr_t)blocks[index] &&
		       finding.state == BLOCK_IN_USE);
	return 0;
}
