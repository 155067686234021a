# SPDX-License-Identifier: GPL-2.0
LIBRARY := internal

include ../lib.mk
