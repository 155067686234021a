# SPDX-License-Identifier: GPL-2.0
#
# A subject's Makefile sets any of these, then includes this file.
#
# TEST_GEN_PROGS	test programs, each from NAME.c or NAME.cc; by default every source
# TEST_PROGS		shell tests; by default every *.sh
# TEST_GEN_FILES	programs that tests call; one with a main() of its own gets no harness
# TEST_FILES		data to copy
# ALL_MODES		if set, each C test runs with rseq:cid, rseq:cpu and rseq:off
# LIBRARY		what to link: shared (the default), static, internal, prefixed or none
# VARIANT		make arguments for a private build of that static library, such as DEBUG=1
# TEST_CFLAGS, TEST_LDLIBS

include ../paths.mk

SUBJECT := $(notdir $(CURDIR))
OUTPUT := $(STAGE)/$(SUBJECT)
OBJECTS := $(OUTPUT)/objects

TEST_GEN_PROGS ?= $(filter-out $(TEST_GEN_FILES),$(basename $(sort $(wildcard *.c *.cc))))
TEST_PROGS ?= $(filter-out $(TEST_FILES),$(wildcard *.sh))
LIBRARY ?= shared

ARCHIVE_DIR := $(if $(VARIANT),$(BUILD)/variants/$(SUBJECT),$(BUILD))
ARCHIVE_static := $(ARCHIVE_DIR)/libpcmalloc.a
ARCHIVE_internal := $(ARCHIVE_DIR)/libpcmalloc-internal.a
ARCHIVE_prefixed := $(ARCHIVE_DIR)/libpcmalloc-prefixed.a
ARCHIVE := $(ARCHIVE_$(LIBRARY))
LINK_shared := -L$(BUILD) -Wl,-rpath,'$$ORIGIN/../product' \
	-Wl,--push-state,--no-as-needed -lpcmalloc -Wl,--pop-state
LINK_LIBRARY := $(if $(ARCHIVE),$(ARCHIVE) -lurcu-mb,$(LINK_$(LIBRARY)))

# Without -fno-builtin the compiler removes the very calls that are being tested.
FLAGS = -O2 -g -fno-builtin -pthread -D_GNU_SOURCE -MMD -MP -Wall -Wextra -Wshadow \
	$(if $(WERROR),-Werror) $(if $(ALL_MODES),-DALL_MODES) $(if $(DEBUG),-DPCMALLOC_DEBUG=1) \
	-I$(TOP)/include -I$(TOP)/userlib -I$(TOP)/selftests/lib $(TEST_CFLAGS)
HARNESS := $(OBJECTS)/harness.a
PROGRAMS := $(addprefix $(OUTPUT)/,$(TEST_GEN_PROGS) $(TEST_GEN_FILES))
COPIES := $(addprefix $(OUTPUT)/,$(TEST_PROGS) $(TEST_FILES))

.PHONY: all run_tests FORCE
.SECONDARY:
all: $(PROGRAMS) $(COPIES) | $(OBJECTS)
	@printf '$(SUBJECT):%s\n' $(TEST_GEN_PROGS) $(TEST_PROGS) >$(OUTPUT)/list

run_tests:
	@$(MAKE) -C .. TARGETS=$(SUBJECT) run_tests

$(OBJECTS):
	@mkdir -p $@

vpath %.c ../lib

$(OBJECTS)/%.o: %.c Makefile | $(OBJECTS)
	$(CC) -std=gnu11 $(FLAGS) -c -o $@ $<

$(OBJECTS)/%.o: %.cc Makefile | $(OBJECTS)
	$(CXX) -std=gnu++17 -Wno-missing-field-initializers $(FLAGS) -c -o $@ $<

$(HARNESS): $(patsubst ../lib/%.c,$(OBJECTS)/%.o,$(wildcard ../lib/*.c))
	$(AR) rcs $@ $^

$(PROGRAMS): $(OUTPUT)/%: $(OBJECTS)/%.o $(HARNESS) $(ARCHIVE)
	$(if $(wildcard $*.cc),$(CXX),$(CC)) -pthread $(TEST_CFLAGS) -o $@ $(filter %.o,$^) \
		$(HARNESS) $(LINK_LIBRARY) $(TEST_LDLIBS) -ldl -lrt

$(COPIES): $(OUTPUT)/%: % | $(OBJECTS)
	cp $< $@

ifdef VARIANT
$(ARCHIVE): FORCE
	@$(MAKE) -C $(TOP) O=$(ARCHIVE_DIR) CC=$(CC) OBJCOPY=$(OBJCOPY) $(VARIANT) $@
endif

-include $(wildcard $(OBJECTS)/*.d)
