// SPDX-License-Identifier: MIT
/*
 * The C++17 operators, under their mangled names. Nothing links libstdc++: what is needed from
 * the program's C++ runtime is looked up when an allocation fails. They are weak, so that a
 * program linked with the static library can still define its own.
 */
#include <dlfcn.h>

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
	function_t (*get)(void) =
		linked_get_new_handler ?: runtime_symbol(RTLD_DEFAULT, "_ZSt15get_new_handlerv");

	return get ? get() : NULL;
}

static __noreturn void throw_bad_alloc(size_t size)
{
	function_t throw =
		linked_throw_bad_alloc ?: runtime_symbol(RTLD_DEFAULT, "_ZSt17__throw_bad_allocv");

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

static __cacheline_aligned void *new_plain(size_t size)
{
	void *block;

	return fast_alloc(size, &block) ? block : new_or_throw(size, 0);
}

static void *new_aligned(size_t size, size_t alignment)
{
	void *block;

	return fast_aligned(size, alignment, &block) ? block : new_or_throw(size, alignment);
}

/*
 * A new_handler may throw, and C cannot catch. The runtime's own nothrow operator can: it calls
 * the throwing one above.
 */
static void *new_nothrow(size_t size, const void *tag)
{
	void *(*next)(size_t, const void *);
	void *block;

	if (fast_alloc(size, &block) || (block = try_new(size, 0)) || !new_handler())
		return block;
	next = runtime_symbol(RTLD_NEXT, "_ZnwmRKSt9nothrow_t");
	return next ? next(size, tag) : NULL;
}

static void *new_aligned_nothrow(size_t size, size_t alignment, const void *tag)
{
	void *(*next)(size_t, size_t, const void *);
	void *block;

	if (fast_aligned(size, alignment, &block) || (block = try_new(size, alignment)) ||
	    !new_handler())
		return block;
	next = runtime_symbol(RTLD_NEXT, "_ZnwmSt11align_val_tRKSt9nothrow_t");
	return next ? next(size, alignment, tag) : NULL;
}

static __cacheline_aligned void delete_plain(void *block)
{
	fast_free(block);
}

static __cacheline_aligned void delete_sized(void *block, size_t size)
{
	fast_free_sized(block, size, 0);
}

static void delete_sized_aligned(void *block, size_t size, size_t alignment)
{
	fast_free_sized(block, size, alignment);
}

/* Forms that differ only in arguments which are ignored share a function. */
#define DEFINE_OPERATOR(function, mangled) \
	__typeof__(function) mangled __export __attribute__((weak, alias(#function)))

DEFINE_OPERATOR(new_plain, _Znwm);
DEFINE_OPERATOR(new_plain, _Znam);
DEFINE_OPERATOR(new_nothrow, _ZnwmRKSt9nothrow_t);
DEFINE_OPERATOR(new_nothrow, _ZnamRKSt9nothrow_t);
DEFINE_OPERATOR(new_aligned, _ZnwmSt11align_val_t);
DEFINE_OPERATOR(new_aligned, _ZnamSt11align_val_t);
DEFINE_OPERATOR(new_aligned_nothrow, _ZnwmSt11align_val_tRKSt9nothrow_t);
DEFINE_OPERATOR(new_aligned_nothrow, _ZnamSt11align_val_tRKSt9nothrow_t);
DEFINE_OPERATOR(delete_plain, _ZdlPv);
DEFINE_OPERATOR(delete_plain, _ZdaPv);
DEFINE_OPERATOR(delete_plain, _ZdlPvRKSt9nothrow_t);
DEFINE_OPERATOR(delete_plain, _ZdaPvRKSt9nothrow_t);
DEFINE_OPERATOR(delete_plain, _ZdlPvSt11align_val_t);
DEFINE_OPERATOR(delete_plain, _ZdaPvSt11align_val_t);
DEFINE_OPERATOR(delete_plain, _ZdlPvSt11align_val_tRKSt9nothrow_t);
DEFINE_OPERATOR(delete_plain, _ZdaPvSt11align_val_tRKSt9nothrow_t);
DEFINE_OPERATOR(delete_sized, _ZdlPvm);
DEFINE_OPERATOR(delete_sized, _ZdaPvm);
DEFINE_OPERATOR(delete_sized_aligned, _ZdlPvmSt11align_val_t);
DEFINE_OPERATOR(delete_sized_aligned, _ZdaPvmSt11align_val_t);
