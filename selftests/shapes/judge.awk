# SPDX-License-Identifier: GPL-2.0
# Judges one seed. The files are outputs of shape, named candidate, again (a second run of it, of which
# the lesser figures count), glibc, jemalloc and release; the second and the last are optional.
# Prints "ratio FIGURE VALUE" over glibc's for each phase, and "behind: ..." for the first excess.

# A figure may be this many times the other's, plus this much.
function bound(name, factor, allowance) {
	names[++nr_names] = name
	times[name] = factor
	plus[name] = allowance
}

BEGIN {
	bound("peak_mib", 1.15, 12)
	bound("trimmed_mib", 1.15, 12)
	bound("addresses_mib", 1.5, 64)
	bound("mappings", 1.0, 50)
	bound("cpu_ms", 2.0, 30)
	# Figures below this are mostly rounding.
	LEAST_IN_A_RATIO = 4
}

function max(a, b) {
	return a > b ? a : b
}

{
	who = FILENAME
	sub(/.*\//, "", who)
	phases = FNR
	for (i = 1; i <= NF; i++)
		if (split($i, pair, "=") == 2)
			figure[who, FNR, pair[1]] = pair[2] + 0
}

function judge(phase, name, ours, glibc, other,    theirs) {
	if (behind || !((other, phase, name) in figure))
		return
	theirs = figure[other, phase, name]
	if (ours > times[name] * max(glibc, theirs) + plus[name])
		behind = sprintf("phase %d: %s %d; glibc %d, %s %d", phase, name, ours, glibc, other, theirs)
}

END {
	for (phase = 1; phase <= phases; phase++) {
		for (n = 1; n <= nr_names; n++) {
			name = names[n]
			ours = figure["candidate", phase, name]
			glibc = figure["glibc", phase, name]
			if (("again", phase, name) in figure && figure["again", phase, name] < ours)
				ours = figure["again", phase, name]
			if (name == "peak_mib" || name == "cpu_ms")
				print "ratio", name, max(ours, LEAST_IN_A_RATIO) / max(glibc, LEAST_IN_A_RATIO)
			judge(phase, name, ours, glibc, "jemalloc")
			judge(phase, name, ours, glibc, "release")
		}
	}
	if (behind)
		print "behind:", behind
}
