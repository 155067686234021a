/* SPDX-License-Identifier: MIT */
/* The way into the kernel module. */
#ifndef THREADS_DEVICE_H
#define THREADS_DEVICE_H

#include <linux/pcmalloc.h>

#include "base/compiler.h"

/*
 * A descriptor, which the caller closes before returning to the program; or a negative errno if
 * the option "kernel" is off or the module is out of reach. With kernel:on the latter warns, once.
 */
long device_open(void);

#endif
