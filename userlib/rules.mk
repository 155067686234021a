# SPDX-License-Identifier: MIT

LIB_CFLAGS = $(COMMON_CFLAGS) -fPIC -fvisibility=hidden -fexceptions -fno-strict-aliasing \
	-fno-builtin-malloc -fno-builtin-calloc -fno-semantic-interposition -fno-plt \
	-DPCMALLOC_DEBUG=$(if $(DEBUG),1,0) $(BRANCH_CFLAGS) $(CPPFLAGS) $(CFLAGS)
# Intel's Skylake cores decode a jump anew each time if it touches a 32-byte boundary.
BRANCH_CFLAGS := $(shell flag=-Wa,-mbranches-within-32B-boundaries; \
	$(CC) $$flag -c -xc /dev/null -o /dev/null 2>/dev/null && echo $$flag)
# Calls stay within the library, but for the C++ operators, which a program may replace.
LIB_LDFLAGS = -shared -static-libgcc -Wl,-z,nodelete,-z,now,-z,relro,-Bsymbolic-functions,--sort-section=name \
	'-Wl,--export-dynamic-symbol=_Z*' $(UNWINDER_LDFLAGS) $(LDFLAGS)
# Before glibc 2.34 the last two are libraries of their own.
LIB_LIBS := -lurcu-mb -pthread -ldl
# Where libc's headers lack what the unwinder calls, base/libc.c stands in.
UNWINDER_LDFLAGS = $(shell $(CC) -D_GNU_SOURCE $(CPPFLAGS) $(CFLAGS) -include dlfcn.h -E -xc /dev/null | \
	grep -qw _dl_find_object || echo -Wl,--wrap=_dl_find_object)

# These find the functions that they wrap through the loader.
SHARED_ONLY_SOURCES := userlib/api/signals.c
SHARED_ONLY_OBJECTS := $(SHARED_ONLY_SOURCES:%.c=$(O)/obj/%.o)
LIB_SOURCES := $(filter-out $(SHARED_ONLY_SOURCES),$(wildcard userlib/*/*.c))
# These replace functions of libc and of the C++ runtime.
REPLACING_SOURCES := $(addprefix userlib/api/,malloc.c new.c vfork.c glibc.c spawn.c confinement.c libc_table.c)

lib_objects = $(patsubst %.c,$(O)/obj/%.o,$(1))
LIB_OBJECTS := $(call lib_objects,$(LIB_SOURCES))
PREFIXED_OBJECTS := $(call lib_objects,$(filter-out $(REPLACING_SOURCES),$(LIB_SOURCES))) \
	$(O)/obj/userlib/api/malloc-prefixed.o $(O)/obj/userlib/api/spawn-prefixed.o
JEMALLOC_OBJECTS := $(call lib_objects,$(wildcard userlib/api/jemalloc/*.c))

all: $(addprefix $(O)/libpcmalloc,.so -jemalloc.so .a -prefixed.a -internal.a)

$(O)/obj/userlib/%.o: userlib/%.c
	@mkdir -p $(@D)
	$(CC) $(LIB_CFLAGS) -c -o $@ $<

$(O)/obj/userlib/%-prefixed.o: userlib/%.c
	@mkdir -p $(@D)
	$(CC) $(LIB_CFLAGS) -DPCMALLOC_PREFIXED -c -o $@ $<

$(O)/libpcmalloc.so.1: $(LIB_OBJECTS) $(SHARED_ONLY_OBJECTS) userlib/libpcmalloc.map
	$(CC) $(CFLAGS) $(LIB_LDFLAGS) -Wl,-soname,$(@F),--version-script=userlib/libpcmalloc.map \
		-o $@ $(filter %.o,$^) $(LIB_LIBS)

$(O)/libpcmalloc.so: $(O)/libpcmalloc.so.1
	ln -sf $(<F) $@

$(O)/obj/jemalloc.map: userlib/libpcmalloc.map userlib/api/jemalloc/exports.map
	@mkdir -p $(@D)
	sed '/^global:/r $(word 2,$^)' $< >$@

$(O)/libpcmalloc-jemalloc.so: $(LIB_OBJECTS) $(SHARED_ONLY_OBJECTS) $(JEMALLOC_OBJECTS) $(O)/obj/jemalloc.map
	$(CC) $(CFLAGS) $(LIB_LDFLAGS) -Wl,-soname,$(@F),--version-script=$(O)/obj/jemalloc.map \
		-Wl,--export-dynamic-symbol=malloc_conf,--export-dynamic-symbol=malloc_message \
		-Wl,--defsym=aligned_alloc=jemalloc_aligned_alloc \
		-o $@ $(filter %.o,$^) $(LIB_LIBS)

# One object, so that a program gets the whole family or none of it, and no internal name.
$(O)/libpcmalloc.a: $(LIB_OBJECTS)
$(O)/libpcmalloc-prefixed.a: $(PREFIXED_OBJECTS)
$(O)/libpcmalloc.a $(O)/libpcmalloc-prefixed.a:
	$(CC) -r -nostdlib -Wl,-T,userlib/archive.ld $(UNWINDER_LDFLAGS) -o $(O)/obj/$(@F:.a=.o) $^ -lgcc_eh
	$(OBJCOPY) --localize-hidden $(O)/obj/$(@F:.a=.o)
	rm -f $@
	$(AR) rcs $@ $(O)/obj/$(@F:.a=.o)

# For unit tests: every internal name, and libc's malloc left in place.
$(O)/libpcmalloc-internal.a: $(PREFIXED_OBJECTS)
	rm -f $@
	$(AR) rcs $@ $^

-include $(SHARED_ONLY_OBJECTS:.o=.d)
-include $(LIB_OBJECTS:.o=.d) $(JEMALLOC_OBJECTS:.o=.d) $(filter %-prefixed.d,$(PREFIXED_OBJECTS:.o=.d))
