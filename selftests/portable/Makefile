# SPDX-License-Identifier: GPL-2.0
LIBRARY := none
include ../lib.mk
