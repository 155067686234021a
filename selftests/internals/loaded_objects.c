// SPDX-License-Identifier: GPL-2.0
/* The list of loaded objects, against the loader and readelf. */
#include <dlfcn.h>

#include "harness.h"
#include "profile/objects.h"

struct search {
	u64 address, base;
	char path[PATH_MAX], build_id[BUILD_ID_HEX_SIZE];
};

static void match(const struct loaded_object *object, void *context)
{
	struct search *search = context;

	if (search->address < object->start || search->address >= object->end)
		return;
	search->base = object->base;
	snprintf(search->path, sizeof(search->path), "%s", object->path);
	snprintf(search->build_id, sizeof(search->build_id), "%s", object->build_id);
}

static void check_object_of(void *function)
{
	struct search search = { .address = (uintptr_t)function };
	char command[2 * PATH_MAX];
	Dl_info info;

	objects_visit(&(struct objects_buffer){ 0 }, match, &search);
	check(dladdr(function, &info), "the loader does not know %p", function);
	check_eq(search.base, info.dli_fbase);
	check(search.build_id[0], "%s has no build id", search.path);
	if (system("command -v readelf >/dev/null"))
		skip("readelf is not installed");
	snprintf(command, sizeof(command), "readelf -n '%s' | grep -q 'Build ID: %s$'", search.path,
		 search.build_id);
	check(!system(command), "failed: %s", command);
}

TEST(the_program_and_libc_have_their_bases_and_build_ids)
{
	check_object_of(match);
	check_object_of(dlsym(RTLD_NEXT, "fputs"));
}

static void *load_and_unload(void *stop)
{
	while (!READ_ONCE(*(bool *)stop)) {
		void *library = dlopen("libm.so.6", RTLD_NOW);

		check(library, "%s", dlerror());
		dlclose(library);
	}
	return NULL;
}

TEST(libraries_may_be_unloaded_meanwhile)
{
	bool stop = false;
	pthread_t thread;

	pthread_create(&thread, NULL, load_and_unload, &stop);
	for (int i = 0; i < 1000; i++) {
		struct search search = { .address = (uintptr_t)match };

		objects_visit(&(struct objects_buffer){ 0 }, match, &search);
		check(search.build_id[0], "the program was not found");
	}
	WRITE_ONCE(stop, true);
	pthread_join(thread, NULL);
}
