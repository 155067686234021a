// SPDX-License-Identifier: MIT
/*
 * The C++17 operators, under their mangled names. Nothing links libstdc++: what is needed from
 * the program's C++ runtime is looked up when an allocation fails. They are weak, so that a
 * program linked with the static library can still define its own.
 */
#include <dlfcn.h>
#include <errno.h>

#include "api/fast.h"
#include "base/report.h"

#define WEAK_IMPORT(mangled) __asm__(mangled) __export __attribute__((weak))

typedef void (*function_t)(void);

/* A runtime that came with a plugin loaded without RTLD_GLOBAL can only be found by name. */
static void *runtime_symbol(void *scope, const char *name)
{
	static const char *const runtimes[] = { "libstdc++.so.6", "libc++.so.1" };
	void *symbol = dlsym(scope, name);

	for (size_t i = 0; !symbol && i < ARRAY_SIZE(runtimes); i++) {
		void *runtime = dlopen(runtimes[i], RTLD_LAZY | RTLD_NOLOAD);

		if (runtime) {
			symbol = dlsym(runtime, name);
			dlclose(runtime);
		}
	}
	return symbol;
}

/* Bound at link time where the runtime is static, and so has no dynamic symbols. */
function_t linked_get_new_handler(void) WEAK_IMPORT("_ZSt15get_new_handlerv");
void linked_throw_bad_alloc(void) WEAK_IMPORT("_ZSt17__throw_bad_allocv");

static function_t new_handler(void)
{
	function_t (*get)(void) = (void *)linked_get_new_handler ?:
					  runtime_symbol(RTLD_DEFAULT, "_ZSt15get_new_handlerv");

	return get ? get() : NULL;
}

static __noreturn void throw_bad_alloc(size_t size)
{
	function_t throw = (void *)linked_throw_bad_alloc ?:
				   runtime_symbol(RTLD_DEFAULT, "_ZSt17__throw_bad_allocv");

	if (throw)
		throw();
	report_fatal("out of memory in operator new(%zu), and no C++ runtime to throw", size);
}

static void *try_new(size_t size, size_t alignment)
{
	return general_alloc(&(struct request){ .size = size, .alignment = alignment });
}

static __noinline void *new_or_throw(size_t size, size_t alignment)
{
	void *block;

	while (!(block = try_new(size, alignment))) {
		function_t handler = new_handler();

		if (!handler)
			throw_bad_alloc(size);
		handler();
	}
	return block;
}

/* Hidden from the optimiser, which may take an alias for equal to its target. */
static __always_inline bool same_function(const void *bound, const void *own)
{
	__asm__("" : "+r"(bound));
	return likely(bound == own);
}

/*
 * A program may replace any of the operators, and the standard has the other forms call the
 * replacement. So each form has two names: own_FORM is the code here, and op_FORM is whichever
 * definition the linker or the loader binds.
 */
#define ALIAS(own, name, mangled) \
	__typeof__(own)(name) __asm__(mangled) __export __attribute__((weak, alias(#own)))
#define OPERATOR(mangled, type, form, ...)     \
	static type own_##form(__VA_ARGS__);   \
	ALIAS(own_##form, op_##form, mangled); \
	static type own_##form(__VA_ARGS__)
#define not_replaced(form) same_function(op_##form, own_##form)

OPERATOR("_Znwm", __cacheline_aligned void *, new, size_t size)
{
	void *block;

	return fast_alloc(size, &block) ? block : new_or_throw(size, 0);
}

OPERATOR("_ZnwmSt11align_val_t", void *, new_aligned, size_t size, size_t alignment)
{
	void *block;

	return fast_aligned(size, alignment, &block) ? block : new_or_throw(size, alignment);
}

OPERATOR("_Znam", void *, new_array, size_t size)
{
	return op_new(size);
}

OPERATOR("_ZnamSt11align_val_t", void *, new_array_aligned, size_t size, size_t alignment)
{
	return op_new_aligned(size, alignment);
}

OPERATOR("_ZdlPv", __cacheline_aligned void, delete, void *block)
{
	fast_free(block);
}

OPERATOR("_ZdlPvSt11align_val_t", void, delete_aligned, void *block, size_t unused __maybe_unused)
{
	fast_free(block);
}

OPERATOR("_ZdaPv", void, delete_array, void *block)
{
	op_delete(block);
}

OPERATOR("_ZdaPvSt11align_val_t", void, delete_array_aligned, void *block, size_t alignment)
{
	op_delete_aligned(block, alignment);
}

/* A nothrow delete has one more argument, which nothing reads. */
ALIAS(own_delete_array, op_delete_nothrow, "_ZdlPvRKSt9nothrow_t");
ALIAS(own_delete_array_aligned, op_delete_aligned_nothrow, "_ZdlPvSt11align_val_tRKSt9nothrow_t");

OPERATOR("_ZdaPvRKSt9nothrow_t", void, delete_array_nothrow, void *block)
{
	op_delete_array(block);
}

OPERATOR("_ZdaPvSt11align_val_tRKSt9nothrow_t", void, delete_array_aligned_nothrow, void *block,
	 size_t alignment)
{
	op_delete_array_aligned(block, alignment);
}

OPERATOR("_ZdlPvm", __cacheline_aligned void, delete_sized, void *block, size_t size)
{
	if (not_replaced(delete))
		fast_free_sized(block, size, 0);
	else
		op_delete(block);
}

OPERATOR("_ZdlPvmSt11align_val_t", void, delete_sized_aligned, void *block, size_t size,
	 size_t alignment)
{
	if (not_replaced(delete_aligned))
		fast_free_sized(block, size, alignment);
	else
		op_delete_aligned(block, alignment);
}

OPERATOR("_ZdaPvm", void, delete_array_sized, void *block, size_t size)
{
	if (not_replaced(delete_array))
		own_delete_sized(block, size);
	else
		op_delete_array(block);
}

OPERATOR("_ZdaPvmSt11align_val_t", void, delete_array_sized_aligned, void *block, size_t size,
	 size_t alignment)
{
	if (not_replaced(delete_array_aligned))
		own_delete_sized_aligned(block, size, alignment);
	else
		op_delete_array_aligned(block, alignment);
}

#define NEW_NOTHROW "_ZnwmRKSt9nothrow_t"
#define NEW_ARRAY_NOTHROW "_ZnamRKSt9nothrow_t"
#define NEW_ALIGNED_NOTHROW "_ZnwmSt11align_val_tRKSt9nothrow_t"
#define NEW_ARRAY_ALIGNED_NOTHROW "_ZnamSt11align_val_tRKSt9nothrow_t"

/* A form of nothrow new is a sum of these. */
#define ARRAY 1
#define ALIGNED 2
#define NR_FORMS 4

static void *runtime_nothrow[NR_FORMS];
static bool runtime_nothrow_known;

/*
 * A new_handler or a replacement may throw, and C cannot catch. The runtime's own nothrow operator
 * can, and it calls the throwing one. Where the runtime is static, there is no such operator.
 */
static void *next_nothrow(int form)
{
	static const char *const names[] = { NEW_NOTHROW, NEW_ARRAY_NOTHROW, NEW_ALIGNED_NOTHROW,
					     NEW_ARRAY_ALIGNED_NOTHROW };

	return load_acquire(runtime_nothrow_known) ? runtime_nothrow[form] :
						     runtime_symbol(RTLD_NEXT, names[form]);
}

/* Whether the throwing operator of this form ends in the code here. */
static __always_inline bool is_own(int form)
{
	if (form & ALIGNED)
		return not_replaced(new_aligned) &&
		       (!(form & ARRAY) || not_replaced(new_array_aligned));
	return not_replaced(new) && (!(form & ARRAY) || not_replaced(new_array));
}

/* With a replacement, every nothrow call needs the runtime's, and must not take the loader's lock. */
__attribute__((constructor)) static void find_runtime_nothrow(void)
{
	int saved = errno;

	if (is_own(ARRAY) && is_own(ARRAY | ALIGNED))
		return;
	for (int form = 0; form < NR_FORMS; form++)
		runtime_nothrow[form] = next_nothrow(form);
	store_release(runtime_nothrow_known, true);
	dlerror();
	errno = saved;
}

static __always_inline void *new_nothrow(int form, size_t size, size_t alignment, const void *tag)
{
	void *block, *next;

	if (is_own(form) &&
	    ((form & ALIGNED ? fast_aligned(size, alignment, &block) : fast_alloc(size, &block)) ||
	     (block = try_new(size, alignment)) || !new_handler()))
		return block;
	next = next_nothrow(form);
	if (next && form & ALIGNED)
		return ((void *(*)(size_t, size_t, const void *))next)(size, alignment, tag);
	if (next)
		return ((void *(*)(size_t, const void *))next)(size, tag);
	if (is_own(form))
		return NULL;
	if (form & ALIGNED)
		return (form & ARRAY ? op_new_array_aligned : op_new_aligned)(size, alignment);
	return (form & ARRAY ? op_new_array : op_new)(size);
}

OPERATOR(NEW_NOTHROW, void *, new_nothrow, size_t size, const void *tag)
{
	return new_nothrow(0, size, 0, tag);
}

OPERATOR(NEW_ARRAY_NOTHROW, void *, new_array_nothrow, size_t size, const void *tag)
{
	return new_nothrow(ARRAY, size, 0, tag);
}

OPERATOR(NEW_ALIGNED_NOTHROW, void *, new_aligned_nothrow, size_t size, size_t alignment,
	 const void *tag)
{
	return new_nothrow(ALIGNED, size, alignment, tag);
}

OPERATOR(NEW_ARRAY_ALIGNED_NOTHROW, void *, new_array_aligned_nothrow, size_t size,
	 size_t alignment, const void *tag)
{
	return new_nothrow(ARRAY | ALIGNED, size, alignment, tag);
}
