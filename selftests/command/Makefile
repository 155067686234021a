# SPDX-License-Identifier: GPL-2.0

LIBRARY := none
TEST_GEN_FILES := service static_program

include ../lib.mk

$(OUTPUT)/static_program: TEST_LDLIBS := -static
