// SPDX-License-Identifier: GPL-2.0
/* Runs a command under a filter that refuses process_vm_readv, as a container's may. */
#include <err.h>
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "process.h"

int main(int argc __maybe_unused, char **argv)
{
	refuse_call(SYS_process_vm_readv, EPERM);
	execvp(argv[1], argv + 1);
	err(1, "%s", argv[1]);
}
