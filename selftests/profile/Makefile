# SPDX-License-Identifier: GPL-2.0
TEST_GEN_FILES := leaker server
TEST_FILES := common.sh
TEST_CFLAGS := -fomit-frame-pointer

include ../lib.mk
