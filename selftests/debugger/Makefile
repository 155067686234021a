# SPDX-License-Identifier: GPL-2.0
ALL_MODES := 1

include ../lib.mk
