# SPDX-License-Identifier: GPL-2.0

TEST_FILES := alerts_test.yml
include ../lib.mk
