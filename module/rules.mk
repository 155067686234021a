# SPDX-License-Identifier: GPL-2.0
#
# make module [KDIR=...]    $(O)/module/pcmalloc.ko; W=1, C=2, ARCH and CROSS_COMPILE reach Kbuild

KDIR ?= /lib/modules/$(shell uname -r)/build
MODULE_SOURCES := Kbuild include/linux/pcmalloc.h $(wildcard module/*.[ch])

# Before Linux 6.13, Kbuild writes beside the sources. Give it a tree of links to them.
.PHONY: module
module:
	@test -f $(KDIR)/Makefile || \
		{ echo "No kernel headers in $(KDIR): install them or set KDIR." >&2; exit 1; }
	@mkdir -p $(addprefix $(O)/module/,$(sort $(dir $(MODULE_SOURCES))))
	@for file in $(MODULE_SOURCES); do ln -sfr $$file $(O)/module/$$file; done
	$(MAKE) -C $(KDIR) M=$(abspath $(O)/module) modules

# Kbuild has an O of its own.
module: MAKEOVERRIDES := $(filter-out O=%,$(MAKEOVERRIDES))
unexport O
