# SPDX-License-Identifier: GPL-2.0
# The model again, under UndefinedBehaviorSanitizer.
vpath %.c ../model
TEST_GEN_PROGS := model
LIBRARY := prefixed
TEST_CFLAGS := -fsanitize=undefined -fno-sanitize-recover=all
VARIANT := CFLAGS='-O2 -g $(TEST_CFLAGS)'
include ../lib.mk
