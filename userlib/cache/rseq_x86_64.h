/* SPDX-License-Identifier: MIT */
/* The sequences of rseq.h for x86-64. */
#ifndef CACHE_RSEQ_X86_64_H
#define CACHE_RSEQ_X86_64_H

/* clang-format off */

/*
 * Emits the abort handler, which must follow glibc's signature and ends with @miss. Then arms the
 * sequence, checks the cache, and leaves the stack's top in "top". Loading from two bytes before
 * mm_cid puts it in the key's upper half without a shift.
 */
#define RSEQ_BEGIN(miss)						\
	RSEQ_DESCRIPTOR							\
	".pushsection __rseq_failure, \"ax\"\n"				\
	".byte 0x0f, 0xb9, 0x3d\n"					\
	".long 0x53053053\n"						\
	".Labort%=:\n"							\
	"lock incq %[restarts]\n"					\
	".Lmiss%=:\n"							\
	miss								\
	".popsection\n"							\
	"leaq .Ldescriptor%=(%%rip), %[top]\n"				\
	"movq %[top], %%fs:%c[rseq_cs](%[area])\n"			\
	".Lstart%=:\n"							\
	STEP("movl %%fs:%c[mm_cid] - 2(%[area]), %k[top]")		\
	STEP("movw %%fs:%c[cpu_id](%[area]), %w[top]")			\
	STEP("cmpl %k[top], %c[open_for](%[cache])")			\
	STEP("jne .Lmiss%=")						\
	STEP("movl (%[cache], %[class], 8), %k[top]")

#define RSEQ_COMMIT							\
	STEP("movl %k[top], (%[cache], %[class], 8)")			\
	".Lcommitted%=:\n"

#define RSEQ_SCRATCH [top] "=&r"(top)

#define RSEQ_INPUTS							\
	[class] "r"(class), [cache] "r"(cache_guess),			\
	[area] "r"(rseq_area_offset), [restarts] "m"(cache_restarts),	\
	[rseq_cs] "i"(offsetof(struct rseq_area, rseq_cs)),		\
	[cpu_id] "i"(offsetof(struct rseq_area, cpu_id)),		\
	[mm_cid] "i"(offsetof(struct rseq_area, mm_cid)),		\
	[open_for] "i"(offsetof(struct cache, open_for)),		\
	[limit] "i"(offsetof(struct stack, limit))

static __always_inline bool rseq_pop(size_t class, void **block)
{
	size_t top;
	void *popped;

	__asm__ volatile goto(
		RSEQ_BEGIN("jmp %l[empty]\n")
		STEP("movq 8(%[cache], %[top], 8), %[popped]")
		STEP("testq %[popped], %[popped]")
		STEP("jz %l[empty]")
		STEP("decl %k[top]")
		RSEQ_COMMIT
		: RSEQ_SCRATCH, [popped] "=&a"(popped)
		: RSEQ_INPUTS
		: RSEQ_CLOBBERS
		: empty);
	*block = popped;
	return true;
empty:
	return false;
}

static __always_inline bool rseq_push(size_t class, void *block)
{
	size_t top;

	__asm__ volatile goto(
		RSEQ_BEGIN("jmp %l[full]\n")
		STEP("cmpw %c[limit](%[cache], %[class], 8), %w[top]")
		STEP("jae %l[full]")
		STEP("movq %[block], 16(%[cache], %[top], 8)")
		STEP("incl %k[top]")
		RSEQ_COMMIT
		: RSEQ_SCRATCH
		: RSEQ_INPUTS, [block] "r"(block)
		: RSEQ_CLOBBERS
		: full);
	return true;
full:
	return false;
}

static inline size_t rseq_pop_batch(size_t class, void **blocks, size_t count)
{
	size_t top, moved;
	void *block;

	__asm__ volatile(
		RSEQ_BEGIN("xorl %k[moved], %k[moved]\n" "jmp .Lcommitted%=\n")
		STEP("xorl %k[moved], %k[moved]")
		STEP("movq 8(%[cache], %[top], 8), %[block]")
		STEP("testq %[block], %[block]")
		STEP("jz .Lcommitted%=")
		".Lnext%=:\n"
		STEP("movq %[block], (%[blocks], %[moved], 8)")
		STEP("decl %k[top]")
		STEP("incq %[moved]")
		STEP("cmpq %[count], %[moved]")
		STEP("jae .Ldone%=")
		STEP("movq 8(%[cache], %[top], 8), %[block]")
		STEP("testq %[block], %[block]")
		STEP("jnz .Lnext%=")
		".Ldone%=:\n"
		RSEQ_COMMIT
		: RSEQ_SCRATCH, [moved] "=&r"(moved), [block] "=&r"(block)
		: RSEQ_INPUTS, [blocks] "r"(blocks), [count] "r"(count)
		: RSEQ_CLOBBERS);
	return moved;
}

static inline size_t rseq_push_batch(size_t class, void **blocks, size_t count)
{
	size_t top, left, end;
	void *block;

	__asm__ volatile(
		RSEQ_BEGIN("movq %[count], %[left]\n" "jmp .Lcommitted%=\n")
		STEP("movq %[count], %[left]")
		STEP("movzwl %c[limit](%[cache], %[class], 8), %k[end]")
		STEP("cmpl %k[end], %k[top]")
		STEP("jae .Lcommitted%=")
		".Lnext%=:\n"
		STEP("movq -8(%[blocks], %[left], 8), %[block]")
		STEP("incl %k[top]")
		STEP("movq %[block], 8(%[cache], %[top], 8)")
		STEP("decq %[left]")
		STEP("jz .Ldone%=")
		STEP("cmpl %k[end], %k[top]")
		STEP("jb .Lnext%=")
		".Ldone%=:\n"
		RSEQ_COMMIT
		: RSEQ_SCRATCH, [left] "=&r"(left), [end] "=&r"(end), [block] "=&r"(block)
		: RSEQ_INPUTS, [blocks] "r"(blocks), [count] "rm"(count)
		: RSEQ_CLOBBERS);
	return count - left;
}

/* clang-format on */

#endif
