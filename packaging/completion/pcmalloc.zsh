#compdef pcmalloc
# SPDX-License-Identifier: MIT
#
# Completion for zsh. "pcmalloc complete" makes the offers, so they fit the installed release.

local -a offers=("${(@f)$(${~words[1]} complete "${(@)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)}")
local kind=$offers[1] before=$compstate[nmatches]
shift offers

if [[ $kind == command\ * ]]; then
	local skipped=$((${kind#* } + 1))
	shift $skipped words
	((CURRENT -= skipped))
	_normal
	return
fi
# A setting's name is followed by its value, not by a space.
compadd -S '' -- ${(M)offers:#*:}
compadd -- ${offers:#*:}
if [[ $kind == files ]]; then
	compset -P '--[a-z]#='
	_files
fi
((compstate[nmatches] > before))
