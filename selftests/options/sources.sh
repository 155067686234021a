#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# Where settings come from, which wins, and what a mistake costs.
. "$(dirname "$0")/../lib/harness.sh"
unset PCMALLOC_CONF

environment_beats_program() {
	expect_equal "$(PCMALLOC_CONF=dirty_ratio:3 "$HERE/configured" arenas dirty_ratio)" "1 3 plain"
}

# shellcheck disable=SC2016 # for the inner shell
file_comes_between() {
	mkdir etc
	printf 'dirty_ratio = 2\r\nprofile_depth = 2\r\n' >etc/pcmalloc.conf
	unshare -rm mount --bind etc /etc 2>/dev/null || skip "cannot make a mount namespace"
	got=$(PCMALLOC_CONF=profile_depth:3 unshare -rm sh -c 'mount --bind etc /etc && exec "$@"' sh \
		"$HERE/configured" arenas dirty_ratio profile_depth)
	expect_equal "$got" "1 2 3 plain"
}

setuid_ignores_environment() {
	cp "$HERE/configured" .
	chown 65534 configured 2>/dev/null || skip "only root can make a setuid program here"
	chmod u+s configured
	got=$(PCMALLOC_CONF=dirty_ratio:3 ./configured dirty_ratio)
	[ "${got#* }" = secure ] || skip "the setuid bit has no effect here"
	expect_equal "$got" "1 secure"
}

mistake_costs_one_line() {
	got=$(PCMALLOC_CONF=junc:on,dirty_ratio:3 "$HERE/configured" dirty_ratio 2>err)
	expect_equal "$got" "3 plain"
	expect_equal "$(cat err)" "pcmalloc: PCMALLOC_CONF: unknown option 'junc'; did you mean junk?"
}

mistake_aborts_if_asked() {
	status=0
	PCMALLOC_CONF=junc:on,abort:on "$HERE/configured" 2>err || status=$?
	expect_equal "$status" 134
	expect_match "$(cat err)" junc
}

config_names_sources() {
	printf 'junk: on\nlimit: 1.5G\nprofile_prefix: "a, b"\n' >my.conf
	PCMALLOC_CONF=limit:2048MiB "$PRODUCT/pcmalloc" config my.conf >out
	expect_match "$(cat out)" '^junk: on +# my.conf$'
	expect_match "$(cat out)" '^limit: 2G +# PCMALLOC_CONF$'
	expect_match "$(cat out)" '^zero: off +# default$'
	"$PRODUCT/pcmalloc" config out >again
	expect_equal "$(cut -d'#' -f1 again)" "$(cut -d'#' -f1 out)"
}

# refused FILE PATTERN
refused() {
	status=0
	"$PRODUCT/pcmalloc" config "$1" 2>err || status=$?
	expect_equal "$status $(wc -l <err)" "2 1"
	expect_match "$(cat err)" "$2"
}

config_refuses_bad_files() {
	printf '# one\r\n\r\njunk: maybe\r\n' >typo.conf
	refused typo.conf "typo.conf:3: bad value 'maybe' for junk"
	printf '\377\376j\0u\0' >wide.conf
	refused wide.conf UTF-16
	refused /dev/zero "longer than 32 KiB"
	refused missing.conf "No such file"
	refused . "Is a directory"
}

manual_has_the_table() {
	need_source
	"$PRODUCT/pcmalloc" help options --markdown >table
	sed -n '/^| Option /,/^$/p' "$SOURCE/docs/options.md" | grep . | diff - table ||
		fail "docs/options.md needs the output of 'pcmalloc help options --markdown'"
}

run_tests environment_beats_program file_comes_between setuid_ignores_environment \
	mistake_costs_one_line mistake_aborts_if_asked config_names_sources config_refuses_bad_files \
	manual_has_the_table
