// SPDX-License-Identifier: GPL-2.0
/* A program that replaces only the basic operators gets them called by all the other forms. */
#include <dlfcn.h>
#include <new>

#include "harness.h"

using std::align_val_t;
using std::nothrow;

static int news, deletes;

void *operator new(size_t size)
{
	news++;
	return malloc(size);
}

void *operator new(size_t size, align_val_t alignment)
{
	news++;
	return memalign(static_cast<size_t>(alignment), size);
}

#ifndef __clang__
#pragma GCC diagnostic ignored "-Wsized-deallocation"
#pragma GCC diagnostic ignored "-Wmismatched-new-delete"
#endif

void operator delete(void *block) noexcept
{
	deletes++;
	free(block);
}

void operator delete(void *block, align_val_t /* alignment */) noexcept
{
	deletes++;
	free(block);
}

TEST(other_forms_call_the_replacements, .one_mode = true)
{
	const align_val_t line{ 64 };

	news = deletes = 0;
	operator delete(opaque(operator new(64)), 64);
	operator delete(opaque(operator new(64, nothrow)), nothrow);
	operator delete[](opaque(operator new[](64)));
	operator delete[](opaque(operator new[](64)), 64);
	operator delete[](opaque(operator new[](64, nothrow)), nothrow);
	operator delete(opaque(operator new(64, line)), 64, line);
	operator delete(opaque(operator new(64, line, nothrow)), line, nothrow);
	operator delete[](opaque(operator new[](64, line)), line);
	operator delete[](opaque(operator new[](64, line)), 64, line);
	operator delete[](opaque(operator new[](64, line, nothrow)), line, nothrow);
	check_eq(news, 10);
	check_eq(deletes, 10);
}

/* A call to dlsym() would clear the error, and could wait for ever for the loader's lock. */
TEST(nothrow_forms_stay_out_of_the_loader, .one_mode = true)
{
	static void *block;

	check(!dlopen("/no/such/library.so", RTLD_NOW), "dlopen succeeded");
	block = operator new(64, nothrow);
	check(dlerror(), "the loader's error is gone");
	operator delete(opaque(block));
}
