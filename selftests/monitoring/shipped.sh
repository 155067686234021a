#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# The alert rules, the dashboard and the systemd units of packaging/monitoring.
. "$(dirname "$0")/../lib/harness.sh"
PATH=$PRODUCT:$PATH
SHIPPED=${SOURCE:-}/packaging/monitoring
unset PCMALLOC_CONF

each_alert_fires_when_it_should() {
	need promtool
	need_source
	cp "$SHIPPED/alerts.yml" "$HERE/alerts_test.yml" .
	promtool check rules alerts.yml
	promtool test rules alerts_test.yml
	expect_equal "$(sed -n 's/^ *alertname: //p' alerts_test.yml)" "$(sed -n 's/.*- alert: //p' alerts.yml)"
}

the_dashboards_queries_parse() {
	need promtool jq
	need_source
	jq '{groups: [{name: "all", rules: [.panels[].targets[].expr |
		{record: "query", expr: gsub("\\$[a-z]+"; ".*")}] | to_entries |
		map(.value + {record: "query\(.key)"})}]}' "$SHIPPED/dashboard.json" >rules.yml
	expect_match "$(promtool check rules rules.yml)" 'SUCCESS: [1-9][0-9] rules'
}

# run_unit SELECTION: the service's command line, as systemd expands it for the instance "shop".
run_unit() {
	sed -n 's/%i/shop/g; s/\$\$/$/g; s/^ExecStart=//p' "$SHIPPED/pcmalloc-metrics@.service" >line
	status=0
	TEXTFILE_DIR="$PWD/text files" SELECT=$1 sh line || status=$?
}

the_unit_writes_every_metric_that_is_used() {
	need promtool
	need_source
	mkdir 'text files'
	file='text files/pcmalloc-shop.prom'
	mkfifo in out
	pcmalloc run -o guard:on -- sh -c 'echo; read -r _' <in >out &
	pid=$!
	exec 3>in
	read -r _ <out
	run_unit "--tree $pid"
	expect_equal "$status $(ls 'text files')" '0 pcmalloc-shop.prom'
	promtool check metrics <"$file"
	grep -oh 'pcmalloc_[a-z_]*' "$SHIPPED/alerts.yml" "$SHIPPED/dashboard.json" >used || fail "no metric is used"
	sort -u -o used used
	while read -r metric; do
		expect_match "$(cat "$file")" "^$metric\\{pid=\"$pid\",.*service=\"shop\""
	done <used

	exec 3>&-
	wait "$pid" || true
	for selection in "--tree $pid" '--cgroup /system.slice/pcmalloc-absent.service'; do
		echo old >"$file"
		run_unit "$selection"
		expect_equal "$(cat "$file")" ''
		expect_match "$(cat "$SHIPPED/pcmalloc-metrics@.service")" "^SuccessExitStatus=.*$status"
	done
}

systemd_accepts_the_units() {
	need systemd-analyze
	need_source
	cp "$SHIPPED"/pcmalloc-metrics@.* .
	SYSTEMD_UNIT_PATH=$PWD: systemd-analyze verify --man=no pcmalloc-metrics@shop.service \
		pcmalloc-metrics@shop.timer >said 2>&1 || fail "$(cat said)"
	! grep pcmalloc said || fail "systemd ignores a line"
}

run_tests each_alert_fires_when_it_should the_dashboards_queries_parse \
	the_unit_writes_every_metric_that_is_used systemd_accepts_the_units
