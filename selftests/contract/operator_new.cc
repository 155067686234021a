// SPDX-License-Identifier: GPL-2.0
/*
 * A failing operator new calls the new_handler until it gives up, then throws; the nothrow forms
 * return null. Each form of delete releases the blocks of its form of new.
 */
#include <new>

#include "load.h"
#include "process.h"

using std::align_val_t;
using std::nothrow;

struct out_of_budget : std::bad_alloc {
};

struct form {
	const char *name;
	bool throws, aligned;
	void *(*allocate)(size_t size, align_val_t alignment);
	void (*release)(void *block, size_t size, align_val_t alignment);
};

#define ALLOCATES(call) \
	[]([[maybe_unused]] size_t n, [[maybe_unused]] align_val_t a) { return (call); }
#define RELEASES(call) \
	[](void *p, [[maybe_unused]] size_t n, [[maybe_unused]] align_val_t a) { (call); }
#define NAME(allocation, release) #allocation ", " #release
#define FORM(throws, aligned, allocation, release)                                 \
	{                                                                          \
		NAME(allocation, release), throws, aligned, ALLOCATES(allocation), \
			RELEASES(release)                                          \
	}

static const struct form forms[] = {
	FORM(true, false, operator new(n), operator delete(p)),
	FORM(true, false, operator new[](n), operator delete[](p)),
	FORM(true, true, operator new(n, a), operator delete(p, a)),
	FORM(true, true, operator new[](n, a), operator delete[](p, a)),
	FORM(false, false, operator new(n, nothrow), operator delete(p, nothrow)),
	FORM(false, false, operator new[](n, nothrow), operator delete[](p, nothrow)),
	FORM(false, true, operator new(n, a, nothrow), operator delete(p, a, nothrow)),
	FORM(false, true, operator new[](n, a, nothrow), operator delete[](p, a, nothrow)),
#ifdef __cpp_sized_deallocation
	FORM(true, false, operator new(n), operator delete(p, n)),
	FORM(true, false, operator new[](n), operator delete[](p, n)),
	FORM(true, true, operator new(n, a), operator delete(p, n, a)),
	FORM(true, true, operator new[](n, a), operator delete[](p, n, a)),
#endif
};

static int handler_calls;

template <typename Exception> static void fail_every_form(std::new_handler handler, int calls)
{
	for (const auto &form : forms) {
		bool thrown = false;

		handler_calls = 0;
		std::set_new_handler(handler);
		try {
			check(!form.allocate((size_t)opaque((void *)(1UL << 60)), align_val_t(64)),
			      "%s succeeded", form.name);
		} catch (const Exception &) {
			thrown = true;
		}
		check(thrown == form.throws, "%s: thrown is %d", form.name, thrown);
		check(handler_calls == calls, "%s called the handler %d times, not %d", form.name,
		      handler_calls, calls);
	}
}

static void give_up_at_third_call()
{
	churn(100);
	if (++handler_calls == 3)
		std::set_new_handler(nullptr);
}

static void throw_own_type()
{
	handler_calls++;
	throw out_of_budget();
}

TEST(no_handler)
{
	fail_every_form<std::bad_alloc>(nullptr, 0);
}

TEST(handler_gives_up)
{
	fail_every_form<std::bad_alloc>(give_up_at_third_call, 3);
}

TEST(handler_throws)
{
	fail_every_form<out_of_budget>(throw_own_type, 1);
}

static void cycle(const struct form &form, size_t size, size_t alignment)
{
	void *blocks[8];

	for (int i = 0; i < 8; i++) {
		blocks[i] = opaque(form.allocate(size, align_val_t(alignment)));
		check(blocks[i] && (!form.aligned || (uintptr_t)blocks[i] % alignment == 0),
		      "%s gave %p for %zu bytes aligned to %zu", form.name, blocks[i], size,
		      alignment);
		memset(blocks[i], i, size);
	}
	for (int i = 0; i < 8; i++) {
		check(filled_with(blocks[i], i, size), "%s: blocks of %zu overlap", form.name,
		      size);
		form.release(blocks[i], size, align_val_t(alignment));
	}
	form.release(nullptr, size, align_val_t(alignment));
}

TEST(every_delete_releases)
{
	size_t before = mallinfo2().uordblks;

	for (const auto &form : forms)
		for (size_t alignment = 16; alignment <= 16384; alignment *= 4)
			for (size_t size = 0; size < 100 * KiB; size += 1 + size / 4)
				cycle(form, size, alignment);
	check_eq(mallinfo2().uordblks, before);
}
