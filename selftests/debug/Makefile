# SPDX-License-Identifier: GPL-2.0
# The model and the stress tests again, with invariants and lock order checked.
vpath %.c ../model ../stress
TEST_GEN_PROGS := model migration
ALL_MODES := 1
LIBRARY := static
VARIANT := DEBUG=1
include ../lib.mk
