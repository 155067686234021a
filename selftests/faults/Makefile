# SPDX-License-Identifier: GPL-2.0
LIBRARY := prefixed
TEST_LDLIBS := -Wl,--wrap=syscall,--wrap=pthread_create
VARIANT := DEBUG=1 CFLAGS='-O2 -g -DPCMALLOC_LIBC_SYSCALLS'
include ../lib.mk
