# SPDX-License-Identifier: GPL-2.0
TEST_GEN_FILES := writer
TEST_FILES := leaks-2.heap
TEST_FILES += options.conf leaks.heap leaks.folded results.json statistics.json statistics.prom
include ../lib.mk
