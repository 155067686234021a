# SPDX-License-Identifier: MIT
# The pcmalloc command. It shares the parts of the library that neither allocate nor lock.

COMMAND_SOURCES := $(wildcard tools/pcmalloc/*.c tools/pcmalloc/*/*.c userlib/options/*.c) userlib/base/report.c
COMMAND_SOURCES += $(wildcard tools/common/*.c tools/measure/*.c)
COMMAND_SOURCES += $(addprefix userlib/,control/cgroup.c stats/collect.c stats/figures.c stats/print.c)
COMMAND_OBJECTS := $(COMMAND_SOURCES:%.c=$(O)/command/%.o)
COMMAND_LIBS := -lelf -ldw -larchive -lmicrohttpd -liberty -lz -lm

all: $(O)/pcmalloc

$(O)/pcmalloc: $(COMMAND_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(COMMAND_LIBS)

$(O)/command/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(COMMON_CFLAGS) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

-include $(COMMAND_OBJECTS:.o=.d)
