// SPDX-License-Identifier: MIT
/*
 * Our handler is installed with the mask and flags of the program's action, so the kernel chooses the
 * stack and blocks signals as the program asked. It reports a fault in the pool, and then passes on every signal.
 *
 * The program can replace it at any time. api/signals.c sees most such calls; the others are
 * noticed when the next block is guarded. Such a program may have kept our handler, to call or
 * to restore. So each action that we cover gets an entry point of its own, which goes on leading to
 * that action and cannot form a loop.
 */
#include <ucontext.h>

#include "base/syscall.h"
#include "debug/guard.h"
#include "debug/guard_fault.h"
#include "debug/report_bug.h"

#define KERNEL_SA_RESTORER 0x04000000UL
#define X86_FAULT_WRITE 2

typedef void handler_fn(int number, siginfo_t *info, void *context);

/* As the kernel has it on x86-64 and arm64. */
struct action {
	union {
		void (*plain)(int number);
		handler_fn *handler;
	};
	unsigned long flags;
	void (*restorer)(void);
	u64 mask;
};

#define FOR_EACH_ENTRY(f) f(0) f(1) f(2) f(3) f(4) f(5) f(6) f(7) f(8) f(9) f(10) f(11)

static void handle(size_t entry, int number, siginfo_t *info, void *context);

#define DEFINE_ENTRY(n)                                                   \
	static void enter_##n(int number, siginfo_t *info, void *context) \
	{                                                                 \
		handle(n, number, info, context);                         \
	}
#define NAME_ENTRY(n) enter_##n,

FOR_EACH_ENTRY(DEFINE_ENTRY)

static handler_fn *const entries[] = { FOR_EACH_ENTRY(NAME_ENTRY) };
/* The program's action behind each entry point. None is reused: with more actions than this, faults go unreported. */
static struct action covered[ARRAY_SIZE(entries)];
static size_t entries_used;

#ifdef __x86_64__
/* Unwinders know a signal's frame by these very instructions, and gdb by this name. */
__asm__(".pushsection .text\n"
	"	nop\n"
	".type __restore_rt, @function\n"
	"__restore_rt:\n"
	"	movq $15, %rax\n"
	"	syscall\n"
	".size __restore_rt, . - __restore_rt\n"
	".popsection");
__hidden void return_from_signal(void) __asm__("__restore_rt");

static void ensure_restorer(struct action *action)
{
	if (!(action->flags & KERNEL_SA_RESTORER))
		action->restorer = return_from_signal;
	action->flags |= KERNEL_SA_RESTORER;
}

static const char *access_name(const ucontext_t *context)
{
	return context->uc_mcontext.gregs[REG_ERR] & X86_FAULT_WRITE ? "write" : "read";
}
#else
static void ensure_restorer(struct action *action __maybe_unused)
{
}

static const char *access_name(const ucontext_t *context __maybe_unused)
{
	return "access";
}
#endif

static bool swap_action(const struct action *action, struct action *old)
{
	return !raw_syscall(SYS_rt_sigaction, SIGSEGV, action, old, sizeof(old->mask));
}

static bool has_handler(const struct action *action)
{
	return action->plain != SIG_DFL && action->plain != SIG_IGN;
}

static void report_fault(const char *address, const ucontext_t *context)
{
	const struct guard_record *record = guard_record_at(address);
	struct bug bug = { .kind = BUG_WILD_ACCESS, .address = address };

	/* The program has protected its own block, as collectors and coroutine libraries do. */
	if (record && guard_is_open(record, address))
		return;
	guard_halt();
	if (record) {
		bug = (struct bug){ BUG_USE_AFTER_FREE, address,       record->block, record->size,
				    &record->allocated, &record->freed };
		if (!record->freed.thread)
			bug.kind = address < record->block ? BUG_UNDERFLOW : BUG_OVERFLOW;
	}
	report_bug_at_fault(&bug, access_name(context));
}

/* A fault comes again when its instruction does, so the core shows the program's own state. */
static void die(bool is_fault)
{
	swap_action(&(struct action){ .plain = SIG_DFL }, NULL);
	if (!is_fault)
		raw_syscall(SYS_tgkill, raw_syscall(SYS_getpid), raw_syscall(SYS_gettid), SIGSEGV);
}

static void handle(size_t entry, int number, siginfo_t *info, void *context)
{
	const struct action *action = &covered[entry];
	bool sent = !info || info->si_code <= 0;
	/* SI_KERNEL need not come again: it may be for a signal's frame that did not fit. */
	bool is_fault = !sent && info->si_code != SI_KERNEL;

	if (is_fault && guard_owns(info->si_addr))
		report_fault(info->si_addr, context);
	if (has_handler(action))
		action->handler(number, info, context);
	else if (!sent || action->plain == SIG_DFL)
		die(is_fault);
}

static const struct action *covered_by(handler_fn *handler)
{
	for (size_t i = 0; i < ARRAY_SIZE(entries); i++)
		if (entries[i] == handler)
			return &covered[i];
	return NULL;
}

static handler_fn *entry_for(const struct action *action)
{
	size_t i;

	for (i = 0; i < min_size(load_acquire(entries_used), ARRAY_SIZE(entries)); i++)
		if (covered[i].handler == action->handler && covered[i].flags == action->flags)
			return entries[i];
	i = __atomic_fetch_add(&entries_used, 1, __ATOMIC_ACQ_REL);
	if (i >= ARRAY_SIZE(entries))
		return NULL;
	covered[i] = *action;
	return entries[i];
}

static struct action cover(const struct action *action)
{
	struct action ours = *action;

	if (!covered_by(action->handler))
		ours.handler = entry_for(action);
	if (!ours.handler)
		return *action;
	ours.flags |= SA_SIGINFO;
	/* Go's runtime insists on the first; an ignored signal must not fail a system call. */
	if (!has_handler(action))
		ours.flags |= SA_ONSTACK | SA_RESTART;
	ensure_restorer(&ours);
	return ours;
}

void guard_fault_watch(void)
{
	struct action wanted = { 0 }, expected, ours;

	if (!READ_ONCE(guard_pool.start) || !swap_action(NULL, &wanted) ||
	    (covered_by(wanted.handler) && wanted.flags & SA_SIGINFO))
		return;
	/* If we displace anything but what we expect, another thread has just asked for that. */
	for (expected = wanted;; expected = ours) {
		ours = cover(&wanted);
		if (!swap_action(&ours, &wanted) || wanted.handler == expected.handler)
			return;
	}
}

void guard_fault_unwrap(struct sigaction *action)
{
	const struct action *own = covered_by(action->sa_sigaction);

	if (own) {
		action->sa_sigaction = own->handler;
		action->sa_flags = (int)own->flags;
	}
}
