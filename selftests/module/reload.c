// SPDX-License-Identifier: GPL-2.0
/* Loading and unloading. The kernel's debug checks catch what is left behind. */
#include "device.h"

static int load(const char *parameters)
{
	int file = open(need_guest(), O_RDONLY), error;

	error = syscall(SYS_finit_module, file, parameters, 0) ? errno : 0;
	close(file);
	return error;
}

static int try_unload(void)
{
	need_guest();
	return syscall(SYS_delete_module, "pcmalloc", O_NONBLOCK) ? errno : 0;
}

static void reload(const char *parameters)
{
	await(!try_unload());
	check_eq(load(parameters), 0);
}

static void in_child(void (*action)(void))
{
	pid_t pid = fork();

	if (!pid) {
		action();
		_exit(0);
	}
	reap(pid);
}

static void use(void)
{
	int device = open_device();

	attach(device);
	check_eq(scan(device, map_anonymous(PAGE), PAGE).absent, 1);
	close(device);
	check_eq(try_unload(), EWOULDBLOCK);
	check_eq(map_records(open_device())->tid, gettid());
}

TEST(hundred_cycles, .timeout = 120)
{
	for (int cycle = 0; cycle < 100; cycle++) {
		reload("");
		in_child(use);
	}
}

static void *find_no_slot(void *unused)
{
	check_eq(call(open_device(), PCMALLOC_IOC_ATTACH, (u64[1]){ 0 }), ENOSPC);
	return unused;
}

static void fill_slots(void)
{
	check_eq(records_size(open_device()), PAGE);
	attach(open_device());
	run_threads(1, find_no_slot);
}

TEST(slot_limit)
{
	reload("max_slots=1");
	in_child(fill_slots);
	await(!try_unload());
	check_eq(load("max_slots=0"), EINVAL);
	check_eq(load("max_slots=65537"), EINVAL);
	check_eq(load(""), 0);
}
