# SPDX-License-Identifier: MIT
# awk -f options.awk docs/options.md PAGE: PAGE, with the table of options in place of @OPTIONS@.
BEGIN { FS = " *[|] *" }

NR == FNR {
	in_table = $2 == "Option" || (in_table && /^[|]/)
	if (in_table && /^[|] `/) {
		gsub(/`/, "")
		options = options sprintf(".TP\n.B %s\n%s.\n.br\nValues: %s.\nDefault: %s.%s\n",
			$2, $6, $4, $3, $5 == "yes" ? "\nLive." : "")
	}
	next
}

$0 == "@OPTIONS@" { printf "%s", options; next }
{ print }
