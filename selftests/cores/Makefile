# SPDX-License-Identifier: GPL-2.0

LIBRARY := internal
TEST_GEN_FILES := damage subject watched

include ../lib.mk
