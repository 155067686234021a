# SPDX-License-Identifier: GPL-2.0
TEST_GEN_FILES := samples
LIBRARY := none
include ../lib.mk
