# SPDX-License-Identifier: GPL-2.0
#
# make [all | run_tests | install | clean]
#	TARGETS="a b"		only these subjects; SKIP_TARGETS leaves some out
#	O=DIR			the build directory; a relative one starts at the top of the tree
#	CROSS_COMPILE=PREFIX	for another architecture, with an O of its own
#	INSTALL_PATH=DIR	where install puts a tree that needs no source

include paths.mk

TARGETS ?= $(patsubst %/Makefile,%,$(wildcard */Makefile))
# These need the sanitizer runtimes of the machine that builds.
SKIP_TARGETS ?= $(if $(CROSS_COMPILE),fuzz tsan ubsan)
SUBJECTS := $(filter-out $(SKIP_TARGETS),$(TARGETS))
INSTALL_PATH ?= $(BUILD)/kselftest_install
PRODUCTS = $(wildcard $(addprefix $(BUILD)/,libpcmalloc*.so* pcmalloc pcmalloc-bench* pcmalloc-compare*))

# $(call add_runner,DIR)
add_runner = cp run_kselftest.sh $(1)/ && cat $(SUBJECTS:%=$(STAGE)/%/list) >$(1)/kselftest-list.txt

.PHONY: all product run_tests install clean $(SUBJECTS)
all: $(SUBJECTS)
	@$(call add_runner,$(STAGE))

product:
	@$(MAKE) -C $(TOP) O=$(O) CC=$(CC) OBJCOPY=$(OBJCOPY) $(or $(PRODUCT_GOALS),all) \
		$(O)/libpcmalloc-internal.a
	@mkdir -p $(STAGE)/lib
	@cp lib/*.sh $(STAGE)/lib/
	@ln -sfn .. $(STAGE)/product

$(SUBJECTS): product
	@$(MAKE) -C $@
	@cp settings $(STAGE)/$@/

run_tests: all
	@SOURCE=$(TOP) $(STAGE)/run_kselftest.sh

install: $(SUBJECTS)
	mkdir -p $(INSTALL_PATH)/product
	tar -C $(STAGE) -c --exclude=objects lib $(SUBJECTS) | tar -C $(INSTALL_PATH) -x
	$(call add_runner,$(INSTALL_PATH))
	cp -a $(PRODUCTS) $(INSTALL_PATH)/product/

clean:
	rm -rf $(STAGE) $(BUILD)/variants
