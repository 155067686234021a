# SPDX-License-Identifier: GPL-2.0
TEST_GEN_FILES := writer
TEST_FILES := $(wildcard *.conf *.folded *.heap *.json *.log *.prom)
include ../lib.mk
