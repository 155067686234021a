# SPDX-License-Identifier: MIT
#
# make            the libraries and tools, into $(O)
# make DEBUG=1    the same with invariant and lock-order checks, into build/debug

VERSION := 1.3.0
O ?= $(if $(DEBUG),build/debug,build)

CFLAGS ?= -O2 -g
OBJCOPY ?= objcopy
WARNINGS := -Wall -Wextra -Wshadow -Wmissing-prototypes -Wstrict-prototypes -Wundef \
	$(if $(WERROR),-Werror)
COMMON_CFLAGS := -std=gnu11 -D_GNU_SOURCE -DPCMALLOC_VERSION='"$(VERSION)"' \
	-Iinclude -Iuserlib -MMD -MP $(WARNINGS)

$(O)/command/%.o $(O)/tools/%.o: COMMON_CFLAGS += -idirafter tools/old_libc -include tools/old_libc/names.h

# The benchmark, and the probe of "pcmalloc compare", measure against glibc through its loader.
GLIBC := $(shell $(CC) $(CPPFLAGS) -dM -E -include features.h -xc /dev/null 2>/dev/null | grep -w __GLIBC__)
TOOLS := pcmalloc $(if $(GLIBC),pcmalloc-bench probe)

.PHONY: all clean
all:

# Each part adds its own targets to "all".
include $(wildcard userlib/rules.mk $(TOOLS:%=tools/%/rules.mk) module/rules.mk packaging/rules.mk)

clean:
	rm -rf $(O)
