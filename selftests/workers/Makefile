# SPDX-License-Identifier: GPL-2.0

LIBRARY := none
TEST_GEN_PROGS :=
TEST_GEN_FILES := master without_call
TEST_FILES := common.sh

include ../lib.mk

all: $(OUTPUT)/spy.so
$(OUTPUT)/spy.so: spy.c | $(OBJECTS)
	$(CC) -O2 -shared -fPIC -D_GNU_SOURCE -o $@ $< -ldl
