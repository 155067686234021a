/* SPDX-License-Identifier: MIT */
/*
 * The sequences of rseq.h for arm64. A cache passes between threads by a context switch and to the
 * drainer by membarrier(), and both are full barriers. It comes back by the store-release in
 * cache_open(), which pairs with the load-acquire here.
 */
#ifndef CACHE_RSEQ_ARM64_H
#define CACHE_RSEQ_ARM64_H

/* clang-format off */

/*
 * Emits the abort handler, which must follow glibc's signature, and stays in this section to be
 * within reach of a branch. It ends with @miss. Then arms the sequence, and leaves the addresses of
 * the cache's position 0 and of the stack in "cache" and "stack", and the stack's top in "top".
 */
#define RSEQ_BEGIN(miss)						\
	RSEQ_DESCRIPTOR							\
	".subsection 1\n"						\
	".inst 0xd428bc00\n"						\
	".Labort%=:\n"							\
	"adrp %[cache], %[restarts]\n"					\
	"add %[cache], %[cache], :lo12:%[restarts]\n"			\
	".Lcount%=:\n"							\
	"ldxr %[top], [%[cache]]\n"					\
	"add %[top], %[top], #1\n"					\
	"stxr %w[stack], %[top], [%[cache]]\n"				\
	"cbnz %w[stack], .Lcount%=\n"					\
	".Lmiss%=:\n"							\
	miss								\
	".subsection 0\n"						\
	"adrp %[cache], .Ldescriptor%=\n"				\
	"add %[cache], %[cache], :lo12:.Ldescriptor%=\n"		\
	"str %[cache], [%[area], %c[rseq_cs]]\n"			\
	".Lstart%=:\n"							\
	STEP("ldrh %w[top], [%[area], %c[cpu_id]]")			\
	STEP("ldr %w[cache], [%[area], %c[mm_cid]]")			\
	STEP("orr %w[top], %w[top], %w[cache], lsl #16")		\
	STEP("add %[cache], %[guess], %c[open_for]")			\
	STEP("ldar %w[cache], [%[cache]]")				\
	STEP("cmp %w[top], %w[cache]")					\
	STEP("b.ne .Lmiss%=")						\
	STEP("add %[stack], %[guess], %[class], lsl #3")		\
	STEP("add %[cache], %[guess], #8")				\
	STEP("ldr %w[top], [%[stack]]")

#define RSEQ_COMMIT							\
	STEP("str %w[top], [%[stack]]")				\
	".Lcommitted%=:\n"

#define RSEQ_SCRATCH [cache] "=&r"(cache), [stack] "=&r"(stack), [top] "=&r"(top)

#define RSEQ_INPUTS							\
	[class] "r"(class), [guess] "r"(cache_guess),			\
	[area] "r"((char *)__builtin_thread_pointer() + rseq_area_offset), \
	[restarts] "S"(&cache_restarts),				\
	[rseq_cs] "i"(offsetof(struct rseq_area, rseq_cs)),		\
	[cpu_id] "i"(offsetof(struct rseq_area, cpu_id)),		\
	[mm_cid] "i"(offsetof(struct rseq_area, mm_cid)),		\
	[open_for] "i"(offsetof(struct cache, open_for)),		\
	[limit] "i"(offsetof(struct stack, limit))

static __always_inline bool rseq_pop(size_t class, void **block)
{
	size_t cache, stack, top;
	void *popped;

	__asm__ volatile goto(
		RSEQ_BEGIN("b %l[empty]\n")
		STEP("ldr %[popped], [%[cache], %[top], lsl #3]")
		STEP("cbz %[popped], %l[empty]")
		STEP("sub %[top], %[top], #1")
		RSEQ_COMMIT
		: RSEQ_SCRATCH, [popped] "=&r"(popped)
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
	size_t cache, stack, top, end;

	__asm__ volatile goto(
		RSEQ_BEGIN("b %l[full]\n")
		STEP("ldrh %w[end], [%[stack], %c[limit]]")
		STEP("cmp %[top], %[end]")
		STEP("b.hs %l[full]")
		STEP("add %[top], %[top], #1")
		STEP("str %[block], [%[cache], %[top], lsl #3]")
		RSEQ_COMMIT
		: RSEQ_SCRATCH, [end] "=&r"(end)
		: RSEQ_INPUTS, [block] "r"(block)
		: RSEQ_CLOBBERS
		: full);
	return true;
full:
	return false;
}

static inline size_t rseq_pop_batch(size_t class, void **blocks, size_t count)
{
	size_t cache, stack, top, moved;
	void *block;

	__asm__ volatile(
		RSEQ_BEGIN("mov %[moved], #0\n" "b .Lcommitted%=\n")
		STEP("mov %[moved], #0")
		STEP("ldr %[block], [%[cache], %[top], lsl #3]")
		STEP("cbz %[block], .Lcommitted%=")
		".Lnext%=:\n"
		STEP("str %[block], [%[blocks], %[moved], lsl #3]")
		STEP("sub %[top], %[top], #1")
		STEP("add %[moved], %[moved], #1")
		STEP("ldr %[block], [%[cache], %[top], lsl #3]")
		STEP("cmp %[moved], %[count]")
		STEP("ccmp %[block], #0, #4, lo") /* 4 is "equal" */
		STEP("b.ne .Lnext%=")
		RSEQ_COMMIT
		: RSEQ_SCRATCH, [moved] "=&r"(moved), [block] "=&r"(block)
		: RSEQ_INPUTS, [blocks] "r"(blocks), [count] "r"(count)
		: RSEQ_CLOBBERS);
	return moved;
}

static inline size_t rseq_push_batch(size_t class, void **blocks, size_t count)
{
	size_t cache, stack, top, left, end;
	void *block;

	__asm__ volatile(
		RSEQ_BEGIN("mov %[left], %[count]\n" "b .Lcommitted%=\n")
		STEP("mov %[left], %[count]")
		STEP("ldrh %w[end], [%[stack], %c[limit]]")
		STEP("cmp %[top], %[end]")
		STEP("b.hs .Lcommitted%=")
		".Lnext%=:\n"
		STEP("subs %[left], %[left], #1")
		STEP("ldr %[block], [%[blocks], %[left], lsl #3]")
		STEP("add %[top], %[top], #1")
		STEP("str %[block], [%[cache], %[top], lsl #3]")
		STEP("ccmp %[top], %[end], #2, ne") /* 2 is "higher or same" */
		STEP("b.lo .Lnext%=")
		RSEQ_COMMIT
		: RSEQ_SCRATCH, [left] "=&r"(left), [end] "=&r"(end), [block] "=&r"(block)
		: RSEQ_INPUTS, [blocks] "r"(blocks), [count] "r"(count)
		: RSEQ_CLOBBERS);
	return count - left;
}

/* clang-format on */

#endif
