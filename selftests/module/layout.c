// SPDX-License-Identifier: GPL-2.0
/* The released ABI, in numbers. Additions get new lines; no line ever changes. */
#include <linux/pcmalloc.h>

#include "harness.h"

#define check_field(type, field, offset, size)                      \
	(check_eq(offsetof(struct pcmalloc_##type, field), offset), \
	 check_eq(sizeof(((struct pcmalloc_##type *)0)->field), size))

TEST(numbers)
{
	check_eq(PCMALLOC_IOC_INFO, 0xc010be00);
	check_eq(PCMALLOC_IOC_ATTACH, 0xc008be01);
	check_eq(PCMALLOC_IOC_SCAN, 0xc010be02);
	check_eq(PCMALLOC_ABI_VERSION, 1);
	check_eq(PCMALLOC_MAX_SLOTS, 65536);
	check_eq(PCMALLOC_MAX_RANGES, 1024);
}

TEST(arguments)
{
	check_field(abi_info, flags, 0, 4);
	check_field(abi_info, version, 4, 4);
	check_field(abi_info, max_slots, 8, 4);
	check_field(abi_info, max_ranges, 12, 4);
	check_field(attach, flags, 0, 4);
	check_field(attach, slot, 4, 4);
	check_field(scan, flags, 0, 4);
	check_field(scan, count, 4, 4);
	check_field(scan, ranges, 8, 8);
}

TEST(record)
{
	check_eq(sizeof(struct pcmalloc_record), 64);
	check_field(record, generation, 0, 8);
	check_field(record, alive, 8, 4);
	check_field(record, tid, 12, 4);
	check_field(record, last_cpu, 16, 4);
	check_field(record, switches, 24, 8);
	check_field(record, migrations, 32, 8);
}

TEST(range)
{
	check_eq(sizeof(struct pcmalloc_range), 64);
	check_field(range, start, 0, 8);
	check_field(range, length, 8, 8);
	check_field(range, lazy, 16, 8);
	check_field(range, redirtied, 24, 8);
	check_field(range, resident, 32, 8);
	check_field(range, swapped, 40, 8);
	check_field(range, absent, 48, 8);
	check_field(range, reserved, 56, 8);
}
