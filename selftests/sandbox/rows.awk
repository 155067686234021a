# SPDX-License-Identifier: GPL-2.0
# Turns the table of system calls in docs/sandboxes.md into C; see rows.h.
BEGIN {
	FS = " *[|] *"
	print "#include \"rows.h\"\nconst struct listed_call listed[] = {"
}
/^## / { listing = $0 == "## System calls" }
listing && /^[|]/ {
	for (i = split($3, part, "`") - 1; i > 0; i -= 2)
		printf "{ \"%s\", SYS_%s },\n", $2, part[i]
}
END { print "};\nconst size_t listed_count = sizeof(listed) / sizeof(listed[0]);" }
