/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A subject prints lines of "ADDRESS PATTERN". The pattern is what 'pcmalloc explain' must say of
 * the address, with its lines joined.
 */
#ifndef CORES_TRUTH_H
#define CORES_TRUTH_H

#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

#define expect(address, format, ...) \
	printf("%#lx " format "\n", (uintptr_t)(address), ##__VA_ARGS__)

static inline void expect_block(uintptr_t block, size_t size, size_t offset, const char *kind,
				const char *rest)
{
	expect(block + offset, "is %zu bytes? into a %s block of %zu bytes at %#lx, which is %s",
	       offset, kind, size, block, rest);
}

/* Closes the output, waits for the end of the input, and then reads @address. */
static inline int die_at(volatile uintptr_t address)
{
	char byte;

	fflush(stdout);
	close(STDOUT_FILENO);
	while (read(STDIN_FILENO, &byte, 1) > 0)
		;
	return *(volatile char *)address;
}

#endif
