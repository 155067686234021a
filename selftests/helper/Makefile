# SPDX-License-Identifier: GPL-2.0
TEST_GEN_FILES := checkpointed
# One test has a pthread_create() of its own.
TEST_LDLIBS := -rdynamic
include ../lib.mk
