# SPDX-License-Identifier: GPL-2.0

# fuzz.sh compiles the targets, since they need clang.
TEST_GEN_PROGS :=

include ../lib.mk
