// SPDX-License-Identifier: MIT
/*
 * The calls by which a program confines itself.
 *
 * Credentials and Landlock rules belong to a thread. libc's setuid() and its kin change those of all
 * threads, but capset(), prctl() and syscall() do not, and a program that makes them in each of its
 * threads knows nothing of the helper. So the helper repeats what the main thread does. It cannot
 * poll for a change, as a seccomp filter may kill for capget(), nor give up its capabilities
 * beforehand, as libc aborts if a change of ids fails in one thread alone.
 *
 * A seccomp filter is noted here too, since the kernel does not tell of one that is inside another.
 *
 * The functions are weak, so that a program with one of its own can link the archive.
 */
#include <dlfcn.h>
#include <linux/capability.h>
#include <linux/prctl.h>
#include <linux/seccomp.h>

#include "base/filter.h"
#include "base/syscall.h"
#include "control/cgroup_watch.h"
#include "control/thread_tracker.h"

#if RAW_SYSCALL_IS_INLINE

/* Makes the program's call, in the way that the program chose, and returns as libc does. */
typedef long pass_on_fn(long number, long a, long b, long c, long d, long e, long f);

/* NULL until the constructor: signal handlers may call these functions, but not dlsym(). */
static long (*next_syscall)(long number, ...);
static int (*next_prctl)(int option, ...);
static int (*next_capset)(cap_user_header_t header, cap_user_data_t data);

__attribute__((constructor)) static void find_next(void)
{
	/* A static program has no loader, and no next definition. */
	if (!getauxval(AT_BASE))
		return;
	WRITE_ONCE(next_syscall, dlsym(RTLD_NEXT, "syscall"));
	WRITE_ONCE(next_prctl, dlsym(RTLD_NEXT, "prctl"));
	WRITE_ONCE(next_capset, dlsym(RTLD_NEXT, "capset"));
}

static long by_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	long result;

	if (likely(READ_ONCE(next_syscall)))
		return next_syscall(number, a, b, c, d, e, f);
	result = raw_syscall6(number, a, b, c, d, e, f);
	if (!syscall_failed(result))
		return result;
	errno = (int)-result;
	return -1;
}

static long by_name(long number, long a, long b, long c, long d, long e, long f)
{
	if (number == SYS_prctl && READ_ONCE(next_prctl))
		return next_prctl((int)a, b, c, d, e);
	if (number == SYS_capset && READ_ONCE(next_capset))
		return next_capset((void *)a, (void *)b);
	return by_syscall(number, a, b, c, d, e, f);
}

/* The header of capset() names the calling thread, so the helper gets only its version. */
static __noinline long give_up_privilege(pass_on_fn *pass_on, long number, long a, long b, long c)
{
	long result = pass_on(number, a, b, c, 0, 0, 0);

	if (!result && !process_never_threaded() && tracker_caller_is_leader()) {
		helper_repeat_call(
			number, number == SYS_capset ? ((cap_user_header_t)a)->version : a, b, c);
		tracker_show_helper();
	}
	return result;
}

/* A child of vfork() has its parent's memory, but the filter is its own. */
static __noinline long add_filter(pass_on_fn *pass_on, long number, long a, long b, long c,
				  bool strict)
{
	long result;

	if (process_is_vfork_child())
		return pass_on(number, a, b, c, 0, 0, 0);
	cgroup_watch_stop(CGROUP_FILTERED);
	filter_arrives();
	result = pass_on(number, a, b, c, 0, 0, 0);
	filter_arrived(result >= 0, strict ? NULL : (const void *)c);
	return result;
}

/*
 * Any other call is a tail call, and runs on the caller's stack frame. So do the requests that are
 * sure to fail, by which libseccomp asks what the kernel has.
 */
static __always_inline long watch(pass_on_fn *pass_on, long number, long a, long b, long c, long d,
				  long e, long f)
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
		return give_up_privilege(pass_on, number, a, b, c);
	case SYS_landlock_restrict_self:
		if (!(b & LANDLOCK_RESTRICT_SELF_TSYNC))
			return give_up_privilege(pass_on, number, a, b, c);
		break;
	case SYS_prctl:
		if ((int)a == PR_CAPBSET_DROP)
			return give_up_privilege(pass_on, number, a, b, c);
		if ((int)a == PR_SET_SECCOMP && (b == SECCOMP_MODE_STRICT || c))
			return add_filter(pass_on, number, a, b, c, b == SECCOMP_MODE_STRICT);
		break;
	case SYS_seccomp:
		if ((int)a == SECCOMP_SET_MODE_STRICT ? !(int)b :
							(int)a == SECCOMP_SET_MODE_FILTER && c)
			return add_filter(pass_on, number, a, b, c, !(int)a);
	}
	return pass_on(number, a, b, c, d, e, f);
}

/* libc declares the first two as variadic, which would cost them a frame. */
long wrap_syscall(long number, long a, long b, long c, long d, long e, long f) __asm__("syscall");
int wrap_prctl(int option, long b, long c, long d, long e) __asm__("prctl");
int capset(cap_user_header_t header, cap_user_data_t data);

__export __attribute__((weak)) long wrap_syscall(long number, long a, long b, long c, long d,
						 long e, long f)
{
	return watch(by_syscall, number, a, b, c, d, e, f);
}

__export __attribute__((weak)) int wrap_prctl(int option, long b, long c, long d, long e)
{
	return (int)watch(by_name, SYS_prctl, option, b, c, d, e, 0);
}

__export __attribute__((weak)) int capset(cap_user_header_t header, cap_user_data_t data)
{
	return (int)give_up_privilege(by_name, SYS_capset, (long)header, (long)data, 0);
}

#endif
