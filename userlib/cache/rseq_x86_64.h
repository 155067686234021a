/* SPDX-License-Identifier: MIT */
/* The sequences of rseq.h for x86-64. */
#ifndef CACHE_RSEQ_X86_64_H
#define CACHE_RSEQ_X86_64_H

/* clang-format off */

/*
 * Emits the descriptor and the abort handler, which must follow glibc's signature. Then arms the
 * sequence, and leaves the cache's address in "cache" and the stack's top in "top".
 */
#define RSEQ_BEGIN							\
	".pushsection __rseq_cs, \"aw\"\n"				\
	".balign 32\n"							\
	".Ldescriptor%=:\n"						\
	".long 0, 0\n"							\
	".quad .Lstart%=, .Lcommitted%= - .Lstart%=, .Labort%=\n"	\
	".popsection\n"							\
	".pushsection __rseq_failure, \"ax\"\n"				\
	".byte 0x0f, 0xb9, 0x3d\n"					\
	".long 0x53053053\n"						\
	".Labort%=:\n"							\
	"lock incq %[restarts]\n"					\
	"jmp .Lrestart%=\n"						\
	".popsection\n"							\
	".Lrestart%=:\n"						\
	"leaq .Ldescriptor%=(%%rip), %[cache]\n"			\
	"movq %[cache], %%fs:%c[rseq_cs](%[area])\n"			\
	".Lstart%=:\n"							\
	"movslq (%[id]), %[cache]\n"					\
	"movq %c[offsets](%[table], %[cache], 8), %[cache]\n"		\
	"addq %[table], %[cache]\n"					\
	"movzwl (%[cache], %[class], 8), %k[top]\n"

#define RSEQ_COMMIT							\
	"movw %w[top], (%[cache], %[class], 8)\n"			\
	".Lcommitted%=:\n"

#define RSEQ_SCRATCH [cache] "=&r"(cache), [top] "=&r"(top)

#define RSEQ_INPUTS							\
	[class] "r"(class), [id] "r"(cache_id), [table] "r"(&cache_table), \
	[area] "r"(rseq_area_offset), [restarts] "m"(cache_restarts),	\
	[rseq_cs] "i"(offsetof(struct rseq_area, rseq_cs)),		\
	[offsets] "i"(offsetof(struct cache_table, offsets)),		\
	[limit] "i"(offsetof(struct stack, limit))

static inline bool rseq_usable(void)
{
	return true;
}

static __always_inline bool rseq_pop(size_t class, void **block)
{
	size_t cache, top;
	void *popped;

	__asm__ volatile goto(
		RSEQ_BEGIN
		"movq (%[cache], %[top], 8), %[popped]\n"
		"testq %[popped], %[popped]\n"
		"jz %l[empty]\n"
		"decl %k[top]\n"
		RSEQ_COMMIT
		: RSEQ_SCRATCH, [popped] "=&a"(popped)
		: RSEQ_INPUTS
		: "cc", "memory"
		: empty);
	*block = popped;
	return true;
empty:
	return false;
}

static __always_inline enum push_result rseq_push(size_t class, void *block)
{
	size_t cache, top;

	__asm__ volatile goto(
		RSEQ_BEGIN
		"cmpq %[block], (%[cache], %[top], 8)\n"
		"je %l[duplicate]\n"
		"cmpw %c[limit](%[cache], %[class], 8), %w[top]\n"
		"jae %l[full]\n"
		"incl %k[top]\n"
		"movq %[block], (%[cache], %[top], 8)\n"
		RSEQ_COMMIT
		: RSEQ_SCRATCH
		: RSEQ_INPUTS, [block] "r"(block)
		: "cc", "memory"
		: duplicate, full);
	return PUSHED;
duplicate:
	return PUSH_DUPLICATE;
full:
	return PUSH_FULL;
}

/* With nothing popped there is no commit: the closed stacks are shared. */
static inline size_t rseq_pop_batch(size_t class, void **blocks, size_t count)
{
	size_t cache, top, moved;
	void *block;

	__asm__ volatile(
		RSEQ_BEGIN
		"xorl %k[moved], %k[moved]\n"
		"movq (%[cache], %[top], 8), %[block]\n"
		"testq %[block], %[block]\n"
		"jz .Lcommitted%=\n"
		".Lnext%=:\n"
		"movq %[block], (%[blocks], %[moved], 8)\n"
		"decl %k[top]\n"
		"incq %[moved]\n"
		"cmpq %[count], %[moved]\n"
		"jae .Ldone%=\n"
		"movq (%[cache], %[top], 8), %[block]\n"
		"testq %[block], %[block]\n"
		"jnz .Lnext%=\n"
		".Ldone%=:\n"
		RSEQ_COMMIT
		: RSEQ_SCRATCH, [moved] "=&r"(moved), [block] "=&r"(block)
		: RSEQ_INPUTS, [blocks] "r"(blocks), [count] "r"(count)
		: "cc", "memory");
	return moved;
}

static inline size_t rseq_push_batch(size_t class, void **blocks, size_t count)
{
	size_t cache, top, left, end;
	void *block;

	__asm__ volatile(
		RSEQ_BEGIN
		"movq %[count], %[left]\n"
		"movzwl %c[limit](%[cache], %[class], 8), %k[end]\n"
		"cmpl %k[end], %k[top]\n"
		"jae .Lcommitted%=\n"
		".Lnext%=:\n"
		"movq -8(%[blocks], %[left], 8), %[block]\n"
		"incl %k[top]\n"
		"movq %[block], (%[cache], %[top], 8)\n"
		"decq %[left]\n"
		"jz .Ldone%=\n"
		"cmpl %k[end], %k[top]\n"
		"jb .Lnext%=\n"
		".Ldone%=:\n"
		RSEQ_COMMIT
		: RSEQ_SCRATCH, [left] "=&r"(left), [end] "=&r"(end), [block] "=&r"(block)
		: RSEQ_INPUTS, [blocks] "r"(blocks), [count] "rm"(count)
		: "cc", "memory");
	return count - left;
}

/* clang-format on */

#endif
