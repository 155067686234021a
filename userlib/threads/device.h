/* SPDX-License-Identifier: MIT */
/* Opening the kernel module's device. */
#ifndef THREADS_DEVICE_H
#define THREADS_DEVICE_H

#include <linux/pcmalloc.h>

#include "base/compiler.h"

/*
 * A descriptor; or a negative errno if the option "kernel" is off or the module is out of reach.
 * With kernel:on the latter warns, once. Only a thread that attaches may call this in the program's
 * descriptor table, since it must make that request itself, and it closes the device at once.
 */
long device_open(void);

#endif
