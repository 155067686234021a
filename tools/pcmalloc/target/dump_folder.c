// SPDX-License-Identifier: MIT
/*
 * The process itself has the last word, but one that sleeps gives none. So a child of the command
 * takes on its root, its working directory and its ids, and asks the kernel.
 */
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <libgen.h>
#include <limits.h>
#include <linux/capability.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../commands.h"
#include "dump_folder.h"
#include "processes.h"

#define PASSES_PERMISSIONS (1UL << CAP_DAC_OVERRIDE | 1UL << CAP_DAC_READ_SEARCH)

struct file_identity {
	uid_t uid;
	gid_t gid, *groups;
	size_t group_count;
	u64 capabilities;
};

static bool read_identity(pid_t thread, struct file_identity *identity)
{
	FILE *status = process_open(thread, "status");
	char *line = NULL;
	size_t capacity;
	int found = 0;

	while (status && getline(&line, &capacity, status) > 0) {
		found += sscanf(line, "Uid: %*u %*u %*u %u", &identity->uid) == 1;
		found += sscanf(line, "Gid: %*u %*u %*u %u", &identity->gid) == 1;
		found += sscanf(line, "CapEff: %lx", &identity->capabilities) == 1;
		if (strncmp(line, "Groups:", strlen("Groups:")) != 0)
			continue;
		for (char *at = line + strlen("Groups:"); at[strspn(at, " \t\n")];)
			*append(identity->groups, identity->group_count) = strtoul(at, &at, 10);
	}
	free(line);
	if (status)
		fclose(status);
	return found == 3;
}

static bool shares(pid_t thread, const char *name)
{
	char *theirs = format("/proc/%d/%s", thread, name), *ours = format("/proc/self/%s", name);
	struct stat a, b;
	bool same = !stat(theirs, &a) && !stat(ours, &b) && a.st_dev == b.st_dev &&
		    a.st_ino == b.st_ino;

	free(theirs);
	free(ours);
	return same;
}

static bool has_same_groups(const struct file_identity *identity)
{
	int count = getgroups(0, NULL);
	gid_t *own = zeroed_array(count, sizeof(*own));
	bool same = getgroups(count, own) == (int)identity->group_count &&
		    (!count || !memcmp(own, identity->groups, count * sizeof(*own)));

	free(own);
	return same;
}

/* For a child that is about to exit. False if it lacks the right to. */
static bool stand_in_for(pid_t thread)
{
	bool same_root = shares(thread, "root") && shares(thread, "ns/mnt");
	struct file_identity identity = { 0 }, own = { 0 };
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/cwd", thread);
	if (!read_identity(thread, &identity) || !read_identity(getpid(), &own) || chdir(path))
		return false;
	snprintf(path, sizeof(path), "/proc/%d/root", thread);
	if (!same_root && chroot(path))
		return false;
	if (identity.capabilities & PASSES_PERMISSIONS)
		return !getuid() &&
		       !(identity.capabilities & PASSES_PERMISSIONS & ~own.capabilities);
	if (getuid())
		return getuid() == identity.uid && getgid() == identity.gid &&
		       has_same_groups(&identity);
	return !setgroups(identity.group_count, identity.groups) && !setgid(identity.gid) &&
	       !setuid(identity.uid);
}

/* The caller frees it. */
static char *folder_of(const char *prefix)
{
	char *file = format("%s.heap", prefix), *folder = format("%s", dirname(file));

	free(file);
	return folder;
}

int dump_folder_check(const struct target *target, const char *prefix)
{
	pid_t child = fork();
	int status = 0;

	if (!child) {
		char *folder = format("%s/", folder_of(prefix));

		_exit(stand_in_for(target->thread) && access(folder, W_OK | X_OK) ? errno : 0);
	}
	if (child < 0 || waitpid(child, &status, 0) < 0 || !WIFEXITED(status))
		return 0;
	return WEXITSTATUS(status);
}

bool dump_folder_fail(const struct target *target, const char *prefix, int error,
		      const char *outcome)
{
	char *link = format("/proc/%d/cwd", target->thread), *folder = folder_of(prefix), *place;
	char working[PATH_MAX] = ".";

	if (folder[0] == '/' || readlink(link, working, sizeof(working) - 1) < 0)
		place = format("%s", folder);
	else if (!strcmp(folder, "."))
		place = format("its working directory, %s", working);
	else
		place = format("%s, under its working directory %s", folder, working);
	target_fail(
		target, EXIT_FAILURE,
		"process %d (%s) cannot write dumps in %s: %s; %s. Add a profile_prefix where it can",
		target->pid, target->name, make_readable(place), strerror(error), outcome);
	free(place);
	free(folder);
	free(link);
	return false;
}
