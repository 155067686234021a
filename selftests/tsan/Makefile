# SPDX-License-Identifier: GPL-2.0
LIBRARY := prefixed
# The fences that gcc warns of order rseq and the slots, neither of which runs here.
TEST_CFLAGS := -fsanitize=thread -Wno-tsan
TEST_LDLIBS := -Wl,--wrap=syscall
VARIANT := CFLAGS='-O2 -g $(TEST_CFLAGS) -DPCMALLOC_LIBC_SYSCALLS'
include ../lib.mk
