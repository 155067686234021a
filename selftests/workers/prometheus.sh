#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# pcmalloc stats --prometheus: labels, and what a real node_exporter makes of them.
. "$(dirname "$0")/common.sh"

ODD_NAME='a"b\c'
ODD_VALUE=$(printf 'say "hi"\\\nzw\303\266lf')

# The kernel chooses the exporter's port, which its log then gives.
scrape() {
	prometheus-node-exporter --web.listen-address=127.0.0.1:0 --collector.disable-defaults \
		--collector.textfile --collector.textfile.directory="$PWD" >log 2>&1 3>&- 5>&- &
	exporter=$!
	trap 'kill "$exporter"' EXIT
	eventually grep -Eqs 'Listening on.*127\.0\.0\.1:[1-9]' log
	address=$(sed -n 's/.*Listening on.*\(127\.0\.0\.1:[0-9]*\).*/\1/p' log)
	curl -sSf --noproxy '*' "http://$address/metrics" >scraped
	expect_match "$(cat scraped)" '^node_textfile_scrape_error 0$'
	! grep -i level=error log || fail "node_exporter complained"
}

node_exporter_keeps_every_sample() {
	need prometheus-node-exporter curl
	start 2 0 0 "$ODD_NAME"
	pcmalloc stats --tree "$master" --prometheus --all --label "note=$ODD_VALUE" >first.prom
	exec 5>&3
	start 1 0 0
	pcmalloc stats --tree "$master" --prometheus >second.prom
	pcmalloc stats "$master" --prometheus --label service=third >third.prom
	pcmalloc stats "$master" --prometheus >fourth.prom
	scrape
	expect_equal "$(grep -c ^pcmalloc_ scraped)" "$(cat ./*.prom | grep -c ^pcmalloc_)"
	expect_equal "$(grep -c ^pcmalloc_allocated_bytes scraped)" 7
	expect_equal "$(grep -c ^pcmalloc_heap_pss_bytes scraped)" 5
	expect_equal "$(grep ^pcmalloc_allocated_bytes scraped |
		grep -cF 'name="a\"b\\c",note="say \"hi\"\\\nzwölf",pid=')" 3
}

one_bare_pid_gets_nothing_new() {
	start 0 0 0
	pcmalloc stats "$master" --prometheus >out
	expect_equal "$(grep -E 'pid=|name=|rss|pss|\{\}' out)" ""
	expect_match "$(cat out)" '^pcmalloc_allocated_bytes [0-9]+$'
}

labels_as_people_type_them() {
	start 0 0 0
	long=$(seq 500 | tr '\n' x)
	pcmalloc stats "$master" --prometheus --label "$(printf ' name : db=1 \r')" \
		--label "long=$long" >out
	expect_match "$(cat out)" "^pcmalloc_helper_info\\{name=\"db=1\",long=\"$long\",helper=\"[-a-z]+\"\\} 1\$"
}

# refused PATTERN FLAG...
refused() {
	pattern=$1
	shift
	exits 2 pcmalloc stats --tree $$ "$@"
	expect_match "$(cat notes)" "$pattern"
}

bad_labels_are_refused() {
	refused 'goes with --prometheus' --label a=b
	refused 'expected NAME=VALUE' --prometheus --label a
	refused 'is empty' --prometheus --label a=
	refused 'given twice' --prometheus --label a=b --label a=c
	for name in '' 1a a-b __a; do
		refused 'bad label name' --prometheus --label "$name=b"
	done
	start 1 1 1
	pcmalloc stats --tree "$master" --prometheus --all | grep -o '[a-z_]*="' | tr -d '="' | sort -u >taken
	expect_match "$(xargs <taken)" 'arena .*mode name pid size'
	for name in $(xargs <taken); do
		refused 'already have' --prometheus --label "$name=b"
	done
	for value in '\0377' 'a\0303' '\0355\0240\0200' '\0364\0220\0200\0200'; do
		refused 'not UTF-8' --prometheus --label "$(printf 'a=%b' "$value")"
	done
}

run_tests node_exporter_keeps_every_sample one_bare_pid_gets_nothing_new \
	labels_as_people_type_them bad_labels_are_refused
