# SPDX-License-Identifier: MIT
#
# make bench [BENCH='--quick']    compares the allocators, into $(O)/bench

BENCH_DIR := tools/pcmalloc-bench
BENCH_PROGRAMS := $(addprefix $(O)/pcmalloc-bench,-worker -slots) $(O)/pcmalloc-bench
BENCH_PRELOAD := $(O)/pcmalloc-bench-empty.so
bench_objects = $(patsubst %.c,$(O)/%.o,$(wildcard $(addprefix $(BENCH_DIR)/,$(1))))
BENCH_COMMON := $(patsubst %.c,$(O)/command/%.o,$(wildcard tools/common/*.c tools/measure/*.c))

all: $(BENCH_PROGRAMS) $(BENCH_PRELOAD)

$(O)/$(BENCH_DIR)/%.o: $(BENCH_DIR)/%.c
	@mkdir -p $(@D)
	$(CC) $(COMMON_CFLAGS) $(CPPFLAGS) $(CFLAGS) $(BENCH_PIC) -c -o $@ $<

$(call bench_objects,*.c worker/*.c): BENCH_PIC := -fPIE
$(call bench_objects,empty-preload.c): BENCH_PIC := -fPIC

$(O)/pcmalloc-bench: $(filter-out %/slots.o %/empty-preload.o,$(call bench_objects,*.c)) \
		$(BENCH_COMMON)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -lm

$(O)/pcmalloc-bench-worker: $(call bench_objects,worker/*.c)
	$(CC) $(CFLAGS) $(LDFLAGS) -pthread -o $@ $^ -ldl

$(O)/pcmalloc-bench-slots: $(call bench_objects,slots.c) $(O)/libpcmalloc.so
	$(CC) $(CFLAGS) $(LDFLAGS) -pthread -Wl,-rpath,'$$ORIGIN' -o $@ $^

$(BENCH_PRELOAD): $(call bench_objects,empty-preload.c)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -o $@ $^ -Wl,--no-as-needed -lurcu-mb

.PHONY: bench
bench: all
	$(O)/pcmalloc-bench --output $(O)/bench $(BENCH)

-include $(patsubst %.o,%.d,$(call bench_objects,*.c worker/*.c))
