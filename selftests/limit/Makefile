# SPDX-License-Identifier: GPL-2.0
TEST_GEN_FILES := shifting
# One test has a madvise() of its own.
TEST_LDLIBS := -rdynamic

include ../lib.mk
