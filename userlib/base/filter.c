// SPDX-License-Identifier: MIT
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>

#include "base/filter.h"
#include "base/futex.h"

#ifdef __aarch64__
#define OWN_ARCH (183 | __AUDIT_ARCH_64BIT | __AUDIT_ARCH_LE)
#else
#define OWN_ARCH AUDIT_ARCH_X86_64
#endif
/* Above the number of every call that the library makes. */
#define NR_CALLS 512
/* Those who delay a filter make a few quick calls, but the caller may have interrupted one. */
#define MAX_DELAY_MS 200

static u32 delayers, arriving;
static bool added;
static u64 fatal_calls[NR_CALLS / 64];

bool filter_added(void)
{
	return READ_ONCE(added);
}

bool filter_spares(long number)
{
	return !(READ_ONCE(fatal_calls[number / 64]) >> number % 64 & 1);
}

/* Either this sees the filter arriving, or filter_arrives() sees this thread. */
bool filter_delay_begin(void)
{
	__atomic_add_fetch(&delayers, 1, __ATOMIC_SEQ_CST);
	if (!__atomic_load_n(&arriving, __ATOMIC_SEQ_CST))
		return true;
	filter_delay_end();
	return false;
}

void filter_delay_end(void)
{
	__atomic_sub_fetch(&delayers, 1, __ATOMIC_RELEASE);
}

long filtered_syscall(long number, long a, long b, long c)
{
	long result = -EPERM;

	if (!filter_delay_begin())
		return result;
	if (filter_spares(number))
		result = raw_syscall6(number, a, b, c, 0, 0, 0);
	filter_delay_end();
	return result;
}

void filter_arrives(void)
{
	__atomic_add_fetch(&arriving, 1, __ATOMIC_SEQ_CST);
	for (int ms = 0; ms < MAX_DELAY_MS && __atomic_load_n(&delayers, __ATOMIC_SEQ_CST); ms++)
		wait_on(&(u32){ 0 }, 0, US_PER_MS);
}

static bool is_harmless(u32 verdict)
{
	u32 action = verdict & ~SECCOMP_RET_DATA;

	return action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG ||
	       action == SECCOMP_RET_ERRNO;
}

/* Runs the filter on a call's number alone. A path that looks at anything else counts as fatal. */
static bool program_spares(const struct sock_filter *at, u32 number)
{
	for (u32 value = 0;; at++) {
		switch (at->code) {
		case BPF_LD | BPF_W | BPF_ABS:
			if (at->k > offsetof(struct seccomp_data, arch))
				return false;
			value = at->k == offsetof(struct seccomp_data, nr) ? number : OWN_ARCH;
			break;
		case BPF_JMP | BPF_JA:
			at += at->k;
			break;
		case BPF_JMP | BPF_JEQ:
			at += value == at->k ? at->jt : at->jf;
			break;
		case BPF_JMP | BPF_JGT:
			at += value > at->k ? at->jt : at->jf;
			break;
		case BPF_JMP | BPF_JGE:
			at += value >= at->k ? at->jt : at->jf;
			break;
		case BPF_JMP | BPF_JSET:
			at += value & at->k ? at->jt : at->jf;
			break;
		default:
			return at->code == BPF_RET && is_harmless(at->k);
		}
	}
}

void filter_arrived(bool installed, const struct sock_fprog *program)
{
	for (u32 call = 0; installed && call < NR_CALLS; call++)
		if (!program || !program_spares(program->filter, call))
			__atomic_or_fetch(&fatal_calls[call / 64], 1UL << call % 64,
					  __ATOMIC_RELAXED);
	if (installed)
		WRITE_ONCE(added, true);
	__atomic_sub_fetch(&arriving, 1, __ATOMIC_RELEASE);
}

/* The threads that were counted are gone. A filter that was arriving may be in force, unread. */
void filter_after_fork_in_child(void)
{
	WRITE_ONCE(delayers, 0);
	while (READ_ONCE(arriving))
		filter_arrived(true, NULL);
}
