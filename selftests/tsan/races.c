// SPDX-License-Identifier: GPL-2.0
/* The arenas and the fallback caches under ThreadSanitizer, which cannot see rseq's ordering. */
#include "pcmalloc.h"
#include "shadow.h"

long __real_syscall(long number, ...);

const char *__tsan_default_options(void)
{
	return "halt_on_error=1";
}

/* The sanitizer must see addresses being reused. It does not follow mremap(), so that fails. */
long __wrap_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	switch (number) {
	case SYS_mmap:
		return (long)mmap((void *)a, b, c, d, e, f);
	case SYS_munmap:
		return munmap((void *)a, b);
	case SYS_mremap:
		errno = ENOMEM;
		return -1;
	default:
		return __real_syscall(number, a, b, c, d, e, f);
	}
}

static void *observe(void *arg)
{
	while (running()) {
		u64 bytes;

		check_eq(pcmalloc_ctl("bytes.allocated", &bytes, NULL), 0);
		pcmalloc_trim();
		usleep(20000);
	}
	return arg;
}

static void race(void)
{
	pthread_t observer = spawn(observe, NULL);

	shadow_run_shared(4, 4000);
	stop_threads(&observer, 1);
}

TEST(defaults, .conf = "rseq:off")
{
	race();
}

TEST(one_arena_purging,
     .conf = "rseq:off,arenas:1,dirty_decay:10ms,lazy_decay:10ms,cache_sweep:10ms")
{
	race();
}
