// SPDX-License-Identifier: GPL-2.0
/* The program's own handling of SIGSEGV goes on as if nothing were guarded. */
#include <setjmp.h>

#include "reports.h"

/* libc's own entry, which the library does not see. */
int __sigaction(int number, const struct sigaction *action, struct sigaction *old);

static sigjmp_buf recovery;
static struct sigaction earlier;
static char *volatile nowhere = (char *)16;
static char alternate_stack[64 * KiB];

static void recover(int number, siginfo_t *info, void *context __maybe_unused)
{
	sigset_t blocked;

	sigprocmask(SIG_BLOCK, NULL, &blocked);
	check(number == SIGSEGV && sigismember(&blocked, SIGUSR1), "the mask was lost");
	check((size_t)((char *)&blocked - alternate_stack) < sizeof(alternate_stack),
	      "not on the alternate stack");
	check(info->si_addr == nowhere || info->si_addr == victim + victim_offset, "wrong address");
	siglongjmp(recovery, 1);
}

static void install_recover(void)
{
	struct sigaction action = { .sa_sigaction = recover, .sa_flags = SA_SIGINFO | SA_ONSTACK };

	sigaltstack(&(stack_t){ .ss_sp = alternate_stack, .ss_size = sizeof(alternate_stack) }, NULL);
	sigaddset(&action.sa_mask, SIGUSR1);
	check_eq(sigaction(SIGSEGV, &action, &earlier), 0);
	check(earlier.sa_handler == SIG_DFL && !(earlier.sa_flags & SA_SIGINFO),
	      "the program sees a handler that is not its own");
}

static void fault_elsewhere(void)
{
	*nowhere = 0;
}

static void survive_both(void)
{
	if (!sigsetjmp(recovery, 1))
		fault_elsewhere();
	if (!sigsetjmp(recovery, 1))
		write_victim();
}

TEST(handler_before, .conf = "guard_rate:1")
{
	install_recover();
	check_eq(pcmalloc_ctl("guard", NULL, "on"), 0);
	choose_victim(48, false);
	expect_report(survive_both, 48, 0, "overflow: " WRITE);
}

TEST(handler_after, .conf = ALL)
{
	choose_victim(48, false);
	install_recover();
	expect_report(survive_both, 48, 0, "overflow: " WRITE);
}

static void pass_on(int number, siginfo_t *info, void *context)
{
	earlier.sa_sigaction(number, info, context);
}

TEST(unseen_handler_that_calls_ours, .conf = ALL)
{
	choose_victim(48, false);
	__sigaction(SIGSEGV, &(struct sigaction){ .sa_sigaction = pass_on, .sa_flags = SA_SIGINFO },
		    &earlier);
	free(xmalloc(1));
	expect_report(write_victim, 48, SIGSEGV, "overflow: " WRITE);
}

static void say_goodbye(int number)
{
	fputs("goodbye\n", stderr);
	check(signal(number, SIG_DFL) == say_goodbye, "signal() shows another handler");
}

TEST(crash_reporter, .conf = ALL)
{
	choose_victim(48, false);
	check(signal(SIGSEGV, say_goodbye) == SIG_DFL, "signal() shows another handler");
	expect_report(write_victim, 48, SIGSEGV, "overflow: " WRITE);
	expect_in_output("goodbye");
}

static void send_signal(void)
{
	raise(SIGSEGV);
}

static void expect_silence(void (*action)(void), int signal)
{
	capture(action, &outcome);
	check_eq(outcome.status & 0x7f, signal);
	check(!outcome.output[0], "it printed %s", outcome.output);
}

TEST(no_handler, .conf = ALL)
{
	choose_victim(48, false);
	expect_silence(fault_elsewhere, SIGSEGV);
	expect_silence(send_signal, SIGSEGV);
	signal(SIGSEGV, SIG_IGN);
	expect_silence(fault_elsewhere, SIGSEGV);
	expect_silence(send_signal, 0);
}

TEST(never_guarded, .conf = "profile:on,check:on")
{
	free(xmalloc(48));
	__sigaction(SIGSEGV, NULL, &earlier);
	check(earlier.sa_handler == SIG_DFL, "a handler was installed");
}
