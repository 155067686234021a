#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Programs that look malloc up in libc itself, alone and beside other preloads.
# shellcheck disable=SC2317 # tests are called by name
. "$(dirname "$0")/../lib/harness.sh"

LIBRARY=$PRODUCT/libpcmalloc.so

need_separate_table() {
	need readelf python3
	readelf -lW "$(awk '/\/libc[.-]/ { print $NF; exit }' /proc/self/maps)" >segments
	grep -m 1 LOAD segments | grep -qv ' R E ' || skip "libc's table shares a segment with its code"
}

# PHP opens its extensions with RTLD_DEEPBIND.
php_runs_with_its_extensions() {
	need php
	need_separate_table
	cat >script.php <<-'END'
		<?php
		$db = new SQLite3(':memory:');
		ob_start();
		imagepng(imagecreatetruecolor(300, 200));
		$width = getimagesizefromstring(ob_get_clean())[0];
		echo simplexml_load_string('<a><b>xml</b></a>')->b, ' ', mb_strtoupper('é'), ' ',
			(new NumberFormatter('de', NumberFormatter::DECIMAL))->format(1234.5), ' ',
			$db->querySingle('select 6 * 7'), ' ', $width, ' ', curl_escape(curl_init(), 'a b');
	END
	for library in "$LIBRARY" "$PRODUCT/libpcmalloc-jemalloc.so"; do
		LD_PRELOAD=$library php script.php >said
		expect_equal "$(cat said)" 'xml É 1.234,5 42 300 a%20b'
	done
}

# owners PRELOADS: the files that libc's handle gives for malloc, free and malloc_trim.
owners() {
	LD_PRELOAD=$1 python3 - <<-'END'
		import ctypes, os
		libc = ctypes.CDLL("libc.so.6")
		for function in libc.malloc, libc.free, libc.malloc_trim:
		    info = (ctypes.c_char_p * 4)()
		    ctypes.CDLL(None).dladdr(function, info)
		    print(os.path.basename(info[0]).decode().split(".")[0], end=" ")
	END
}

ctypes_frees_and_trims() {
	need_separate_table
	LD_PRELOAD=$LIBRARY PCMALLOC_CONF=dirty_ratio:10000,dirty_decay:1h python3 - <<-'END'
		import ctypes
		libc = ctypes.CDLL("libc.so.6")
		libc.strdup.restype = ctypes.c_void_p
		libc.free(ctypes.c_void_p(libc.strdup(b"made by libc")))
		blocks = [b"x" * 100000 for _ in range(400)]
		del blocks[100:]
		resident = lambda: int(open("/proc/self/statm").read().split()[1])
		before = resident()
		assert libc.malloc_trim(0) == 1 and resident() < before * 0.7, (before, resident())
	END
}

# preload NAME C_SOURCE [FLAG...]
preload() {
	need cc
	name=$1 source=$2
	shift 2
	echo "$source" | cc -shared -fPIC -fno-builtin -D_GNU_SOURCE -include dlfcn.h -include stdlib.h \
		"$@" -o "$name.so" -xc -
}

beside_other_preloads() {
	need_separate_table
	ours='libpcmalloc libpcmalloc libpcmalloc '
	preload unrelated 'int unrelated;' -Wl,--hash-style=sysv
	preload counting 'void free(void *block) { static void (*next)(void *);
		if (!next) next = dlsym(RTLD_NEXT, "free"); next(block); }'
	expect_equal "$(owners "$PWD/unrelated.so $LIBRARY")" "$ours"
	expect_equal "$(owners "$LIBRARY $PWD/counting.so libjemalloc.so.2")" "$ours"
	expect_equal "$(owners "$PWD/counting.so $LIBRARY")" 'libc libc libc '
	expect_equal "$(owners "libjemalloc.so.2 $LIBRARY")" 'libc libc libc '
}

# That constructor runs before the library's own.
a_plugin_that_a_constructor_opens() {
	need_separate_table
	preload plugin 'void *make(void) { return malloc(100); }'
	preload opener '__attribute__((constructor)) static void open_it(void) {
		void *(*make)(void) = dlsym(dlopen("./plugin.so", RTLD_NOW | RTLD_DEEPBIND), "make");
		free(make()); }'
	LD_PRELOAD="$LIBRARY ./opener.so" /bin/true
}

opened_later_it_changes_nothing() {
	need python3
	python3 - "$LIBRARY" <<-'END'
		import ctypes, sys
		address = lambda: ctypes.cast(ctypes.CDLL("libc.so.6").free, ctypes.c_void_p).value
		before = address()
		ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL).pcmalloc_malloc(1)
		assert address() == before
	END
}

run_tests php_runs_with_its_extensions ctypes_frees_and_trims beside_other_preloads \
	a_plugin_that_a_constructor_opens opened_later_it_changes_nothing
