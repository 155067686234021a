/* SPDX-License-Identifier: MIT */
/* Marks the code of a static library, so that heap profiles can leave its frames out. */
SECTIONS
{
	.text : {
		HIDDEN(archive_code_start = .);
		*(.text .text.*)
		HIDDEN(archive_code_end = .);
	}
}
