# SPDX-License-Identifier: GPL-2.0

LIBRARY := none
TEST_GEN_PROGS :=
TEST_GEN_FILES := service static_program

include ../lib.mk

$(OUTPUT)/static_program: TEST_LDLIBS := -static

all: $(OUTPUT)/before_write.so
$(OUTPUT)/before_write.so: before_write.c | $(OBJECTS)
	$(CC) -O2 -shared -fPIC -D_GNU_SOURCE -o $@ $<
