# SPDX-License-Identifier: GPL-2.0
# The programs link Debian's jemalloc. run.sh runs them as they are, and with our library preloaded.
TEST_GEN_FILES := portable arenas own
LIBRARY := none
TEST_LDLIBS := -ljemalloc
include ../lib.mk
