// SPDX-License-Identifier: GPL-2.0
/* What the library concludes from a seccomp filter. None is really installed. */
#include <linux/audit.h>
#include <linux/filter.h>

#include "base/filter.h"
#include "base/syscall.h"
#include "load.h"

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define IF(test, value, yes, no) BPF_JUMP(BPF_JMP | (test) | BPF_K, value, yes, no)
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)

#ifdef __aarch64__
#define ARCH AUDIT_ARCH_AARCH64
#else
#define ARCH AUDIT_ARCH_X86_64
#endif

static void add(struct sock_filter *code)
{
	filter_arrives();
	filter_arrived(true, &(struct sock_fprog){ .filter = code });
}

TEST(a_filter_as_libseccomp_writes_it)
{
	add((struct sock_filter[]){
		LOAD(arch),
		IF(BPF_JEQ, ARCH, 0, 10),
		LOAD(nr),
		IF(BPF_JGE, 0x40000000, 8, 0),
		IF(BPF_JGT, 100, 0, 1),
		BPF_STMT(BPF_JMP | BPF_JA, 4),
		IF(BPF_JEQ, 1, 4, 0),
		IF(BPF_JEQ, 2, 0, 4),
		LOAD(args[0]),
		IF(BPF_JSET, 1, 2, 1),
		RETURN(SECCOMP_RET_ERRNO | EPERM),
		RETURN(SECCOMP_RET_ALLOW),
		RETURN(SECCOMP_RET_TRAP),
	});
	check(filter_added(), "the filter was not noted");
	check(filter_spares(1), "an allowed call is fatal");
	check(filter_spares(101), "a refused call is fatal");
	check(!filter_spares(2), "a call that depends on its arguments is spared");
	check(!filter_spares(3), "a trapped call is spared");
}

TEST(a_later_filter_allows_nothing_more)
{
	add((struct sock_filter[]){ RETURN(SECCOMP_RET_KILL_PROCESS) });
	add((struct sock_filter[]){ RETURN(SECCOMP_RET_ALLOW) });
	check_eq(raw_syscall(SYS_sched_getscheduler, 0), -EPERM);
}

static bool call_began, call_ended;

/* Stays inside until it sees the filter waiting, and a little longer. */
static void *make_slow_call(void *arg)
{
	check(filter_delay_begin(), "refused with no filter in sight");
	WRITE_ONCE(call_began, true);
	await(raw_syscall(SYS_sched_getscheduler, 0) == -EPERM);
	usleep(2000);
	WRITE_ONCE(call_ended, true);
	filter_delay_end();
	return arg;
}

TEST(a_filter_waits_for_a_call_under_way_and_lets_no_other_begin)
{
	double start;

	spawn(make_slow_call, NULL);
	await(READ_ONCE(call_began));
	start = now();
	filter_arrives();
	/* The wait has a bound, which a starved thread may outlast. */
	check(READ_ONCE(call_ended) || now() - start > 0.2, "it did not wait");
}
