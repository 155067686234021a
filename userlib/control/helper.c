// SPDX-License-Identifier: MIT
/*
 * The helper blocks all signals and has a descriptor table of its own. It opens what it needs
 * while its creator waits: the program may install a seccomp filter the moment it runs on. From
 * then on the helper only sleeps, reads those descriptors, and gives memory back.
 *
 * Setting up costs as much as several threads. So in a program that makes wave after wave of short
 * ones, the creator does not wait, and the helper sets up only if the wave lasts.
 */
#include <link.h>
#include <signal.h>
#include <sys/prctl.h>

#include "arena/purge.h"
#include "base/os.h"
#include "base/rcu.h"
#include "base/report.h"
#include "control/helper.h"
#include "control/housekeeping.h"
#include "control/inherited.h"
#include "control/limit.h"
#include "control/wait.h"

/* Beyond the program's thread-local variables, which libc takes out of every stack. */
#define STACK_BYTES (256 * KiB)
#define MAX_STACK_BYTES GiB
/* The pcmalloc command cannot wake a thread, so even a dozing helper looks at the mailbox. */
#define LOOK_MS 2000
/*
 * Threads that ran this long may have left a burst behind, and nobody will come by for it. After
 * shorter ones, the next are likely to want the same pages at once.
 */
#define BURST_MS 20
/* So many helpers in a row that did not last that long are waves, not a program starting up. */
#define WAVES 8
/* How long to wait for an ended thread to be released, which a stopped tracer can put off. */
#define RELEASE_YIELDS 16
#define RELEASE_NAPS 1000
#define NAP_US 100
/* After so long a wait for the helper, look for a reason why it may never end. */
#define PATIENCE_SECONDS 1

u32 helper_generation;
bool helper_dozing;

static thread_create_fn *create_thread;
static void (*review_need)(void);
static size_t stack_bytes = STACK_BYTES;

static pthread_t thread;
static clockid_t thread_clock;
static bool joinable, in_grace_period;
static u32 started_generation; /* zero once it is dismissed */
static u32 ready, wakeups;
static unsigned int brief_lives;

bool helper_started(void)
{
	return READ_ONCE(started_generation) == process_generation();
}

void helper_wake(void)
{
	WRITE_ONCE(helper_dozing, false);
	__atomic_add_fetch(&wakeups, 1, __ATOMIC_RELEASE);
	wake_all(&wakeups);
}

static void set_up(void)
{
	process_note_thread();
	if (inherited_filter())
		return;
	inherited_undo_scheduling();
	/* The new table is empty, so it keeps none of the program's pipes or sockets open. */
	if (raw_syscall(SYS_close_range, 0, ~0U, CLOSE_RANGE_UNSHARE))
		return;
	report_without_stderr();
	limit_open_files();
}

static void reclaim(void)
{
	WRITE_ONCE(in_grace_period, true);
	rcu_reclaim();
	WRITE_ONCE(in_grace_period, false);
}

/* A slow path that just misses helper_dozing wakes nobody. The next look makes up for that. */
static void work_until_dismissed(void)
{
	u32 seen = load_acquire(wakeups);
	bool woken = true;

	while (helper_started()) {
		u64 wait_ms = housekeeping_attend(woken);
		u32 before = seen;

		reclaim();
		WRITE_ONCE(helper_dozing, wait_ms == HOUSEKEEPING_IDLE);
		review_need();
		wait_on(&wakeups, seen, min_size(wait_ms, LOOK_MS) * US_PER_MS);
		seen = load_acquire(wakeups);
		woken = seen != before;
	}
	WRITE_ONCE(helper_dozing, false);
}

static bool wave_lasts(void)
{
	u32 seen = load_acquire(wakeups);

	if (helper_started())
		wait_on(&wakeups, seen, BURST_MS * US_PER_MS);
	return helper_started();
}

static void *helper_main(void *unused)
{
	u64 born = os_now_ms();

	raw_syscall(SYS_prctl, PR_SET_NAME, "pcmalloc");
	if (brief_lives >= WAVES && !wave_lasts())
		return unused;
	set_up();
	WRITE_ONCE(helper_generation, process_generation());
	purge_set_attended(true);
	store_release(ready, true);
	wake_all(&ready);

	work_until_dismissed();
	brief_lives = os_now_ms() - born < BURST_MS ? brief_lives + 1 : 0;
	if (!brief_lives)
		housekeeping_trim();
	WRITE_ONCE(helper_generation, 0);
	housekeeping_leave();
	return unused;
}

static int add_tls_size(struct dl_phdr_info *object, size_t size __maybe_unused, void *sum)
{
	for (int i = 0; i < object->dlpi_phnum; i++)
		if (object->dlpi_phdr[i].p_type == PT_TLS)
			*(size_t *)sum +=
				object->dlpi_phdr[i].p_memsz + 2 * object->dlpi_phdr[i].p_align;
	return 0;
}

void helper_init(thread_create_fn *create, void (*review)(void))
{
	create_thread = create;
	review_need = review;
	dl_iterate_phdr(add_tls_size, &stack_bytes);
	inherited_note_origin();
}

static int create_with_stack(size_t size)
{
	pthread_attr_t attributes;
	sigset_t all, saved;
	int error;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, size);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &saved);
	error = create_thread(&thread, &attributes, helper_main, NULL);
	pthread_sigmask(SIG_SETMASK, &saved, NULL);
	pthread_attr_destroy(&attributes);
	return error;
}

/* A thread's clock can be read for just as long as the thread is in its group. */
static bool released(void)
{
	struct timespec used;

	return raw_syscall(SYS_clock_gettime, thread_clock, &used);
}

/* False if it has ended without being set up: a filter may kill a single thread. */
static bool await_ready(void)
{
	while (!load_acquire(ready))
		if (!wait_on(&ready, false, PATIENCE_SECONDS * 1000000) && released())
			return load_acquire(ready);
	return true;
}

bool helper_start(void)
{
	int error = EINVAL;

	helper_stop();
	if (joinable)
		return false;
	WRITE_ONCE(ready, brief_lives >= WAVES);
	WRITE_ONCE(started_generation, process_generation());
	/* A tunable of libc's can reserve any amount of further thread-local space. */
	for (size_t size = stack_bytes; error == EINVAL && size <= MAX_STACK_BYTES; size *= 4)
		error = create_with_stack(size);
	joinable = !error;
	if (joinable && !pthread_getcpuclockid(thread, &thread_clock) && await_ready())
		return true;
	WRITE_ONCE(started_generation, 0);
	return false;
}

void helper_dismiss(void)
{
	WRITE_ONCE(started_generation, 0);
	helper_wake();
}

/* Gives up on a grace period: the program may be inside a read section, waiting for the caller. */
static bool join(void)
{
	for (;;) {
		struct timespec end = { 0 };

		/* Sanitizers know this join, and not the one that takes a monotonic clock. */
		raw_syscall(SYS_clock_gettime, CLOCK_REALTIME, &end);
		end.tv_sec += PATIENCE_SECONDS;
		if (pthread_timedjoin_np(thread, NULL, &end) != ETIMEDOUT)
			return true;
		if (READ_ONCE(in_grace_period))
			return false;
		/* It ended just now, or it is the thread of a parent whose fork went unnoticed. */
		if (released()) {
			pthread_tryjoin_np(thread, NULL);
			return true;
		}
	}
}

void helper_stop(void)
{
	u32 never_woken = 0;

	if (!joinable)
		return;
	helper_dismiss();
	if (!join())
		return;
	joinable = false;
	/* A join returns early in the thread's exit, while unshare() and setns() would still fail. */
	for (int tries = 0; tries < RELEASE_YIELDS + RELEASE_NAPS && !released(); tries++) {
		if (tries < RELEASE_YIELDS)
			raw_syscall(SYS_sched_yield);
		else
			wait_on(&never_woken, 0, NAP_US);
	}
}

void helper_forget(void)
{
	joinable = false;
	brief_lives = 0;
	WRITE_ONCE(in_grace_period, false);
	WRITE_ONCE(helper_dozing, false);
}
