# SPDX-License-Identifier: GPL-2.0
# The parts of the allocator, one by one, with their assertions on.
LIBRARY := internal
VARIANT := DEBUG=1
TEST_CFLAGS := -DPCMALLOC_DEBUG=1
include ../lib.mk
