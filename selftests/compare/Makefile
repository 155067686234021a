# SPDX-License-Identifier: GPL-2.0

LIBRARY := none
TEST_GEN_PROGS := verdicts cpu_order
TEST_GEN_FILES := subject static_subject
TEST_FILES := common.sh

include ../lib.mk

vpath %.c $(TOP)/tools/measure $(TOP)/tools/common

$(OUTPUT)/verdicts: $(addprefix $(OBJECTS)/,series.o busy.o text.o json.o)
$(OUTPUT)/verdicts: TEST_LDLIBS := -lm
$(OUTPUT)/cpu_order: $(addprefix $(OBJECTS)/,cpus.o text.o)
$(OUTPUT)/static_subject: TEST_LDLIBS := -static
