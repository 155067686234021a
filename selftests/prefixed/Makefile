# SPDX-License-Identifier: GPL-2.0
LIBRARY := prefixed
include ../lib.mk
