# SPDX-License-Identifier: MIT

all: $(O)/pcmalloc-compare-witness.so

$(O)/pcmalloc-compare-witness.so: tools/probe/probe.c tools/probe/probe.h
	@mkdir -p $(@D)
	$(CC) $(filter-out -MMD -MP,$(COMMON_CFLAGS)) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -fPIC -shared \
		-o $@ $< -ldl
