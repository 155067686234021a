// SPDX-License-Identifier: MIT
/* Workloads whose cost is in pages: those that are never written, and those written over again. */
#include <string.h>

#include "worker.h"

#define SPARSE_BUFFERS 8192
#define SPARSE_TABLES 128
#define BUFFERS_PER_TABLE 64 /* replaced, for each table that is */
#define ENTRIES_PER_TABLE 8

/* A buffer sized for the longest message, which holds a short one. */
static struct tag *take_message_buffer(struct client *client)
{
	size_t size = 16 * KiB + random_below(client, 48 * KiB + 1);
	struct tag *buffer = take(client, size, size);

	memset(buffer + 1, 1, random_size(client, 64, 4));
	return buffer;
}

/* A hash table sized for the worst case, with a few entries. */
static struct tag *take_hash_table(struct client *client)
{
	size_t size = 128 * KiB << random_below(client, 4), part = size / ENTRIES_PER_TABLE;
	struct tag *table;

	counted(client, table = target.calloc(1, size));
	use_block(table, size, size, size);
	for (size_t start = 0; start < size; start += part) {
		char *entry =
			(char *)(table + 1) + start + random_below(client, part - sizeof(*table));

		if (*entry)
			errx(1, "calloc gave memory that is not zero");
		*entry = 1;
	}
	return table;
}

static void replace(struct client *client, struct tag **slot,
		    struct tag *(*make)(struct client *client))
{
	give(client, *slot);
	*slot = make(client);
}

/* A server's connections and sessions, which come and go. */
void run_sparse(struct client *client, long point __maybe_unused)
{
	static struct tag *buffers[SPARSE_BUFFERS], *tables[SPARSE_TABLES];

	if (!target.calloc)
		errx(1, "the library does not define calloc");
	for (long round = scaled(6000); round; round--) {
		replace(client, &tables[random_below(client, SPARSE_TABLES)], take_hash_table);
		for (int i = 0; i < BUFFERS_PER_TABLE; i++)
			replace(client, &buffers[random_below(client, SPARSE_BUFFERS)],
				take_message_buffer);
	}
	give_all(client, buffers, SPARSE_BUFFERS);
	give_all(client, tables, SPARSE_TABLES);
}

/* An image or tensor program. At every size, the jobs fill the same number of bytes in all. */
void run_big_buffer(struct client *client, long mebibytes)
{
	size_t size = mebibytes * MiB;
	struct tag *results[256] = { 0 };

	for (long job = scaled(6144 / mebibytes); job; job--) {
		struct tag *buffer = take(client, size, size);

		memset(buffer + 1, (int)job, size - sizeof(*buffer));
		replace_small(client, results, ARRAY_SIZE(results), 128);
		give(client, buffer);
	}
	give_all(client, results, ARRAY_SIZE(results));
}
