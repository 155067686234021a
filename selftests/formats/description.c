// SPDX-License-Identifier: GPL-2.0
/* The form of the library's description, in numbers. Installed commands and stored cores rely on it. */
#include "harness.h"
#include "stats/anchor.h"

#define check_field(type, field, offset, size)                                           \
	check(offsetof(type, field) == (offset) && sizeof(((type *)0)->field) == (size), \
	      #field " has moved")

TEST(the_header_is_as_in_every_release)
{
	check(ANCHOR_MAGIC == 0x636f6c6c616d6370 && ANCHOR_ALIGN == 64, "no command would find it");
	check_field(struct anchor, header.magic, 0, 8);
	check_field(struct anchor, header.self, 8, 8);
	check_field(struct anchor, header.version, 16, 8);
	check_field(struct anchor, header.entries, 24, 8);
	check_field(struct anchor, header.release, 32, 16);
}

TEST(entries_are_as_in_version_4)
{
	check(ANCHOR_VERSION == 4, "earlier commands would refuse this library");
	check_field(struct anchor, layout[0], 48, 48);
	check_field(struct layout_entry, name, 0, 32);
	check_field(struct layout_entry, value, 32, 8);
	check_field(struct layout_entry, size, 40, 4);
	check_field(struct layout_entry, count, 44, 4);
}
