#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Installed tests give the same verdicts under the kernel's own run_kselftest.sh as under ours.
. "$(dirname "$0")/../lib/harness.sh"

# install_tests SUBJECT...: into tests/, with the kernel's runner beside ours.
install_tests() {
	need_source
	kernel=$("$SOURCE/scripts/fetch" kernel_scripts)/tools/testing/selftests
	MAKEFLAGS='' make -s -C "$SOURCE/selftests" install O="${PRODUCT#"$SOURCE"/}" TARGETS="$*" \
		INSTALL_PATH="$PWD/tests"
	cp -r "$kernel/kselftest" tests/
	cp "$kernel/run_kselftest.sh" tests/theirs.sh
}

# That runner also writes to the kernel's log if it may, which a test should leave alone.
run_theirs() {
	if [ -w /dev/kmsg ]; then
		unshare --mount true || skip "needs a mount namespace, to hide /dev/kmsg"
		unshare --mount sh -c 'mount --bind /dev/null /dev/kmsg && exec "$@"' sh \
			tests/theirs.sh "$@"
	else
		tests/theirs.sh "$@"
	fi
}

# Those of programs and of the tests in them, without numbers or the way that a program failed.
verdicts_in() {
	sed -En '/^(# )?(not )?ok /{ s/ok [0-9]+/ok/; s/ # (exit=|TIMEOUT).*//; p; }' "$1" | sort
}

# run_both RUNNER_ARGUMENT...
run_both() {
	unset SOURCE
	tests/run_kselftest.sh "$@" >ours.tap || true
	# It reopens /dev/stdout, so in a file some lines would overwrite others.
	run_theirs "$@" </dev/null | cat >theirs.tap
	verdicts_in ours.tap >ours
	verdicts_in theirs.tap >theirs
	diff ours theirs
}

real_tests() {
	install_tests contract options
	run_both -t contract:errno -t contract:operator_new -t options:sources.sh
	expect_equal "$(grep -c '^ok selftests: [^#]*$' theirs)" 3
	expect_equal "$(grep -c '^# timeout set to 600$' theirs.tap)" 3
}

# add_program NAME SCRIPT
add_program() {
	printf '#!/bin/sh\n%s\n' "$2" >"tests/harness/$1"
	chmod +x "tests/harness/$1"
	echo "harness:$1" >>tests/kselftest-list.txt
}

every_way_of_ending() {
	install_tests harness
	: >tests/kselftest-list.txt
	for sample in passes skips fails crashes hangs; do
		add_program "c_$sample" "exec ./samples $sample"
	done
	add_program c_partly_skips 'exec ./samples skips passes'
	add_program c_partly_fails 'exec ./samples fails passes skips'
	add_program sh_passes '. ../lib/harness.sh; run_tests true'
	add_program sh_skips '. ../lib/harness.sh; run_tests skip'
	add_program sh_fails '. ../lib/harness.sh; run_tests false true'
	run_both
	expect_equal "$(sed -n 's/^not ok selftests: harness: //p' theirs | xargs)" \
		'c_crashes c_fails c_hangs c_partly_fails sh_fails'
	expect_equal "$(sed -n 's/^ok selftests: harness: //p' theirs | xargs)" \
		'c_partly_skips c_passes c_skips # SKIP sh_passes sh_skips # SKIP'
}

out_of_time() {
	install_tests harness
	echo timeout=1 >tests/harness/settings
	add_program sleeps 'echo ok 1 so far; exec sleep 100'
	run_both -t harness:sleeps
	expect_match "$(cat theirs)" '^not ok selftests: harness: sleeps$'
}

export LC_ALL=C
run_tests real_tests every_way_of_ending out_of_time
