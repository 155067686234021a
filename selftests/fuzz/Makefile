# SPDX-License-Identifier: GPL-2.0
override CC := clang
TEST_GEN_FILES := calls
LIBRARY := prefixed
TEST_LDLIBS := -fsanitize=fuzzer -Wl,--wrap=_exit
VARIANT := DEBUG=1 CFLAGS='-O2 -g -fsanitize=fuzzer-no-link'
include ../lib.mk
