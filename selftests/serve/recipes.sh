#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The Dockerfile and the pod of the manual, as far as that goes without a container engine.
# shellcheck disable=SC2317 # tests are called by name
. "$(dirname "$0")/../lib/harness.sh"
. "$HERE/common.sh"

# installed_in STAGE: the packages of the Dockerfile's first or second stage.
installed_in() {
	recipe containers dockerfile | sed -z 's/\\\n//g' | grep 'apt-get install' |
		sed -n "$1{s/.*recommends//; s/&&.*//; p}" | xargs -n 1 | sort
}

the_image_has_the_packages_to_build_and_to_run() {
	need_source
	need readelf dpkg-query
	expect_equal "$(installed_in 1)" "$(sed -n 's/^build //p' "$SOURCE/scripts/packages" | xargs -n 1 | sort)"
	grep -qx VERSION_CODENAME=bookworm /etc/os-release || skip "the packages' names are Debian 12's"
	readelf -d "$PRODUCT"/{pcmalloc,libpcmalloc.so.1} |
		sed -n "s|.*NEEDED.*\[\(.*\)\]|*/$(uname -m)-linux-gnu/\1|p" | xargs dpkg-query -S >owners
	expect_equal "$(cut -d: -f1 owners | sort -u | comm -23 - <(installed_in 2))" libc6
}

# words_of KEY: the pod's list under that key.
words_of() {
	recipe containers yaml | sed -n "s/^ *$1: \\[\\(.*\\)\\]\$/\\1/p" | tr -d '",'
}

# The service and the sidecar have the pod's users and capabilities. Only the address is another.
the_pods_rights_are_enough() {
	need_source
	need setpriv curl
	((EUID == 0)) || skip "needs root, to be two users"
	chmod 755 .
	mkdir -m 777 dumps
	cp "$HERE/service" memcached
	cp "$PRODUCT/libpcmalloc.so.1" .
	read -r user group < <(recipe containers dockerfile | sed -n 's/^USER //p' | tr : ' ')
	conf=$(recipe containers yaml | sed -n "s|^ *value: \\(.*\\)/dumps|\\1$PWD/dumps|p")
	background setpriv --reuid="$user" --regid="$group" --clear-groups \
		env LD_PRELOAD="$PWD/libpcmalloc.so.1" PCMALLOC_CONF="${conf:?}" ./memcached >>service.out
	service=$pid
	sidecar=(setpriv --no-new-privs "--bounding-set=-all$(words_of add | tr '[:upper:]' '[:lower:]' | sed 's/^\| /,+/g')")
	read -ra command < <(words_of command)
	# Not --name, which could find a memcached of this machine's.
	expect_equal "${command[*]:0:5}" 'pcmalloc serve --name memcached --listen'
	wrapper=${sidecar[*]} start_server "$service"
	await_sampling 1
	leak "$service"
	expect_match "$(profile /debug/pprof/heap)" " 3[0-9]{7} planted_leak $service "
	expect_match "$(get /metrics)" '^pcmalloc_heap_pss_bytes.* 3[0-9]{7}$'
	kill -KILL "$service"
	expect_match "$("${sidecar[@]}" "$pcmalloc" profile dumps/*.peak.heap)" planted_leak
}

run_tests the_image_has_the_packages_to_build_and_to_run the_pods_rights_are_enough
