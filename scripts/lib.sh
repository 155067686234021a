# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Shared by the scripts: the top of the tree, installing packages, and counting results.

TOP=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")

say() {
	printf '%s: %s\n' "${0##*/}" "$*" >&2
}

die() {
	say "$@"
	exit 1
}

# install_packages PACKAGE...: installs those that are missing; without apt, names them all.
install_packages() {
	local package missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq
		-o DPkg::Lock::Timeout=300)

	if ! command -v apt-get >/dev/null; then
		say "needs your system's equivalents of these Debian packages: $*"
		return
	fi
	for package; do
		[[ $(dpkg-query -Wf '${db:Status-Status}\n' "$package" 2>/dev/null) =~ (^|$'\n')installed ]] ||
			missing+=("$package")
	done
	((${#missing[@]})) || return 0
	((EUID == 0)) || apt=(sudo "${apt[@]}")
	say "installing ${missing[*]}"
	"${apt[@]}" update >&2 </dev/null
	"${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null </dev/null ||
		die "could not install them; as root, run: apt-get install ${missing[*]}"
}

# need_packages GROUP...: the same for groups of scripts/packages.
need_packages() {
	local packages

	mapfile -t packages < <(awk -v groups=" $* " \
		'index(groups, " " $1 " ") { for (i = 2; i <= NF; i++) print $i }' \
		"$TOP/scripts/packages" | sort -u)
	install_packages "${packages[@]}"
}

# build [MAKE_ARGUMENT...]: quiet, and on stderr, since stdout may belong to the user's command.
build() {
	make -s -j"$(nproc)" -C "$TOP" "$@" >&2
}

passed=0 failed=0 skipped=0 failures=''

# counted COMMAND...: runs it and adds its results to the totals. Those are its last line, if that
# is "N passed, N failed, N skipped"; else the sum of such lines after "# "; else its exit status.
counted() {
	local log status passes fails skips

	log=$(mktemp)
	"$@" 2>&1 | tee "$log"
	status=${PIPESTATUS[0]}
	read -r passes fails skips < <(awk '
		/^# [0-9]+ passed, [0-9]+ failed, [0-9]+ skipped/ { p += $2; f += $4; s += $6 }
		{ last = $0 }
		END {
			if (last ~ /^[0-9]+ passed, /) { split(last, n); p = n[1]; f = n[3]; s = n[5] }
			print p + 0, f + 0, s + 0
		}' "$log")
	((status == 0 || fails)) || fails=1
	((passes + fails + skips)) || passes=1
	((fails == 0)) || failures+=$(grep -aE '^(# )?not ok |^FAILED ' "$log" || echo "FAILED $*")$'\n'
	passed=$((passed + passes)) failed=$((failed + fails)) skipped=$((skipped + skips))
	rm -f "$log"
}

# Ends the script with the totals.
summarise() {
	printf '\n%s%d passed, %d failed, %d skipped\n' "$failures" "$passed" "$failed" "$skipped"
	exit $((failed > 0))
}
