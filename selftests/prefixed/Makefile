# SPDX-License-Identifier: GPL-2.0
LIBRARY := prefixed
include ../lib.mk

# A plugin that has the library in it, and nothing else.
all: $(OUTPUT)/plugin.so
$(OUTPUT)/plugin.so: $(ARCHIVE) | $(OBJECTS)
	$(CC) -shared -Wl,-Bsymbolic,--undefined=pcmalloc_malloc -o $@ $(ARCHIVE) -lurcu-mb
