// SPDX-License-Identifier: MIT
/* Follows the tests of the kernel's ptrace_may_access(), which itself only says no. */
#include <linux/capability.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "../commands.h"
#include "permission.h"
#include "processes.h"

#define PTRACE_BIT (1UL << CAP_SYS_PTRACE)
#define DAC_OVERRIDE_BIT (1UL << CAP_DAC_OVERRIDE)
/* Values of kernel.yama.ptrace_scope: from the first up, CAP_SYS_PTRACE is needed. */
#define YAMA_RESTRICTED 1
#define YAMA_FORBIDDEN 3

struct credentials {
	unsigned int uids[3], gids[3]; /* real, effective and saved */
	u64 permitted, effective, bounding; /* capabilities */
	bool shown_as_root; /* /proc does that to a process that is not dumpable */
};

static bool read_credentials(pid_t pid, struct credentials *of)
{
	FILE *status = process_open(pid, "status");
	struct stat file;
	char line[256];

	*of = (struct credentials){ 0 };
	if (!status)
		return false;
	while (fgets(line, sizeof(line), status)) {
		sscanf(line, "Uid: %u %u %u", &of->uids[0], &of->uids[1], &of->uids[2]);
		sscanf(line, "Gid: %u %u %u", &of->gids[0], &of->gids[1], &of->gids[2]);
		sscanf(line, "CapPrm: %lx", &of->permitted);
		sscanf(line, "CapEff: %lx", &of->effective);
		sscanf(line, "CapBnd: %lx", &of->bounding);
	}
	of->shown_as_root = !fstat(fileno(status), &file) && file.st_uid != of->uids[1];
	fclose(status);
	return true;
}

static int yama_scope(void)
{
	FILE *file = fopen("/proc/sys/kernel/yama/ptrace_scope", "re");
	int digit = file ? fgetc(file) : '0';

	if (file)
		fclose(file);
	return digit - '0';
}

/* Only a filter keeps a process out of its own memory. */
static bool calls_are_filtered(void)
{
	char byte = 0;
	struct iovec own = { &byte, 1 };

	return process_vm_readv(getpid(), &own, 1, &own, 1, 0) < 0;
}

static struct obstacle obstacle_to_all(void)
{
	if (calls_are_filtered())
		return (struct obstacle){
			"a seccomp filter refuses process_vm_readv",
			"allow it, as docker's --cap-add SYS_PTRACE does, or run this on the host"
		};
	if (yama_scope() >= YAMA_FORBIDDEN)
		return (struct obstacle){
			"Yama forbids ptrace to everyone",
			"boot with kernel.yama.ptrace_scope below 3, or use stats_print and pcmalloc_ctl()"
		};
	return (struct obstacle){ 0 };
}

static const char *how_to_get_capability(const struct credentials *own)
{
	if (geteuid() && (own->bounding & PTRACE_BIT))
		return "that takes CAP_SYS_PTRACE, so use sudo";
	return "even root lacks CAP_SYS_PTRACE here, so give it to the container (--cap-add SYS_PTRACE) or run this on the host";
}

struct obstacle permission_survey(void)
{
	struct obstacle obstacle = obstacle_to_all();
	struct credentials own;

	read_credentials(getpid(), &own);
	if (obstacle.cause || (own.effective & PTRACE_BIT))
		return obstacle;
	return (struct obstacle){
		yama_scope() >= YAMA_RESTRICTED ?
			"Yama keeps other processes out of reach" :
			"other users' processes, and daemons that changed their uid, are out of reach",
		how_to_get_capability(&own)
	};
}

static bool all_are(const unsigned int ids[3], unsigned int id)
{
	return ids[0] == id && ids[1] == id && ids[2] == id;
}

static const char *why_capability_is_needed(pid_t pid, const struct credentials *own)
{
	struct credentials other;

	if (!read_credentials(pid, &other))
		return "/proc hides it from this user";
	if (!all_are(other.uids, getuid()))
		return "it runs as another user";
	if (!all_are(other.gids, getgid()))
		return "it runs with another group";
	if (other.shown_as_root)
		return "it is not dumpable, as happens when a daemon changes its uid";
	if (other.permitted & ~own->permitted)
		return "it has capabilities that this command lacks";
	if (yama_scope() >= YAMA_RESTRICTED)
		return "Yama restricts ptrace (kernel.yama.ptrace_scope)";
	/* With root's own processes, /proc gives no sign. */
	return other.uids[1] ? NULL : "it is not dumpable, or a security module protects it";
}

static bool memory_file_is_anothers(pid_t pid)
{
	struct stat file;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/mem", pid);
	return !stat(path, &file) && file.st_uid != geteuid();
}

struct obstacle permission_explain(pid_t pid)
{
	struct obstacle obstacle = obstacle_to_all();
	struct credentials own;

	if (obstacle.cause)
		return obstacle;
	read_credentials(getpid(), &own);
	if (!(own.effective & PTRACE_BIT))
		obstacle = (struct obstacle){ why_capability_is_needed(pid, &own),
					      how_to_get_capability(&own) };
	if (obstacle.cause)
		return obstacle;
	if (!(own.effective & DAC_OVERRIDE_BIT) && memory_file_is_anothers(pid))
		return (struct obstacle){ "its files in /proc belong to another user",
					  "that takes CAP_DAC_OVERRIDE beside CAP_SYS_PTRACE" };
	return (struct obstacle){
		"it is outside this user namespace, or SELinux or AppArmor protects it",
		"run this on the host, and look in the audit log"
	};
}
