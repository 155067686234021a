# SPDX-License-Identifier: GPL-2.0

TEST_GEN_FILES := shop

include ../lib.mk
