#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# A test that fails, crashes, hangs or says nothing must never count as passed.
. "$(dirname "$0")/../lib/harness.sh"

# reports TEST STATUS PATTERN
reports() {
	output=$("$HERE/samples" "$1") && status=0 || status=$?
	expect_equal "$status" "$2"
	expect_match "$output" "$3"
}

c_harness() {
	reports passes 0 '^ok 1 passes$'
	reports skips 4 '^ok 1 skips # SKIP for a reason$'
	for sample in fails crashes hangs; do
		reports "$sample" 1 "^not ok 1 $sample\$"
	done
}

# runner_counts SCRIPT STATUS TOTALS
runner_counts() {
	printf '#!/bin/sh\n%s\n' "$1" >subject/program
	chmod +x subject/program
	output=$(./run_kselftest.sh) && status=0 || status=$?
	expect_equal "$status" "$2"
	expect_match "$output" "^# $3\$"
}

runner() {
	mkdir subject product
	cp "$HERE/../run_kselftest.sh" .
	cp "$HERE/settings" subject
	echo subject:program >kselftest-list.txt
	runner_counts 'echo ok 1 a; echo "ok 2 b # SKIP c"' 0 '1 passed, 0 failed, 1 skipped'
	runner_counts 'echo not ok 1 a' 1 '0 passed, 1 failed, 0 skipped'
	runner_counts 'echo ok 1 a; exit 3' 1 '1 passed, 1 failed, 0 skipped'
	runner_counts 'true' 1 '0 passed, 1 failed, 0 skipped'
	runner_counts ". '$HERE/../lib/harness.sh'; a() { false; true; }; run_tests a" 1 \
		'0 passed, 1 failed, 0 skipped'
	runner_counts ". '$HERE/../lib/harness.sh'; a() { sh -c 'exit 4'; }; run_tests a" 1 \
		'0 passed, 1 failed, 0 skipped'
}

run_tests c_harness runner
