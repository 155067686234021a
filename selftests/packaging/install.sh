#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# make install and uninstall, and what they install.
. "$(dirname "$0")/../lib/harness.sh"

top_make() {
	need_source
	MAKEFLAGS='' make -s -C "$SOURCE" O="$PRODUCT" LDCONFIG=true "$@"
}

files_under() {
	(cd "$1" && find . ! -type d | sort)
}

uninstall_removes_what_was_installed_and_no_more() {
	root="$PWD/it's staged"
	mkdir -p "$root/opt/x/lib/pcmalloc"
	touch "$root/opt/x/lib/libother.so" "$root/opt/x/lib/pcmalloc/not-ours"
	before=$(files_under "$root")
	top_make install install-dkms DESTDIR="$root" PREFIX=/opt/x
	top_make install install-dkms DESTDIR="$root" PREFIX=/opt/x
	[ -f "$root/opt/x/bin/pcmalloc" ] || fail "no command"
	expect_equal "$(find -L "$root" -type l)" ""
	expect_equal "$(grep -rlI -e staged -e '@[A-Z]*@' "$root")" ""
	top_make uninstall uninstall-dkms DESTDIR="$root" PREFIX=/opt/x
	expect_equal "$(files_under "$root")" "$before"
}

# Each "#if" above an "#error", turned into what DKMS must ask of a kernel.
dkms_skips_the_kernels_that_the_module_refuses() {
	need_source
	refused=$(grep -h -B 1 '^#error' "$SOURCE"/module/*.[ch] | grep '^#if' |
		sed 's/#ifdef /!/; s/!defined(/+/g; s/defined(/!/g' | grep -o '[!+]CONFIG_[A-Z0-9_]*' | tr -d + | sort)
	expect_equal "$(sed -n 's/^BUILD_EXCLUSIVE_CONFIG=//p' "$SOURCE/module/dkms.conf" | xargs | xargs -n 1 | sort)" \
		"$refused"
}

a_relative_prefix_is_refused() {
	need_source
	! top_make install DESTDIR="$PWD/" PREFIX=here 2>errors || fail "it installed"
	expect_match "$(cat errors)" 'PREFIX must be an absolute path'
}

the_commands_work_from_a_moved_tree() {
	top_make install PREFIX="$PWD/first" LIBDIR="$PWD/first/lib64"
	mv first second
	second/bin/pcmalloc run --stats -- cat /proc/self/maps >maps 2>summary
	expect_match "$(cat maps)" "/second/lib64/libpcmalloc.so.1"
	expect_match "$(cat summary)" '^mode: '
	second/bin/pcmalloc-bench -r 1 -s 0.001 -a pcmalloc-off slots startup >table
}

# links_with PKG_CONFIG_ARGUMENTS CC_FLAG REPLACES: builds and runs a user's program.
links_with() {
	need cc pkg-config
	top_make install PREFIX="$PWD/prefix"
	cat >program.c <<-'END'
		#include <pcmalloc.h>
		#include <pthread.h>
		#include <stdio.h>
		#include <string.h>
		#include <unistd.h>

		static void *park(void *arg)
		{
			pause();
			return arg;
		}

		int main(void)
		{
			static char text[1 << 20];
			uint64_t before, after, helper;
			pthread_t thread;
			char *volatile copy;

			pcmalloc_free(pcmalloc_malloc(1));
			memset(text, 'x', sizeof(text) - 1);
			pcmalloc_ctl("bytes.allocated", &before, NULL);
			copy = strdup(text);
			pcmalloc_ctl("bytes.allocated", &after, NULL);
			puts(after >= before + sizeof(text) ? "replaces" : "beside");
			if (pthread_create(&thread, NULL, park, NULL) || pcmalloc_ctl("helper", &helper, NULL))
				return 1;
			puts(helper == PCMALLOC_HELPER_RUNNING ? "helped" : "alone");
			return !copy;
		}
	END
	# shellcheck disable=SC2046,SC2086 # lists of flags
	cc -Wl,--as-needed $2 -o program program.c \
		$(PKG_CONFIG_PATH=prefix/lib/pkgconfig pkg-config --cflags --libs $1)
	expect_equal "$(LD_LIBRARY_PATH=prefix/lib ./program | xargs)" "$3"
}

expect_linked() {
	expect_match "$(LD_LIBRARY_PATH=$PWD/prefix/lib PCMALLOC_CONF=stats_print:on "$1" 2>&1)" '^mode: '
}

cmake_links_it() {
	need cmake pkg-config
	top_make install PREFIX="$PWD/prefix"
	printf '#include <pcmalloc.h>\nint main(void) { return 0; }\n' >idle.c
	printf '#include <stdlib.h>\nint main(void) { return !malloc(1); }\n' >direct.c
	cat >CMakeLists.txt <<-END
		cmake_minimum_required(VERSION 3.13)
		project(user C)
		add_executable(program idle.c)
		$(recipe installing cmake)
		find_package(PkgConfig)
		pkg_check_modules(PC REQUIRED IMPORTED_TARGET pcmalloc)
		add_executable(by_target idle.c)
		target_link_libraries(by_target PkgConfig::PC)
		add_executable(by_variables direct.c)
		target_link_libraries(by_variables \${PC_LINK_LIBRARIES})
	END
	LDFLAGS=-Wl,--as-needed cmake -B out -DCMAKE_PREFIX_PATH="$PWD/prefix" >log
	MAKEFLAGS='' cmake --build out >log
	for program in program by_target by_variables; do
		expect_linked "out/$program"
	done
}

cargo_links_it() {
	need cargo
	top_make install PREFIX="$PWD/prefix"
	cargo init -q --vcs none --name program
	recipe installing rust >build.rs
	MAKEFLAGS='' LIBRARY_PATH=$PWD/prefix/lib cargo build -q --offline
	expect_linked target/debug/program
}

# cargo_links_it_statically RUSTFLAGS
cargo_links_it_statically() {
	need cargo
	top_make install PREFIX="$PWD/prefix"
	cargo init -q --vcs none --name program
	recipe installing 'rust static' >build.rs
	# libc allocates the path that canonicalize() frees.
	cat >src/main.rs <<-'END'
		fn main() {
		    std::fs::canonicalize(".").unwrap();
		    std::mem::forget(std::thread::spawn(|| vec![1u8; 10 << 20]).join());
		}
	END
	MAKEFLAGS='' RUSTFLAGS=$1 LIBRARY_PATH=$PWD/prefix/lib cargo build -q --offline
	expect_equal "$(readelf -d target/debug/program | grep -E 'pcmalloc|urcu')" ""
	PCMALLOC_CONF=stats_print:on target/debug/program 2>summary
	expect_match "$(cat summary)" 'allocated +10\.[0-9] MiB'
}

# the_pmr_header_works PKG_CONFIG_NAME CXX_FLAG
the_pmr_header_works() {
	need c++ pkg-config
	top_make install PREFIX="$PWD/prefix"
	recipe heaps cpp >program.cc
	# shellcheck disable=SC2046 # a list of flags
	c++ -std=c++17 -Wall -Wextra -Wpedantic -Werror "$2" -o program program.cc \
		$(PKG_CONFIG_PATH=prefix/lib/pkgconfig pkg-config --cflags --libs "$1")
	LD_LIBRARY_PATH=prefix/lib ./program
}

a_private_prefix_leaves_the_loaders_cache_alone() {
	need_source
	before=$(stat -c '%i %y' /etc/ld.so.cache) || skip "there is no such cache"
	MAKEFLAGS='' make -s -C "$SOURCE" O="$PRODUCT" install PREFIX="$PWD/prefix"
	expect_equal "$(stat -c '%i %y' /etc/ld.so.cache)" "$before"
}

# in_manual PAGE WORD...
in_manual() {
	page=$1
	shift
	[ $# -gt 0 ] || fail "nothing to look for in $page"
	for word; do
		sed 's/\\f[BIRP]//g; s/\\-/-/g' prefix/share/man/*/"$page" | grep -qw -e "$word" ||
			fail "$page does not mention $word"
	done
}

flags_in() {
	grep -oE '^  (-[a-z], )?--[a-z]+(, --[a-z]+)*' | grep -oE -- '--[a-z]+'
}

# shellcheck disable=SC2046,SC2086 # lists of words
the_manuals_cover_the_commands_options_and_header() {
	need groff
	top_make install PREFIX="$PWD/prefix"
	PATH=$PWD/prefix/bin:$PATH
	commands=$(pcmalloc help | sed -n 's/^  \([a-z]*\)  .*/\1/p' | grep -v help)
	in_manual pcmalloc.1 $commands $(for each in $commands; do pcmalloc help $each; done | flags_in)
	in_manual pcmalloc-bench.1 $(pcmalloc-bench --help | flags_in)
	in_manual pcmalloc.conf.5 $(pcmalloc help options | sed -n 's/^  \([a-z_]\{1,\}\) .*/\1/p')
	in_manual pcmalloc.3 $(sed -n 's/^[a-z].*[ *]\(pcmalloc_[a-z_]*\)(.*/\1/p' prefix/include/pcmalloc.h)
	expect_equal "$(groff -man -ww -z prefix/share/man/*/* 2>&1)" ""
}

the_tarball_has_every_tracked_file() {
	need_source
	need git
	[ -e "$SOURCE/.git" ] || skip "needs a git checkout"
	top_make dist O="$PWD"
	tar -tf pcmalloc-*.tar.gz | cut -d/ -f2- | sort >packed
	expect_equal "$(git -C "$SOURCE" ls-files | sort | comm -23 - packed)" ""
}

run_test links_with pcmalloc '' 'replaces helped'
run_test links_with '--static pcmalloc' -static 'replaces helped'
run_test links_with pcmalloc-prefixed '' 'beside alone'
run_test cargo_links_it_statically ''
run_test cargo_links_it_statically '-C target-feature=+crt-static'
run_test the_pmr_header_works pcmalloc -fexceptions
run_test the_pmr_header_works pcmalloc-prefixed -fno-exceptions
run_tests uninstall_removes_what_was_installed_and_no_more a_relative_prefix_is_refused \
	the_commands_work_from_a_moved_tree the_manuals_cover_the_commands_options_and_header \
	the_tarball_has_every_tracked_file cmake_links_it cargo_links_it \
	a_private_prefix_leaves_the_loaders_cache_alone dkms_skips_the_kernels_that_the_module_refuses
