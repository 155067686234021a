/* SPDX-License-Identifier: GPL-2.0 */
/* The module's interface, used directly. */
#ifndef SELFTESTS_DEVICE_H
#define SELFTESTS_DEVICE_H

#include <linux/pcmalloc.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "load.h"
#include "process.h"

#define PAGE ((size_t)getpagesize())

static inline int open_device(void)
{
	int device = open(PCMALLOC_DEVICE, O_RDWR);

	if (device < 0 && errno == ENOENT && !getenv("PCMALLOC_MODULE"))
		skip("pcmalloc.ko is not loaded; scripts/vm --module runs this in a guest");
	if (device < 0 && errno == EACCES)
		skip("no permission to open " PCMALLOC_DEVICE);
	check(device >= 0, PCMALLOC_DEVICE ": %m");
	return device;
}

/* For tests that unload the module or change the system. Returns the module's file. */
static inline const char *need_guest(void)
{
	const char *file = getenv("PCMALLOC_MODULE");

	if (!file)
		skip("runs only in a guest of scripts/vm --module");
	return file;
}

/* Returns 0 or the errno. */
static inline int call(int device, unsigned long command, void *argument)
{
	return ioctl(device, command, argument) ? errno : 0;
}

static inline u32 attach(int device)
{
	struct pcmalloc_attach argument = { 0 };

	check_eq(call(device, PCMALLOC_IOC_ATTACH, &argument), 0);
	return argument.slot;
}

static inline size_t records_size(int device)
{
	struct pcmalloc_abi_info info = { 0 };

	check_eq(call(device, PCMALLOC_IOC_INFO, &info), 0);
	return round_up(info.max_slots * sizeof(struct pcmalloc_record), PAGE);
}

static inline volatile struct pcmalloc_record *map_records(int device)
{
	void *records = mmap(NULL, records_size(device), PROT_READ, MAP_SHARED, device, 0);

	check(records != MAP_FAILED, "mmap: %m");
	return records;
}

static inline char *map_anonymous(size_t size)
{
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	check(memory != MAP_FAILED, "mmap: %m");
	return memory;
}

static inline struct pcmalloc_range range_of(const void *start, size_t length)
{
	return (struct pcmalloc_range){ .start = (uintptr_t)start, .length = length };
}

static inline int scan_ranges(int device, struct pcmalloc_range *ranges, u32 count)
{
	struct pcmalloc_scan argument = { .count = count, .ranges = (uintptr_t)ranges };

	return call(device, PCMALLOC_IOC_SCAN, &argument);
}

static inline void check_adds_up(const struct pcmalloc_range *range)
{
	check_eq(range->lazy + range->redirtied + range->resident + range->swapped + range->absent,
		 range->length / PAGE);
}

static inline struct pcmalloc_range scan(int device, const void *start, size_t length)
{
	struct pcmalloc_range range = range_of(start, length);

	check_eq(scan_ranges(device, &range, 1), 0);
	check_adds_up(&range);
	return range;
}

/* Every file, mapping and attached thread holds the module, through its context. */
static inline void await_unused(void)
{
	await(!proc_number("/sys/module/pcmalloc/refcnt", ""));
}

/* Moves this process to a new cgroup, and returns the path of @file in it. */
static inline const char *join_new_cgroup(const char *file)
{
	static char path[128];
	int length = sprintf(path, "/sys/fs/cgroup/test-%d/", getpid());

	need_guest();
	check(!mkdir(path, 0755), "%s: %m", path);
	snprintf(path + length, sizeof(path) - length, "cgroup.procs");
	check_eq(write_file(path, "0"), 0);
	snprintf(path + length, sizeof(path) - length, "%s", file);
	return path;
}

#endif
