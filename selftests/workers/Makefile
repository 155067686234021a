# SPDX-License-Identifier: GPL-2.0

LIBRARY := none
TEST_GEN_PROGS :=
TEST_GEN_FILES := master without_call
TEST_FILES := common.sh

include ../lib.mk

all: $(OUTPUT)/swap.so
$(OUTPUT)/swap.so: swap.c | $(OBJECTS)
	$(CC) -O2 -shared -fPIC -o $@ $<
