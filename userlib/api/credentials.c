// SPDX-License-Identifier: MIT
/*
 * Credentials belong to a thread. libc's setuid() and its kin change those of all threads, but
 * capset() and syscall() do not, and a program that makes them in each of its threads knows nothing
 * of the helper. So the helper repeats what the main thread does. It cannot poll for a change, as a
 * seccomp filter may kill for capget(), nor give up its capabilities beforehand, as libc aborts if
 * a change of ids fails in one thread alone.
 *
 * Only the shared libraries have this file, since a static program has no next definition.
 */
#include <dlfcn.h>
#include <linux/capability.h>

#include "base/syscall.h"
#include "control/thread_tracker.h"

#if RAW_SYSCALL_IS_INLINE

/* NULL until the constructor: signal handlers may call these functions, but not dlsym(). */
static long (*next_syscall)(long number, ...);
static int (*next_capset)(cap_user_header_t header, cap_user_data_t data);

__attribute__((constructor)) static void find_next(void)
{
	WRITE_ONCE(next_syscall, dlsym(RTLD_NEXT, "syscall"));
	WRITE_ONCE(next_capset, dlsym(RTLD_NEXT, "capset"));
}

static __always_inline long pass_on(long number, long a, long b, long c, long d, long e, long f)
{
	long result;

	if (likely(READ_ONCE(next_syscall)))
		return next_syscall(number, a, b, c, d, e, f);
	result = raw_syscall(number, a, b, c, d, e, f);
	if (!syscall_failed(result))
		return result;
	errno = (int)-result;
	return -1;
}

/* The header of capset() names the calling thread, so the helper gets only its version. */
static long repeat_in_helper(long result, long number, long a, long b, long c)
{
	if (!result && !process_never_threaded() && tracker_caller_is_leader()) {
		helper_repeat_call(
			number, number == SYS_capset ? ((cap_user_header_t)a)->version : a, b, c);
		tracker_show_helper();
	}
	return result;
}

static __noinline long pass_on_and_repeat(long number, long a, long b, long c)
{
	return repeat_in_helper(pass_on(number, a, b, c, 0, 0, 0), number, a, b, c);
}

/* Not variadic, so that any other call is a tail call, and runs on the caller's stack frame. */
long wrap_syscall(long number, long a, long b, long c, long d, long e, long f) __asm__("syscall");

__export long wrap_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	switch (number) {
	case SYS_capset:
	case SYS_setuid:
	case SYS_setreuid:
	case SYS_setresuid:
	case SYS_setgid:
	case SYS_setregid:
	case SYS_setresgid:
	case SYS_setgroups:
		return pass_on_and_repeat(number, a, b, c);
	default:
		return pass_on(number, a, b, c, d, e, f);
	}
}

int capset(cap_user_header_t header, cap_user_data_t data);

__export int capset(cap_user_header_t header, cap_user_data_t data)
{
	if (!READ_ONCE(next_capset))
		return (int)pass_on_and_repeat(SYS_capset, (long)header, (long)data, 0);
	return (int)repeat_in_helper(next_capset(header, data), SYS_capset, (long)header,
				     (long)data, 0);
}

#endif
