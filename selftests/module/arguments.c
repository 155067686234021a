// SPDX-License-Identifier: GPL-2.0
/* Every bad argument gets its documented errno. */
#include "device.h"

static const u32 commands[] = { PCMALLOC_IOC_INFO, PCMALLOC_IOC_ATTACH, PCMALLOC_IOC_SCAN };

static u32 with_size(u32 command, u32 size)
{
	return (command & ~IOCSIZE_MASK) | size << IOCSIZE_SHIFT;
}

TEST(info)
{
	struct pcmalloc_abi_info info = { 0 };

	check_eq(call(open_device(), PCMALLOC_IOC_INFO, &info), 0);
	check_eq(info.version, PCMALLOC_ABI_VERSION);
	check_eq(info.max_slots, proc_number("/sys/module/pcmalloc/parameters/max_slots", ""));
	check_eq(info.max_ranges, PCMALLOC_MAX_RANGES);
}

TEST(unknown_commands)
{
	int device = open_device();
	u64 zero[8] = { 0 };

	check_eq(call(device, _IOWR(PCMALLOC_IOC_TYPE, 3, u64), zero), ENOTTY);
	check_eq(call(device, _IOWR(PCMALLOC_IOC_TYPE + 1, 1, u64), zero), ENOTTY);
	check_eq(call(device, _IOW(PCMALLOC_IOC_TYPE, 1, u64), zero), ENOTTY);
}

TEST(flags_sizes_and_pointers)
{
	int device = open_device();

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		u32 command = commands[i], size = _IOC_SIZE(command), argument[16] = { 0 };

		for (int bit = 0; bit < 32; bit++)
			check_eq(call(device, command, (u32[4]){ 1U << bit }), EINVAL);
		check_eq(call(device, command, NULL), EFAULT);
		check_eq(call(device, with_size(command, size - 1), argument), EINVAL);
		check_eq(call(device, with_size(command, sizeof(argument)), argument), 0);
		argument[15] = 1;
		check_eq(call(device, with_size(command, sizeof(argument)), argument), E2BIG);
	}
}

static int scan_error(int device, u64 start, u64 length)
{
	return scan_ranges(device, &(struct pcmalloc_range){ .start = start, .length = length }, 1);
}

TEST(bad_ranges)
{
	int device = open_device();
	u64 start = (uintptr_t)map_anonymous(3 * PAGE);
	void *shared = mmap(NULL, PAGE, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	check_eq(scan_error(device, (uintptr_t)shared, PAGE), EOPNOTSUPP);
	check_eq(scan_error(device, (uintptr_t)map_records(device), PAGE), EOPNOTSUPP);
	check_eq(scan_error(device, start, 0), 0);
	check_eq(scan_error(device, start + 1, PAGE), EINVAL);
	check_eq(scan_error(device, start, PAGE - 1), EINVAL);
	check_eq(scan_error(device, start, -PAGE), EINVAL);
	check_eq(scan_error(device, -2 * PAGE, PAGE), ENOMEM);
	check_eq(scan_ranges(device, &(struct pcmalloc_range){ .reserved = 1 }, 1), EINVAL);
	munmap((char *)start + PAGE, PAGE);
	check_eq(scan_error(device, start, 3 * PAGE), ENOMEM);
}

TEST(bad_lists)
{
	static struct pcmalloc_range ranges[PCMALLOC_MAX_RANGES + 1];
	int device = open_device();
	char *memory = map_anonymous(PAGE);

	check_eq(scan_ranges(device, NULL, 0), 0);
	check_eq(scan_ranges(device, NULL, 1), EFAULT);
	check_eq(scan_ranges(device, ranges, PCMALLOC_MAX_RANGES), 0);
	check_eq(scan_ranges(device, ranges, PCMALLOC_MAX_RANGES + 1), E2BIG);

	ranges[0] = ranges[2] = range_of(memory, PAGE);
	ranges[1] = range_of(NULL, PAGE);
	check_eq(scan_ranges(device, ranges, 3), ENOMEM);
	check_eq(ranges[0].absent, 1);
	check_eq(ranges[2].absent, 0);

	mprotect(memory, PAGE, PROT_READ);
	check_eq(scan_ranges(device, (void *)memory, 1), EFAULT);
}

static int map_error(int device, size_t size, int protection, int flags, off_t offset)
{
	return mmap(NULL, size, protection, flags, device, offset) == MAP_FAILED ? errno : 0;
}

TEST(bad_mappings)
{
	int device = open_device();
	size_t size = records_size(device);
	void *records = (void *)map_records(device);

	check_eq(map_error(device, PAGE, PROT_WRITE, MAP_SHARED, 0), EACCES);
	check_eq(map_error(device, PAGE, PROT_WRITE, MAP_PRIVATE, 0), EACCES);
	check_eq(map_error(device, size + PAGE, PROT_READ, MAP_SHARED, 0), EINVAL);
	check_eq(map_error(device, PAGE, PROT_READ, MAP_SHARED, size), EINVAL);
	check_eq(map_error(device, PAGE, PROT_READ, MAP_SHARED, size - PAGE), 0);
	check(mprotect(records, PAGE, PROT_WRITE) && errno == EACCES, "mprotect: %m");
	check(mremap(records, size, 2 * size, MREMAP_MAYMOVE) == MAP_FAILED, "the mapping grew");
}

/* A value for one field: often valid, often at an edge, sometimes anything. */
static u64 random_field(u64 *seed, u64 valid)
{
	static const u64 edges[] = { 0, 1, 4096, 1025, 1ULL << 47, 1ULL << 63, -4096ULL, -1ULL };
	u64 choice = next_random(seed) % 16;

	if (choice == 0)
		return next_random(seed);
	return choice == 1 ? edges[next_random(seed) % ARRAY_SIZE(edges)] : valid;
}

static u32 random_command(u64 *seed)
{
	u32 command = commands[next_random(seed) % ARRAY_SIZE(commands)];

	if (next_random(seed) % 4 == 0)
		command ^= 1U << next_random(seed) % 32;
	return command;
}

TEST(random_calls, .timeout = 120)
{
	static const int documented[] = { 0, EINVAL, ENOTTY, E2BIG, EFAULT, ENOMEM, EOPNOTSUPP };
	const size_t pages = 256;
	int device = open_device();
	char *memory = map_anonymous(pages * PAGE);
	struct pcmalloc_scan *argument = (void *)map_anonymous(1 << _IOC_SIZEBITS);
	struct pcmalloc_range *ranges = (void *)map_anonymous(PCMALLOC_MAX_RANGES * 64UL);
	long seen[256] = { 0 }, explained = 0;
	u64 seed = new_seed();

	memset(memory, 1, pages / 2 * PAGE);
	madvise(memory, pages / 4 * PAGE, MADV_FREE);
	munmap(memory + 200 * PAGE, PAGE);
	check(mmap(memory + 100 * PAGE, PAGE, PROT_READ, MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1,
		   0) != MAP_FAILED,
	      "mmap: %m");
	for (int round = 0; round < 100000; round++) {
		u32 command = random_command(&seed);
		int error;

		for (int i = 0; i < 3; i++) {
			ranges[i].start = random_field(
				&seed,
				(uintptr_t)memory + next_random(&seed) % (pages - 16) * PAGE);
			ranges[i].length = random_field(&seed, next_random(&seed) % 16 * PAGE);
			ranges[i].reserved = random_field(&seed, 0);
		}
		argument->flags = random_field(&seed, 0);
		argument->count = random_field(&seed, next_random(&seed) % 4);
		argument->ranges = random_field(&seed, (uintptr_t)ranges);
		argument[1].count = random_field(&seed, 0);
		error = call(device, command, (void *)random_field(&seed, (uintptr_t)argument));
		seen[error]++;
		if (!error && command == PCMALLOC_IOC_SCAN)
			for (u32 i = 0; i < argument->count; i++)
				check_adds_up(&ranges[i]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(documented); i++) {
		check(seen[documented[i]], "no call gave errno %d", documented[i]);
		explained += seen[documented[i]];
	}
	check_eq(explained, 100000);
}
