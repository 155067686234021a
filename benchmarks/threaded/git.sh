# SPDX-License-Identifier: MIT
# 64 threads search for deltas among the revisions of many files.
install_packages git

git init -q --bare in.git
awk 'BEGIN {
	srand(1)
	for (commit = 1; commit <= 40; commit++) {
		printf "commit refs/heads/main\ncommitter A <a@example.org> %d +0000\ndata 0\n", commit
		for (file = 0; file < 100; file++) {
			lines = int(30 * 1.055 ^ file)
			printf "M 100644 inline f%d\ndata <<END\n", file
			for (line = 0; line < lines; line++)
				printf "line %d of file %d has the value %d\n", line, file, line % 37 == commit % 37 ? commit : line * 7919 % 10007
			print "END"
		}
	}
}' | git -C in.git -c core.compression=0 fast-import --quiet --depth=0
command=(sh -c 'exec git -C in.git -c core.compression=0 pack-objects -q --all --no-reuse-delta --threads=64 --stdout </dev/null >/dev/null')
