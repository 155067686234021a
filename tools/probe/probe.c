// SPDX-License-Identifier: MIT
/* This runs inside the program that is measured, so it allocates nothing and keeps nothing open. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "probe.h"

static char *owner_of(const void *address)
{
	struct link_map *owner;
	Dl_info info;

	return dladdr1(address, &info, (void **)&owner, RTLD_DL_LINKMAP) ? owner->l_name : "";
}

static char *owner_of_malloc(void)
{
	const void *address = dlsym(RTLD_DEFAULT, "malloc");
	char *owner = owner_of(address);
	const ElfW(Sym) * symbol;
	Dl_info info;

	/* A program at a fixed address that takes malloc's address holds only a stub for it. */
	if (!*owner && dladdr1(address, &info, (void **)&symbol, RTLD_DL_SYMENT) && symbol &&
	    symbol->st_shndx == SHN_UNDEF)
		return owner_of(dlsym(RTLD_NEXT, "malloc"));
	return owner;
}

/* One write, so that the lines of several processes do not mix. */
static ssize_t write_line(int fd)
{
	char program[PATH_MAX], *library = owner_of_malloc();
	ssize_t length = readlink("/proc/self/exe", program, sizeof(program));
	const struct iovec line[] = {
		{ library, strlen(library) },
		{ "\t", 1 },
		{ program, length < 0 ? 0 : length },
		{ "\n", 1 },
	};

	return writev(fd, line, sizeof(line) / sizeof(*line));
}

static void __attribute__((constructor)) log_owner_of_malloc(void)
{
	const char *log = secure_getenv(PROBE_LOG_VARIABLE);
	int saved_errno = errno;
	int fd = log ? open(log, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOFOLLOW) : -1;

	if (fd >= 0) {
		write_line(fd);
		close(fd);
	}
	errno = saved_errno;
}
