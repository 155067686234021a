#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The tarball of "make portable", and the manual's recipes for it, in roots that hold only a libc.
# shellcheck disable=SC2317 # tests are called by name
. "$(dirname "$0")/../lib/harness.sh"

# prepare LIBC: the tarball in bundle/, and a root with that libc and a threaded /program.
prepare() {
	need_source
	need micromamba apt-get
	. "$SOURCE/scripts/lib.sh"
	. "$SOURCE/scripts/toolchains.sh"
	[[ -e $built ]] || "$SOURCE/scripts/portable" --native
	touch "$built"
	mkdir -p bundle root/opt
	tar -C bundle --strip-components=1 -xf "$SOURCE"/build/portable/*-linux-"$HOST_ARCH".tar.gz
	copy_libc root "$1"
	need_toolchain "$HOST_ARCH" "$1"
	"$tools/cc" -pthread -o root/program -xc - <<-'END'
		#include <pthread.h>
		#include <stdlib.h>
		static void *allocate(void) { return malloc(100); }
		static void *run(void *unused) { return allocate(); }
		int main(void)
		{
			pthread_t thread;
			return pthread_create(&thread, NULL, run, NULL) || pthread_join(thread, NULL);
		}
	END
	in_root root /program || skip "needs chroot and a mount namespace"
	suffix=
	[[ $1 != musl ]] || suffix=-musl
}

# runs_with VARIABLE=VALUE...: set for the program alone, as a runtime would.
runs_with() {
	cc -static -o root/with -xc - <<-'END'
		#include <unistd.h>
		int main(int argc, char **argv) { return execle("/program", "program", NULL, argv + 1); }
	END
	expect_match "$(in_root root /with "$@" 2>&1)" '^mode: '
}

# Carries out its COPY and ENV by hand, so that it needs no container engine.
the_container_recipe() {
	prepare "$1"
	recipe containers 'dockerfile portable' >Dockerfile
	while read -r _ from to; do
		from=${from#build/portable/}
		install -D "bundle/${from/%.so/$suffix.so}" "root$to"
	done < <(grep ^COPY Dockerfile)
	runs_with "$(sed -n 's/^ENV //p' Dockerfile)" PCMALLOC_CONF=stats_print:on
	expect_match "$(in_root root /usr/local/bin/pcmalloc --version)" '^pcmalloc '
}

the_static_command_serves() {
	need curl
	prepare glibc-2.17
	. "$HERE/../lib/serving.sh"
	pcmalloc=bundle/pcmalloc
	# shellcheck disable=SC2016 # the inner shell's
	background env LD_PRELOAD="$PWD/bundle/libpcmalloc.so" \
		bash -c 'while kept+=$(printf %100000d); do sleep 0.05; done'
	start_server "$pid"
	eventually serves '/debug/pprof/heap?debug=1' 'xmalloc|xrealloc'
	expect_match "$(get /metrics)" '^pcmalloc_serve_sampled_processes 1$'
}

the_systemd_recipe() {
	need systemd-analyze
	prepare glibc-2.17
	{ recipe installing ini && echo "ExecStart=$PWD/root/program"; } >program.service
	expect_equal "$(systemd-analyze verify "$PWD/program.service" 2>&1 | grep program.service)" ""
	! grep -q PCMALLOC_CONF program.service || fail "the recipe changes the defaults for every service"
	cp bundle/libpcmalloc.so root/opt
	# shellcheck disable=SC2046 # one word a variable
	runs_with $(sed -n 's/^Environment=//p' program.service) PCMALLOC_CONF=stats_print:on
}

run_picks_the_library() {
	prepare "$1"
	mkdir root/proc
	cp -a bundle root
	expect_match "$(in_root root /bundle/pcmalloc run --stats /program 2>&1)" '^mode: '
}

run_goes_without_a_library_for_the_libc() {
	prepare musl
	mkdir root/proc
	cp -a bundle root
	rm root/bundle/*-musl.so
	in_root root /bundle/pcmalloc run /program 2>errors
	expect_match "$(cat errors)" 'without pcmalloc: /program uses another libc'
}

stacks_are_taken() {
	prepare "$1"
	cp "bundle/libpcmalloc$suffix.so" root/opt/lib.so
	runs_with LD_PRELOAD=/opt/lib.so \
		PCMALLOC_CONF=stats_print:on,profile:on,profile_rate:1,profile_leaks:on,profile_prefix:/opt/p
	expect_match "$(cat root/opt/p*)" '^1: 100 .*@ 0x[0-9a-f]+ 0x'
}

# The command is linked with this machine's libraries, which were built for a later libc: it cannot run.
plain_make_builds_and_installs() {
	prepare "$1"
	host=/usr/lib/$HOST_ARCH-linux-gnu
	cc -shared -o libiberty.so -Wl,--whole-archive "$host/libiberty.a" -Wl,--no-whole-archive
	MAKEFLAGS='' build O="$SOURCE/build/portable/obj/$1-$HOST_ARCH" CC="$tools/cc" CFLAGS=-O1 DEBUG= \
		CPPFLAGS="-Werror=implicit-function-declaration -idirafter $cache/command-libraries-$HOST_ARCH/usr/include" \
		LDFLAGS=-Wl,--allow-shlib-undefined COMMAND_LIBS="$(echo "$host"/lib{elf,dw,archive,microhttpd,z}.so) $PWD/libiberty.so -lm" \
		install PREFIX="$PWD/prefix"
	ls prefix/bin/pcmalloc prefix/lib/libpcmalloc{.so,.a,-jemalloc.so} >found
}

compare_finds_its_parts() {
	prepare glibc-2.17
	bundle/pcmalloc compare --runs 1 --only pcmalloc,glibc -- sleep 0.1 >report
	expect_match "$(cat report)" '^pcmalloc +[0-9]'
}

liburcu_is_private_and_comes_with_its_source() {
	prepare musl
	expect_equal "$(nm -D bundle/*.so | grep -i rcu)" ""
	ls bundle/NOTICE bundle/licences/{LGPL-2.1,libmicrohttpd12} bundle/source/{liburcu_*.orig.tar.*,pcmalloc-*.tar.gz} >found
}

built=$(mktemp -u)
trap 'rm -f "$built"' EXIT
for libc in glibc-2.17 musl; do
	run_test the_container_recipe $libc
	run_test run_picks_the_library $libc
	run_test stacks_are_taken $libc
	run_test plain_make_builds_and_installs $libc
done
run_tests the_systemd_recipe run_goes_without_a_library_for_the_libc \
	compare_finds_its_parts the_static_command_serves liburcu_is_private_and_comes_with_its_source
