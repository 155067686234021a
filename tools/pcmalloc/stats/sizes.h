/* SPDX-License-Identifier: MIT */
/* A heap's bytes by size of block, with what rounding up to those sizes costs. */
#ifndef TOOL_SIZES_H
#define TOOL_SIZES_H

#include "readings.h"

enum size_column {
	SIZE_ALLOCATED,
	SIZE_FRAGMENTED, /* free blocks among live ones */
	SIZE_ROUNDING, /* an estimate */
	SIZE_COLUMNS
};

struct size_row {
	u64 size;
	bool is_bound; /* the row has blocks of up to that size, from half of it */
	bool shares_runs; /* else each block has a run to itself, and no free one beside it */
	u64 asked; /* the mean request, or 0 if unknown */
	u64 next_smaller; /* size class, or 0 */
	u64 bytes[SIZE_COLUMNS];
};

struct sizes {
	struct size_row *rows; /* the caller frees them */
	size_t count;
	u64 bytes[SIZE_COLUMNS];
};

/* Empty if the library does not describe its classes. */
struct sizes sizes_read(const struct reading *reading);
/* Puts the rows with most bytes in @column first. */
void sizes_rank(struct sizes *sizes, enum size_column column);

#endif
