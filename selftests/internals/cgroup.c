// SPDX-License-Identifier: GPL-2.0
/* The cgroup reader, on made-up trees. */
#include <ftw.h>
#include <sys/stat.h>

#include "harness.h"
#include "control/cgroup.h"

#define TOP "sys/fs/cgroup/"

static char root[] = "/tmp/pcmalloc-cgroup.XXXXXX";
static struct cgroup cgroup;

static void put(const char *name, const char *text)
{
	char path[PATH_MAX];
	FILE *file;

	if (strstr(root, "XXXXXX"))
		check(mkdtemp(root), "mkdtemp: %m");
	snprintf(path, sizeof(path), "%s/%s", root, name);
	for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(path, 0700);
	}
	file = fopen(path, "w");
	check(file && fputs(text, file) >= 0 && !fclose(file), "%s: %m", path);
}

static int remove_entry(const char *path, const struct stat *status __maybe_unused,
			int type __maybe_unused, struct FTW *position __maybe_unused)
{
	return remove(path);
}

/* Removes the tree. A @limit of 0 stands for none. */
static void expect(u64 limit, u64 used)
{
	struct cgroup_memory memory = { 0 };
	bool found;

	if (!cgroup.root)
		cgroup_open(&cgroup, root);
	found = cgroup_read(&cgroup, &memory);
	nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
	check_eq(found, limit != 0);
	check_eq(memory.limit, limit);
	check_eq(memory.used, used);
}

TEST(the_lower_of_high_and_max_counts)
{
	put("proc/thread-self/cgroup", "1:name=systemd:/x0::/y\n0::/a b\n");
	put(TOP "a b/memory.high", "700\n");
	put(TOP "a b/memory.max", "1000\n");
	put(TOP "a b/memory.current", "300\n");
	expect(700, 300);
}

TEST(the_ancestor_with_least_room_counts)
{
	put("proc/thread-self/cgroup", "0::/a/b/c\n");
	put(TOP "a/b/c/memory.max", "1000\n");
	put(TOP "a/b/c/memory.current", "100\n");
	put(TOP "a/b/memory.max", "max\n");
	put(TOP "a/memory.max", "5000\n");
	put(TOP "a/memory.current", "4900\n");
	expect(5000, 4900);
}

TEST(page_cache_is_room)
{
	put("proc/thread-self/cgroup", "0::/\n");
	put(TOP "memory.max", "1000\n");
	put(TOP "memory.current", "990\n");
	put(TOP "memory.stat",
	    "anon 90\nfile 900\nshmem 200\ninactive_file 400\nactive_file 300\n");
	expect(1000, 290);
}

TEST(so_is_reclaimable_slab)
{
	put("proc/thread-self/cgroup", "0::/\n");
	put(TOP "memory.max", "1000\n");
	put(TOP "memory.current", "990\n");
	put(TOP "memory.stat", "slab_reclaimable 800\nslab_unreclaimable 100\nslab 900\n");
	expect(1000, 190);
}

TEST(version_1_counts_where_it_has_the_controller)
{
	put("proc/thread-self/cgroup", "5:cpu:/x,memory:/y\n4:blkio,memory:/a/b\n0::/\n");
	put(TOP "memory.max", "50\n");
	put(TOP "memory/a/b/memory.limit_in_bytes", "9223372036854771712\n");
	put(TOP "memory/a/memory.limit_in_bytes", "1000\n");
	put(TOP "memory/a/memory.usage_in_bytes", "900\n");
	put(TOP "memory/a/memory.stat",
	    "inactive_file 1\nactive_file 2\ntotal_inactive_file 100\ntotal_active_file 200\n");
	expect(1000, 600);
}

TEST(a_limit_set_later_is_seen)
{
	put("proc/thread-self/cgroup", "0::/\n");
	put(TOP "memory.max", "max\n");
	cgroup_open(&cgroup, root);
	put(TOP "memory.max", "1000\n");
	expect(1000, 0);
}

TEST(a_move_to_another_cgroup_is_followed)
{
	put("proc/thread-self/cgroup", "0::/a\n");
	put(TOP "a/memory.max", "1000\n");
	put(TOP "b/memory.max", "2000\n");
	cgroup_open(&cgroup, root);
	put("proc/thread-self/cgroup", "0::/b\n");
	expect(2000, 0);
}

TEST(own_pages_are_the_anonymous_ones)
{
	u64 pages;

	put("proc/thread-self/statm", "9000 700 300 5 0 800 0\n");
	cgroup_open(&cgroup, root);
	check(cgroup_read_own_pages(&cgroup, &pages), "statm was not read");
	check_eq(pages, 400);
	expect(0, 0);
}

TEST(a_container_mounts_its_own_cgroup_at_the_top)
{
	put("proc/thread-self/cgroup", "0::/system.slice/docker-1234.scope\n");
	put(TOP "memory.max", "1000\n");
	expect(1000, 0);
}

TEST(a_cgroup_outside_the_namespace_is_unknown)
{
	put("proc/thread-self/cgroup", "0::/../other\n");
	put(TOP "memory.max", "1000\n");
	expect(0, 0);
}

TEST(nonsense_is_no_limit)
{
	char line[3000] = "0::/";

	memset(line + 4, 'x', sizeof(line) - 5);
	put("proc/thread-self/cgroup", line);
	put(TOP "memory.high", "12 monkeys\n");
	put(TOP "memory.max", "99999999999999999999999\n");
	expect(0, 0);
}

TEST(hidden_proc_and_sys_are_no_limit)
{
	put("nothing", "");
	expect(0, 0);
}
