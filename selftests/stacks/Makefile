# SPDX-License-Identifier: GPL-2.0

# compilers.sh compiles the programs, with each compiler in turn.
TEST_GEN_PROGS :=
TEST_FILES := planted.c planted.rs

include ../lib.mk
