# SPDX-License-Identifier: GPL-2.0

TEST_GEN_FILES := subject
TEST_FILES := subject.sh release-1.1.0.tar.xz release-1.2.0.tar.xz

include ../lib.mk
