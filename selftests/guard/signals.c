// SPDX-License-Identifier: GPL-2.0
/* The program's own handling of SIGSEGV goes on as if nothing were guarded. */
#include <dlfcn.h>
#include <setjmp.h>
#include <sys/auxv.h>

#include "reports.h"

/* libc's own entry, which the library does not see. */
static void unseen_sigaction(const struct sigaction *action, struct sigaction *old)
{
	__typeof__(sigaction) *own = dlsym(dlopen("libc.so.6", RTLD_LAZY), "sigaction");

	check_eq(own(SIGSEGV, action, old), 0);
}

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

	sigaltstack(&(stack_t){ .ss_sp = alternate_stack, .ss_size = sizeof(alternate_stack) },
		    NULL);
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
	unseen_sigaction(&(struct sigaction){ .sa_sigaction = pass_on, .sa_flags = SA_SIGINFO },
			 &earlier);
	free(xmalloc(1));
	expect_report(write_victim, 48, SIGSEGV, "overflow: " WRITE);
}

/* As a second copy of the library would: each new handler passes on to the one that it found. */
static struct sigaction found[32];
static size_t depth;

static void pass_down(int number, siginfo_t *info, void *context)
{
	struct sigaction *next = &found[--depth];

	next->sa_sigaction(number, info, context);
}

static void leave(int number __maybe_unused)
{
	_exit(depth);
}

TEST(a_long_chain_of_handlers_keeps_its_end, .conf = ALL)
{
	static const int flags[] = { SA_RESTART, SA_ONSTACK, SA_NODEFER, SA_NOCLDSTOP,
				     SA_NOCLDWAIT };

	signal(SIGSEGV, leave);
	for (; depth < 1 << ARRAY_SIZE(flags); depth++) {
		struct sigaction action = { .sa_sigaction = pass_down, .sa_flags = SA_SIGINFO };

		for (size_t bit = 0; bit < ARRAY_SIZE(flags); bit++)
			action.sa_flags |= depth >> bit & 1 ? flags[bit] : 0;
		free(xmalloc(1));
		unseen_sigaction(&action, &found[depth]);
	}
	capture(fault_elsewhere, &outcome);
	check_eq(outcome.status, 0);
}

static void say_goodbye(int number)
{
	if (signal(number, SIG_DFL) != say_goodbye || write(STDERR_FILENO, "goodbye\n", 8) < 0)
		_exit(EXIT_FAILURE);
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

static void unprotect(int number __maybe_unused)
{
	mprotect(victim, getpagesize(), PROT_READ | PROT_WRITE);
}

TEST(write_barrier_is_no_bug, .conf = ALL)
{
	victim = valloc(getpagesize() + 1);
	check(is_guarded(victim), "not guarded");
	check_eq(sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = unprotect }, NULL), 0);
	check_eq(mprotect(victim, getpagesize(), PROT_READ), 0);
	expect_silence(write_victim, 0);
}

/* About what the classic SIGSTKSZ leaves beside the kernel's frame. */
TEST(report_fits_a_small_alternate_stack, .conf = ALL)
{
	size_t page = getpagesize(), size = getauxval(AT_MINSIGSTKSZ) + 5 * KiB;
	char *stack =
		mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	check_eq(mprotect(stack, page, PROT_NONE), 0);
	check_eq(
		sigaltstack(&(stack_t){ .ss_sp = stack + page, .ss_size = max_size(size, 8 * KiB) },
			    NULL),
		0);
	choose_victim(48, false);
	expect_report(write_victim, 48, SIGSEGV, "overflow: " WRITE);
}

static void return_at_once(int number __maybe_unused)
{
}

TEST(one_shot_handler, .conf = ALL)
{
	choose_victim(48, false);
	sigaction(SIGSEGV,
		  &(struct sigaction){ .sa_handler = return_at_once, .sa_flags = SA_RESETHAND },
		  NULL);
	expect_report(write_victim, 48, SIGSEGV, "overflow: " WRITE);
}

/* What other threads do meanwhile: left alone, they would soon be given the victim's pages. */
static void go_round_the_pool(int number __maybe_unused)
{
	for (int i = 0; i < 1000; i++) {
		char *block = xmalloc(100 * KiB);

		if ((uintptr_t)victim - (uintptr_t)block < 100 * KiB)
			return;
		free(block);
	}
}

TEST(a_reported_block_is_not_reused, .conf = ALL)
{
	struct sigaction action = { .sa_handler = go_round_the_pool, .sa_flags = SA_RESETHAND };

	choose_victim(48, false);
	free(victim);
	check_eq(sigaction(SIGSEGV, &action, NULL), 0);
	expect_report(write_victim, 0, SIGSEGV, "use after free: " WRITE);
}

static pthread_barrier_t together;

static void *write_together(void *unused)
{
	pthread_barrier_wait(&together);
	write_victim();
	return unused;
}

static void write_from_many_threads(void)
{
	pthread_barrier_init(&together, NULL, 4);
	run_threads(4, write_together);
}

TEST(threads_that_fault_together_give_one_whole_report, .conf = ALL)
{
	choose_victim(48, false);
	for (int i = 0; i < 20; i++)
		expect_report(write_from_many_threads, 48, SIGSEGV, "overflow: " WRITE);
}

TEST(never_guarded, .conf = "profile:on,check:on")
{
	free(xmalloc(48));
	unseen_sigaction(NULL, &earlier);
	check(earlier.sa_handler == SIG_DFL, "a handler was installed");
}
