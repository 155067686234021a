// SPDX-License-Identifier: MIT
/*
 * Hides the handler for guarded blocks from the program. Runtimes act on what they find: Rust's
 * handles SIGSEGV only if nobody else does, and the JVM leaves its crash report to an earlier
 * handler. Until a block has been guarded, these calls only pass through.
 *
 * Only the shared libraries have this file, since a static program has no next definition.
 */
#include <dlfcn.h>

#include "base/compiler.h"
#include "debug/guard_fault.h"

typedef void (*plain_handler)(int number);

static int (*next_sigaction)(int number, const struct sigaction *action, struct sigaction *old);
static plain_handler (*next_signal)(int number, plain_handler handler);

/* Ahead of time, because signal handlers may call these functions, but not dlsym(). */
__attribute__((constructor)) static void find_next(void)
{
	WRITE_ONCE(next_sigaction, dlsym(RTLD_NEXT, "sigaction"));
	WRITE_ONCE(next_signal, dlsym(RTLD_NEXT, "signal"));
}

__export int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
	int result;

	if (!READ_ONCE(next_sigaction))
		find_next();
	result = READ_ONCE(next_sigaction)(number, action, old);
	if (number != SIGSEGV || result)
		return result;
	if (old)
		guard_fault_unwrap(old);
	guard_fault_watch();
	return 0;
}

__export plain_handler signal(int number, plain_handler handler)
{
	struct sigaction old = { 0 };

	if (!READ_ONCE(next_signal))
		find_next();
	old.sa_handler = READ_ONCE(next_signal)(number, handler);
	if (number == SIGSEGV) {
		guard_fault_unwrap(&old);
		guard_fault_watch();
	}
	return old.sa_handler;
}
