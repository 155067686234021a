# SPDX-License-Identifier: GPL-2.0
# The model, the stress tests and guarded blocks again, with invariants and lock order checked.
vpath %.c ../model ../stress ../guard
TEST_GEN_PROGS := model migration bugs pool
ALL_MODES := 1
LIBRARY := static
VARIANT := DEBUG=1
include ../lib.mk
