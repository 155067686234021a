# SPDX-License-Identifier: GPL-2.0
LIBRARY := prefixed
TEST_CFLAGS := -fsanitize=thread
TEST_LDLIBS := -Wl,--wrap=syscall
VARIANT := CFLAGS='-O1 -g $(TEST_CFLAGS) -DPCMALLOC_LIBC_SYSCALLS'
include ../lib.mk
