# SPDX-License-Identifier: GPL-2.0
ALL_MODES := 1
# Some tests replace functions of libc and the dynamic linker.
TEST_LDLIBS := -rdynamic
include ../lib.mk
