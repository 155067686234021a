# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# Completion for bash. "pcmalloc complete" makes the offers, so they fit the installed release.

_pcmalloc() {
	local line=${COMP_LINE:0:COMP_POINT} words offers start

	# COMP_WORDS is also split at : and =, which settings and flags contain.
	read -ra words <<<"$line"
	[[ $line != *[[:blank:]] ]] || words+=('')
	mapfile -t offers < <("${1/#\~/$HOME}" complete "${words[@]:1}" 2>/dev/null)

	# Only $2, the end of the last word, is replaced.
	COMPREPLY=("${offers[@]:1}")
	COMPREPLY=("${COMPREPLY[@]#"${words[-1]%"$2"}"}")
	case ${offers[0]} in
	files)
		compopt -o default -o filenames
		mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "$2")
		;;
	command\ *)
		start=$((${offers[0]#* } + 1))
		compopt -o default
		((start + 1 < ${#words[@]})) || mapfile -t COMPREPLY < <(compgen -c -- "$2")
		;;
	*) [[ ${offers[1]:-} != *: ]] || compopt -o nospace ;;
	esac
}

complete -F _pcmalloc pcmalloc
