/* SPDX-License-Identifier: MIT */
/*
 * The reserve of a real-time program: it tells mallopt() to give nothing back and to map nothing,
 * writes to one long block, and frees it. From then on it must take no page fault.
 */
#ifndef ARENA_RESERVE_H
#define ARENA_RESERVE_H

#include "pages/directory.h"

/* M_MMAP_MAX is 0. */
extern __hidden bool reserve_forbids_mappings;

/* Takes the parameters of mallopt() that bear on the reserve, and ignores the others. */
void reserve_configure(int parameter, int value);

/* Makes chunks of a freed huge block. False if there is no reserve, and the mapping is untouched. */
bool reserve_adopt(const struct extent *extent);
/* Zeroed pages out of the reserve, as for a new CPU's cache; or NULL. */
struct run *reserve_take(size_t size);

#endif
