# SPDX-License-Identifier: GPL-2.0

LIBRARY := none
TEST_GEN_FILES := shape
TEST_FILES := judge.awk
TEST_LDLIBS := -lm

include ../lib.mk
