// SPDX-License-Identifier: GPL-2.0
/* With every allocation sampled, malloc unwinds from the places where that is most dangerous. */
#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <stdexcept>
#include <string>

#include "load.h"

#define EVERYTHING "profile:on,profile_rate:1"

extern "C" void __register_frame(void *frames);

static void load_and_unload()
{
	void *library = dlopen("libresolv.so.2", RTLD_NOW);

	if (!library)
		skip("%s", dlerror());
	dlclose(library);
	check(!dlopen("libabsent.so", RTLD_NOW), "loaded a library that does not exist");
	free(xmalloc(1));
	check(strstr(dlerror() ?: "", "libabsent.so"), "sampling disturbed dlerror()");
}

static int allocate_under_loader_lock(dl_phdr_info *, size_t, void *)
{
	free(xmalloc(100));
	return 0;
}

static void throw_and_catch()
{
	void *frames[16];

	try {
		throw std::runtime_error(std::string(100, 'x'));
	} catch (const std::exception &error) {
		check_eq(strlen(error.what()), 100);
	}
	check(backtrace(frames, ARRAY_SIZE(frames)) > 2, "backtrace() failed");
}

static void *do_all(void *)
{
	while (running()) {
		load_and_unload();
		dl_iterate_phdr(allocate_under_loader_lock, nullptr);
		throw_and_catch();
		churn(100);
	}
	return nullptr;
}

TEST(loader_unwinder_and_fork_at_once, .conf = EVERYTHING)
{
	pthread_t threads[3];

	load_and_unload();
	for (pthread_t &thread : threads)
		thread = spawn(do_all, nullptr);
	for (double end = now() + 1; now() < end;) {
		pid_t child = fork();

		if (!child) {
			churn(200);
			_exit(0);
		}
		reap(child);
	}
	stop_threads(threads, ARRAY_SIZE(threads));
}

/*
 * As a JIT compiler does. At the next throw, libgcc sorts the registered frames, calling malloc
 * with its mutex held.
 */
TEST(frames_registered_at_run_time, .conf = EVERYTHING, .timeout = 20)
{
	static struct {
		u32 cie_length = 12, cie_id = 0;
		u8 cie[8] = { 1, 0, 1, 0x78, 16 };
		u32 fde_length = 20, to_cie = 20;
		u64 start = 0x1000, size = 0x10;
		u32 end = 0;
	} frames;

	__register_frame(&frames);
	throw_and_catch();
}

static void *allocate_on_small_stack(void *)
{
	errno = EDOM;
	free(xmalloc(MiB));
	check_eq(errno, EDOM);
	return nullptr;
}

TEST(a_dump_fits_the_smallest_stack_and_keeps_errno, .conf = "profile_peak:on")
{
	char directory[] = "/tmp/pcmalloc-dump.XXXXXX", name[64];

	check(mkdtemp(directory) && !chdir(directory), "%s: %m", directory);
	pthread_join(spawn_on(PTHREAD_STACK_MIN, allocate_on_small_stack, nullptr), nullptr);
	snprintf(name, sizeof(name), "pcmalloc.%d.peak.heap", getpid());
	check(!unlink(name) && !rmdir(directory), "%s: %m", name);
}
