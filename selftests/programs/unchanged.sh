#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Real programs give the same output with the library preloaded, in each mode, as without it.
. "$(dirname "$0")/../lib/harness.sh"

compile() {
	for file in "$SOURCE"/userlib/arena/*.c; do
		gcc -O2 -D_GNU_SOURCE -I"$SOURCE/include" -I"$SOURCE/userlib" -S -o - "$file"
	done
}

pack_history() {
	export GIT_CONFIG_GLOBAL=/dev/null GIT_AUTHOR_DATE='1700000000 +0000' \
		GIT_COMMITTER_DATE='1700000000 +0000'
	git init -q -b main
	git config user.name test
	git config user.email test@example.invalid
	for revision in 1 2 3 4 5 6 7 8; do
		seq 1 "$revision" 100000 >numbers
		seq "$revision" 50000 >"more$revision"
		git add .
		git commit -qm "Revision $revision"
	done
	git -c pack.threads=4 gc -q --aggressive
	git fsck --strict
	git log --stat
}

python_threads() {
	PYTHONMALLOC=malloc python3 - <<-'END'
		import hashlib, json, zlib
		from concurrent.futures import ThreadPoolExecutor
		def work(n): return hashlib.sha256(zlib.decompress(zlib.compress(json.dumps({str(i): [n] * (i % 40) for i in range(8000)}).encode()))).hexdigest()
		print(*ThreadPoolExecutor(8).map(work, range(24)))
	END
}

# unchanged WORKLOAD COMMAND
unchanged() {
	need "$2"
	need_source
	mkdir plain
	(cd plain && "$1") >expected
	[ -s expected ] || fail "$1 printed nothing"
	for mode in auto cpu off; do
		mkdir "$mode"
		(
			cd "$mode"
			export LD_PRELOAD="$PRODUCT/libpcmalloc.so" PCMALLOC_CONF="rseq:$mode"
			grep -q libpcmalloc /proc/self/maps || fail "the library does not preload"
			"$1"
		) >got
		cmp expected got
	done
}

run_test unchanged compile gcc
run_test unchanged pack_history git
run_test unchanged python_threads python3
run_tests
