#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# The manual's lists and links, against the tree and the commands.
# shellcheck disable=SC2016 # backquotes are Markdown's
. "$(dirname "$0")/../lib/harness.sh"

# section TITLE: of docs/testing.md
section() {
	sed -n "/^## $1\$/,/^## /p" "$SOURCE/docs/testing.md"
}

# same_lines IN_THE_TREE IN_THE_MANUAL
same_lines() {
	[ -s "$1" ] || fail "nothing was found"
	sort -o "$1" "$1"
	sort "$2" | diff "$1" - || fail "the manual lacks the lines with <, and must lose those with >"
}

every_subject_is_listed_with_its_modes() {
	need_source
	for makefile in "$SOURCE"/selftests/*/Makefile; do
		echo "$(basename "${makefile%/*}")$(sed -n 's/^ALL_MODES.*/ */p' "$makefile")"
	done >subjects
	section Subjects | sed -En 's/^\| `([a-z_]+)`( \*)? \|.*/\1\2/p' >listed
	same_lines subjects listed
}

every_planted_bug_is_listed() {
	need_source
	awk '$1 == "expect_caught" { sub("/", ":", $2); print $2, $3 }' \
		"$SOURCE/selftests/planted/bugs.sh" >planted
	section 'Planted bugs' | sed -n 's/.* | `\(.*\)`, `\(.*\)` |$/\1 \2/p' >listed
	same_lines planted listed
}

every_sample_is_listed() {
	need_source
	for sample in "$SOURCE"/selftests/formats/*.conf "$SOURCE"/selftests/formats/*.heap \
		"$SOURCE"/selftests/formats/*.json "$SOURCE"/selftests/formats/*.log; do
		grep -qF "\`${sample##*/}\`" "$SOURCE/docs/upgrading.md" ||
			fail "docs/upgrading.md lacks ${sample##*/}"
	done
}

# anchors PAGE: its headings, as links name them
anchors() {
	sed -n 's/^##* //p' "$1" | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9_\n-'
}

every_link_leads_somewhere() {
	need_source
	for page in "$SOURCE"/*.md "$SOURCE"/docs/*.md; do
		grep -o '\]([^):]*)' "$page" | sed "s|^..||; s|.\$||; s|^#|${page##*/}#|; s|^|${page%/*}/|"
	done | sort -u >links
	[ -s links ] || fail "no link was found"
	while IFS='#' read -r file anchor; do
		[ -e "$file" ] || fail "there is no $file"
		[ -z "$anchor" ] || anchors "$file" | grep -qx -- "$anchor" ||
			fail "$file has no heading for #$anchor"
	done <links
}

# in_man_page PAGE: has each long flag of the help on standard input
in_man_page() {
	grep -o -- '--[a-z][a-z-]*' | sort -u >flags
	[ -s flags ] || fail "the help has no flag"
	sed 's/\\-/-/g' "$SOURCE/packaging/man/$1" | grep -o -- '--[a-z][a-z-]*' | sort -u >described
	expect_equal "$(comm -23 flags described)" ""
}

the_man_pages_have_every_flag() {
	need_source
	for command in $("$PRODUCT/pcmalloc" help | sed -n 's/^  \([a-z]*\)  *[A-Z].*/\1/p' | grep -vx help); do
		"$PRODUCT/pcmalloc" help "$command"
	done | in_man_page pcmalloc.1
	"$PRODUCT/pcmalloc-bench" --help | in_man_page pcmalloc-bench.1
}

the_dkms_command_names_this_release() {
	need_source
	expect_equal "$(sed -n 's,.*dkms install pcmalloc/,pcmalloc ,p' "$SOURCE/docs/installing.md")" \
		"$("$PRODUCT/pcmalloc" --version)"
}

run_tests every_subject_is_listed_with_its_modes every_planted_bug_is_listed every_sample_is_listed \
	every_link_leads_somewhere the_man_pages_have_every_flag the_dkms_command_names_this_release
