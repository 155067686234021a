/* SPDX-License-Identifier: MIT */
/* Whether there are sequences for this architecture, and a kernel that restarts them. */
#ifndef CACHE_RSEQ_USABLE_H
#define CACHE_RSEQ_USABLE_H

#include <string.h>
#include <sys/utsname.h>

#include "base/syscall.h"

/* Takes a number, and the dot after it, off the front of a kernel's release. */
static inline unsigned int release_number(const char **text)
{
	unsigned int number = 0;

	while (**text >= '0' && **text <= '9')
		number = number * 10 + *(*text)++ - '0';
	*text += **text == '.';
	return number;
}

/*
 * From Linux 6.19, arm64 let a preempted sequence carry on, so two threads could pop one block.
 * Commit 411c1cf43039 mended that part way through the candidates for 7.1.
 */
static inline bool arm64_release_restarts(const char *release)
{
	unsigned int major = release_number(&release);
	unsigned int minor = release_number(&release);
	unsigned int patch = release_number(&release);

	if (major == 7 && minor == 1)
		return patch || !(strstr(release, "-rc") || strstr(release, ".rc"));
	/* A release older than rseq is a disguise, such as setarch --uname-2.6. */
	return major >= 4 && !(major == 6 && minor == 19) && !(major == 7 && minor == 0);
}

static inline bool rseq_usable(void)
{
#if defined(__x86_64__)
	return true;
#elif defined(__aarch64__)
	struct utsname system;

	return !raw_syscall(SYS_uname, &system) && arm64_release_restarts(system.release);
#else
	return false;
#endif
}

#endif
