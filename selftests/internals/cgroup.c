// SPDX-License-Identifier: GPL-2.0
/* The cgroup reader, on made-up trees. */
#include <ftw.h>
#include <sys/stat.h>

#include "process.h"
#include "control/cgroup.h"

#define TOP "sys/fs/cgroup/"
#define V1_NONE "9223372036854771712\n"

static char root[] = "/tmp/pcmalloc-cgroup.XXXXXX";
static struct cgroup cgroup;
static struct cgroup_memory memory;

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
static void expect(size_t limit)
{
	int free_number = dup(STDOUT_FILENO);
	size_t found;

	close(free_number);
	cgroup_open(&cgroup, root, "self");
	cgroup_read(&cgroup, &memory);
	cgroup_close(&cgroup);
	found = cgroup_nearest(&memory).bytes;
	nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
	check_eq(found, limit);
	check_eq(dup(STDOUT_FILENO), free_number);
}

TEST(the_lower_of_high_and_max_counts)
{
	put("proc/self/cgroup", "1:name=systemd:/x0::/y\n0::/a b\n");
	put(TOP "a b/memory.high", "700\n");
	put(TOP "a b/memory.max", "1000\n");
	expect(700);
}

TEST(high_and_max_are_kept_apart)
{
	put("proc/self/cgroup", "0::/\n");
	put(TOP "memory.high", "700\n");
	put(TOP "memory.max", "1000\n");
	put(TOP "memory.stat", "active_anon 900\n");
	expect(700);
	check_eq(memory.limits[CGROUP_MAX].bytes, 1000);
}

TEST(only_what_the_kernel_cannot_reclaim_is_used)
{
	put("proc/self/cgroup", "0::/\n");
	put(TOP "memory.max", "1000000\n");
	put(TOP "memory.stat",
	    "anon 900000\nfile 900000\nkernel 50000\nkernel_stack 7\nsock 1\ninactive_anon 20\n"
	    "active_anon 300\ninactive_file 900000\nunevictable 4000\nslab_reclaimable 40000\n");
	expect(1000000);
	check_eq(memory.limits[CGROUP_MAX].used, 14321);
}

TEST(the_ancestor_with_the_least_room_counts)
{
	put("proc/self/cgroup", "4:memory:/a/b\n");
	put(TOP "memory/a/b/memory.limit_in_bytes", "1000\n");
	put(TOP "memory/a/b/memory.stat", "active_anon 1\ntotal_active_anon 100\n");
	put(TOP "memory/a/memory.limit_in_bytes", "5000\n");
	put(TOP "memory/a/memory.stat", "total_inactive_anon 4000\ntotal_active_anon 800\n");
	expect(5000);
	check_eq(memory.limits[CGROUP_MAX].used, 4800);
}

TEST(the_lowest_ancestor_counts)
{
	put("proc/self/cgroup", "0::/a/b/c\n");
	put(TOP "a/b/c/memory.max", "5000\n");
	put(TOP "a/b/memory.max", "max\n");
	put(TOP "a/memory.max", "1000\n");
	expect(1000);
}

TEST(version_1_counts_where_it_has_the_controller)
{
	put("proc/self/cgroup", "5:cpu:/x,memory:/y\n4:blkio,memory:/a/b\n0::/\n");
	put(TOP "memory.max", "50\n");
	put(TOP "memory/a/b/memory.limit_in_bytes", V1_NONE);
	put(TOP "memory/a/memory.limit_in_bytes", "1000\n");
	expect(1000);
}

TEST(version_1_tells_of_a_parent_that_a_container_cannot_see)
{
	put("proc/self/cgroup", "4:memory:/kubepods/pod1/container\n");
	put(TOP "memory/memory.limit_in_bytes", V1_NONE);
	put(TOP "memory/memory.stat",
	    "cache 1\nhierarchical_memory_limit 1000\nhierarchical_memsw_limit 500\n");
	expect(1000);
}

TEST(version_1_without_a_limit)
{
	put("proc/self/cgroup", "4:memory:/\n");
	put(TOP "memory/memory.limit_in_bytes", V1_NONE);
	put(TOP "memory/memory.stat", "hierarchical_memory_limit " V1_NONE);
	expect(0);
}

TEST(a_container_mounts_its_own_cgroup_at_the_top)
{
	put("proc/self/cgroup", "0::/system.slice/docker-1234.scope\n");
	put(TOP "memory.max", "1000\n");
	expect(1000);
}

TEST(a_cgroup_outside_the_namespace_is_unknown)
{
	put("proc/self/cgroup", "0::/../other\n");
	put(TOP "memory.max", "1000\n");
	expect(0);
}

TEST(nonsense_is_no_limit)
{
	char line[3000] = "0::/";

	memset(line + 4, 'x', sizeof(line) - 5);
	put("proc/self/cgroup", line);
	put(TOP "memory.high", "12 monkeys\n");
	put(TOP "memory.max", "99999999999999999999999\n");
	expect(0);
}

TEST(hidden_proc_and_sys_are_no_limit)
{
	put("nothing", "");
	expect(0);
}

/* The filter gives the answer of Linux 6.7 and later for the files of a cgroup that is gone. */
TEST(a_move_is_seen_although_the_old_cgroup_was_removed)
{
	enum cgroup_status status;
	int fd;

	put("proc/self/cgroup", "0::/old\n");
	put(TOP "old/memory.max", "1000\n");
	check(cgroup_open(&cgroup, root, "self") && cgroup_hold(&cgroup), "the files are not held");
	fd = cgroup.fds[CGROUP_MAX];
	put("proc/self/cgroup", "0::/new\n");
	nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
	refuse_call(SYS_lseek, ENODEV);
	status = cgroup_read(&cgroup, &memory);
	cgroup_close(&cgroup);
	check_eq(status, CGROUP_LEFT);
	check(fcntl(fd, F_GETFD) < 0, "a file stayed open");
}
