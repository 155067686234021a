# SPDX-License-Identifier: GPL-2.0

TEST_GEN_FILES := subject
TEST_FILES := subject.sh

include ../lib.mk
