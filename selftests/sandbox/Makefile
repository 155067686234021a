# SPDX-License-Identifier: GPL-2.0
ALL_MODES := 1
TEST_FILES := rows.awk
include ../lib.mk

$(OUTPUT)/listed_calls: $(OBJECTS)/rows.o
$(OBJECTS)/rows.o: rows.awk $(TOP)/docs/sandboxes.md rows.h | $(OBJECTS)
	awk -f rows.awk $(TOP)/docs/sandboxes.md | $(CC) -I. -x c -c -o $@ -
