/* SPDX-License-Identifier: MIT */
/*
 * The USDT probes of OpenTelemetry's heap profiler. A probe is a nop, and an ELF note that tells
 * tracers where it is and which registers hold its arguments. The note is written out here since
 * <sys/sdt.h> comes with SystemTap, which the toolchains for other libcs lack.
 */
#ifndef PROFILE_USDT_H
#define PROFILE_USDT_H

#include "base/compiler.h"

/*
 * Tracers correct a probe's address by how far the one byte of .stapsdt.base has moved. A program
 * with probes of its own must share that byte, and the static libraries make hidden names local.
 */
#define USDT_PROBE(name, arguments)                                               \
	"1:	nop\n"                                                                \
	".ifndef _.stapsdt.base\n"                                                \
	".pushsection .stapsdt.base, \"aG\", %%progbits, .stapsdt.base, comdat\n" \
	".weak _.stapsdt.base\n"                                                  \
	".protected _.stapsdt.base\n"                                             \
	"_.stapsdt.base: .byte 0\n"                                               \
	".popsection\n"                                                           \
	".endif\n"                                                                \
	".pushsection .note.stapsdt, \"\", %%note\n"                              \
	".balign 4\n"                                                             \
	".4byte 8, 3f - 2f, 3\n" /* sizes of the owner and the rest; version */   \
	".asciz \"stapsdt\"\n"                                                    \
	"2:	.8byte 1b, _.stapsdt.base, 0\n" /* no semaphore */                \
	".asciz \"otel_memory\", \"" name "\", \"" arguments "\"\n"               \
	"3:	.balign 4\n"                                                          \
	".popsection"

/* @weighted_bytes is what the sample stands for: their sum estimates the bytes allocated. */
static inline void usdt_sampled_alloc(const void *block, u64 size, u64 weighted_bytes)
{
	asm volatile(USDT_PROBE("alloc", "8@%0 8@%1 8@%2")::"r"(block), "r"(size),
		     "r"(weighted_bytes));
}

static inline void usdt_sampled_free(const void *block)
{
	asm volatile(USDT_PROBE("free", "8@%0")::"r"(block));
}

#endif
