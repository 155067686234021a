# SPDX-License-Identifier: GPL-2.0
TEST_FILES := $(wildcard *.symbols)
LIBRARY := none
include ../lib.mk
