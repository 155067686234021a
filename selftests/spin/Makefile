# SPDX-License-Identifier: GPL-2.0
TEST_FILES := caches.pml
include ../lib.mk
