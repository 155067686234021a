// SPDX-License-Identifier: MIT
/* pcmalloc doctor. Nothing it looks for is required, so it fails only on bad options. */
#include <ctype.h>
#include <errno.h>
#include <linux/membarrier.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>

#include "../commands.h"
#include "../target/permission.h"
#include "base/syscall.h"
#include "cache/rseq_usable.h"
#include "control/cgroup.h"
#include "options/loader.h"

#ifndef AT_RSEQ_FEATURE_SIZE
#define AT_RSEQ_FEATURE_SIZE 27
#endif
/* struct rseq, up to and including mm_cid. */
#define RSEQ_SIZE_WITH_CID 28
#define THP_SETTINGS "/sys/kernel/mm/transparent_hugepage/"

/* @advice is NULL if all is well. */
static void finding(const char *subject, const char *fact, const char *advice)
{
	printf("%-11s %-5s %s\n", subject, advice ? "note" : "ok", fact);
	if (advice)
		printf("%18s%s\n", "", advice);
}

static bool read_line(const char *path, char *line, int size)
{
	FILE *file = fopen(path, "re");
	bool read = file && fgets(line, size, file);

	if (file)
		fclose(file);
	return read;
}

static void check_rseq(void)
{
	if (!rseq_usable())
		finding("rseq", "not usable on this kernel or architecture, so caches use locks",
			"Use x86-64, or arm64 with a kernel other than 6.19 and 7.0.");
	else if (!&__rseq_size && raw_syscall(SYS_rseq) == -EINVAL)
		finding("rseq", "libc leaves it to pcmalloc to register", NULL);
	else if (&__rseq_size && __rseq_size)
		finding("rseq", "glibc has registered it", NULL);
	else if (raw_syscall(SYS_rseq) == -EINVAL)
		finding("rseq", "the kernel has it but glibc did not register, so caches use locks",
			"Remove glibc.pthread.rseq=0 from GLIBC_TUNABLES.");
	else
		finding("rseq", "the system call is refused, so caches use locks",
			"Use Linux 4.18 or later, and allow rseq in the seccomp profile.");
}

static void check_mm_cid(void)
{
	if (getauxval(AT_RSEQ_FEATURE_SIZE) >= RSEQ_SIZE_WITH_CID)
		finding("mm_cid", "a process needs only as many caches as it runs threads at once",
			NULL);
	else
		finding("mm_cid", "absent, so there is a cache for each CPU that a process visits",
			"Use Linux 6.3 or later, or lower cache_budget if there are many CPUs.");
}

static void check_membarrier(void)
{
	long offered = raw_syscall(SYS_membarrier, MEMBARRIER_CMD_QUERY);

	if (offered > 0 && (offered & MEMBARRIER_CMD_PRIVATE_EXPEDITED_RSEQ))
		finding("membarrier", "idle caches can be drained from another CPU", NULL);
	else
		finding("membarrier", "no rseq fence, which draining needs, so caches use locks",
			"Use Linux 5.10 or later, and allow membarrier in the seccomp profile.");
}

static void check_huge_pages(void)
{
	unsigned long page_kib = getpagesize() / KiB;
	char line[64] = "", fact[64];

	snprintf(fact, sizeof(fact), "pages are %lu KiB, so huge_pages:on is ignored", page_kib);
	read_line(THP_SETTINGS "enabled", line, sizeof(line));
	if (page_kib != 4)
		finding("THP", fact,
			"pcmalloc asks for huge pages only over pages of 4 KiB. The host's setting applies.");
	else if (prctl(PR_GET_THP_DISABLE, 0, 0, 0, 0) == 1)
		finding("THP", "turned off for this process and its children",
			"Large heaps run faster if the parent does not set PR_SET_THP_DISABLE.");
	else if (strstr(line, "[madvise]"))
		finding("THP", "madvise: huge pages go where pcmalloc asks for them", NULL);
	else if (strstr(line, "[always]"))
		finding("THP", "always: stacks and other mappings may get huge pages too",
			"For less RSS, write madvise to " THP_SETTINGS "enabled.");
	else
		finding("THP", "never, or unknown: large heaps miss the TLB more often",
			"For speed, write madvise to " THP_SETTINGS "enabled.");
}

/* What a fault does when it should get a huge page and none is free. */
static void check_defrag(void)
{
	char line[128] = "";

	read_line(THP_SETTINGS "defrag", line, sizeof(line));
	if (strstr(line, "[always]"))
		finding("defrag", "always: any fault may wait while memory is compacted",
			"For steadier latency, write defer to " THP_SETTINGS "defrag.");
	else if (strstr(line, "[madvise]"))
		finding("defrag",
			"madvise: faults may wait for the huge pages that pcmalloc asks for", NULL);
	else if (strstr(line, "[defer+madvise]"))
		finding("defrag",
			"defer+madvise: faults may wait for the huge pages that pcmalloc asks for",
			NULL);
	else if (strstr(line, "[defer]"))
		finding("defrag", "defer: no fault waits; memory is compacted in the background",
			NULL);
	else if (strstr(line, "[never]"))
		finding("defrag", "never: no fault waits, and huge pages may run out", NULL);
	else
		finding("defrag", "unknown: the kernel shows no such setting", NULL);
}

static void check_module(void)
{
	if (!access("/dev/pcmalloc", R_OK | W_OK))
		finding("module", "/dev/pcmalloc is usable", NULL);
	else if (errno == ENOENT)
		finding("module", "not loaded; the allocator is complete without it",
			"For per-thread switch counts and exact MADV_FREE figures: modprobe pcmalloc.");
	else
		finding("module", "loaded, but this user may not open /dev/pcmalloc",
			"Add the user to the group pcmalloc.");
}

static void check_cgroup(void)
{
	struct cgroup_memory memory = { 0 };
	struct cgroup cgroup;
	bool found = cgroup_open(&cgroup, "", "self");
	size_t limit;
	char *fact;

	cgroup_read(&cgroup, &memory);
	cgroup_close(&cgroup);
	limit = cgroup_nearest(&memory).bytes;
	if (!found && access("/sys/fs/cgroup/cgroup.controllers", F_OK)) {
		finding("cgroup", "no memory cgroup at /sys/fs/cgroup, so no memory limit is seen",
			"If there is one, give it as an option, as in limit:2G.");
	} else if (!limit) {
		finding("cgroup",
			cgroup.v1 ? "v1, with no memory limit" : "v2, with no memory limit", NULL);
	} else {
		fact = format_string("threaded programs follow its limit of %lu MiB", limit / MiB);
		finding("cgroup", fact, NULL);
		free(fact);
	}
}

static void check_ptrace(void)
{
	struct obstacle obstacle = permission_survey();
	char *advice;

	if (!obstacle.cause) {
		finding("ptrace", "stats, top, trim, set and profile can reach every process",
			NULL);
		return;
	}
	advice = format_string("%c%s.", toupper(*obstacle.remedy), obstacle.remedy + 1);
	finding("ptrace", obstacle.cause, advice);
	free(advice);
}

static bool check_options(void)
{
	struct option_loader loader;

	fflush(stdout);
	option_loader_init(&loader);
	option_load_system(&loader, NULL);
	if (loader.errors)
		finding("options", "some are ignored", "Correct those named above.");
	else
		finding("options", "no mistakes in " OPTIONS_FILE " or " OPTIONS_VARIABLE, NULL);
	return !loader.errors;
}

int cmd_doctor(int argc, char **argv)
{
	if (argc > 1)
		fail_usage("unexpected argument '%s'", argv[1]);
	check_rseq();
	check_mm_cid();
	check_membarrier();
	check_huge_pages();
	check_defrag();
	check_module();
	check_cgroup();
	check_ptrace();
	return check_options() ? EXIT_SUCCESS : EXIT_USAGE;
}
