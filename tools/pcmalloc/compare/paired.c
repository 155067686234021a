// SPDX-License-Identifier: MIT
/*
 * With --paired the contenders share their CPUs and take turns every few milliseconds, so whatever
 * slows the machine slows them all alike. That needs copies which do not get in each other's way.
 * The untimed run is watched for signs of the contrary, and for threads.
 */
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>

#include "../../measure/machine.h"
#include "compare.h"

static struct {
	struct timespec started;
	int threads;
	bool listens, listens_in_its_place;
	char **written; /* files that it held open for writing */
	size_t nr_written;
} seen;

void paired_check_begin(void)
{
	struct timespec tick;

	/* The kernel stamps files with the coarse clock, which must first pass the precise one. */
	clock_gettime(CLOCK_REALTIME, &seen.started);
	clock_getres(CLOCK_REALTIME_COARSE, &tick);
	sleep_ms(2 * tick.tv_nsec / 1000000 + 1);
}

static void remember_written(const char *path)
{
	for (size_t i = 0; i < seen.nr_written; i++)
		if (!strcmp(seen.written[i], path))
			return;
	*append(seen.written, seen.nr_written) = format("%s", path);
}

static void find_files_open_for_writing(const struct process *process)
{
	char path[PATH_MAX];
	DIR *descriptors;

	snprintf(path, sizeof(path), "/proc/%d/fd", process->pid);
	descriptors = opendir(path);
	if (!descriptors)
		return;
	for (struct dirent *entry; (entry = readdir(descriptors));) {
		ssize_t length =
			readlinkat(dirfd(descriptors), entry->d_name, path, sizeof(path) - 1);
		struct stat link;

		/* The link's own mode tells how the file was opened. */
		if (length <= 0 || *path != '/' ||
		    fstatat(dirfd(descriptors), entry->d_name, &link, AT_SYMLINK_NOFOLLOW) ||
		    !(link.st_mode & S_IWUSR))
			continue;
		path[length] = '\0';
		remember_written(path);
	}
	closedir(descriptors);
}

void paired_check_sample(const struct process_tree *tree, const struct place *place)
{
	for (const struct process *p = tree->processes; p < tree->processes + tree->count; p++) {
		seen.threads = (int)max_size(seen.threads, p->threads);
		find_files_open_for_writing(p);
	}
	seen.listens = seen.listens || tree_listens(tree, NULL);
	if (seen.listens && !seen.listens_in_its_place)
		seen.listens_in_its_place = tree_listens(tree, place);
}

static bool is_our_own_output(const struct stat *file)
{
	struct stat own;

	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
		if (!fstat(fd, &own) && own.st_dev == file->st_dev && own.st_ino == file->st_ino)
			return true;
	return false;
}

/* Whether @path changed in the untimed run. A temporary file is gone by now, and rightly ignored. */
static bool was_written(const char *path)
{
	struct stat file;

	return !stat(path, &file) && S_ISREG(file.st_mode) && !is_our_own_output(&file) &&
	       (file.st_mtim.tv_sec - seen.started.tv_sec ?:
			file.st_mtim.tv_nsec - seen.started.tv_nsec) > 0;
}

/*
 * A file that is written quickly falls between the samples, so the command's arguments and the
 * current directory are looked at too. Returns NULL if none was written.
 */
static const char *find_output_file(char *const *command)
{
	const char *found = NULL;
	DIR *directory;

	for (size_t i = 0; i < seen.nr_written; i++)
		if (was_written(seen.written[i]))
			return seen.written[i];
	for (; *command; command++) {
		const char *path = strchr(*command, '=') ? strchr(*command, '=') + 1 : *command;

		if (was_written(path))
			return path;
	}
	directory = opendir(".");
	if (!directory)
		return NULL;
	for (struct dirent *entry; !found && (entry = readdir(directory));)
		if (was_written(entry->d_name))
			found = format("%s", entry->d_name);
	closedir(directory);
	return found;
}

/* Warns now as well as in the report, so that nobody waits for an unsound verdict. */
static void warn_unsuited(const char *why)
{
	const char *text = format("--paired does not apply: %s", why);

	progress_clear();
	warn_line("%s", text);
	add_warning(text);
}

void paired_check_end(const struct plan *plan)
{
	const char *output = find_output_file(plan->command);

	if (seen.listens && !seen.listens_in_its_place)
		warn_unsuited("the command listens on a socket, which its copies cannot share; "
			      "have it listen on {port} or in {dir}");
	if (output)
		warn_unsuited(
			format("%s changed during the first run, and the command's copies would "
			       "write it all at once; send output to {dir} or /dev/null",
			       output));
}

/*
 * Threads contend only on several CPUs, and a server needs room for its load, so those get all that
 * are allowed. Any other program gets the last, since the first takes most interrupts.
 */
struct cpu_mask paired_choose_cpus(const struct plan *plan, double bytes)
{
	struct cpu_mask allowed = cpus_allowed(), chosen = { 0 };
	double available = machine_memory("MemAvailable");
	int cpu = MAX_CPUS - 1;

	progress_clear();
	if (bytes > available)
		fail(EXIT_FAILURE,
		     "--paired needs %s for all allocators at once, and %s is available; see --only",
		     format_size((int64_t)bytes).text, format_size((int64_t)available).text);
	if (plan->load || seen.threads > 1)
		return allowed;
	while (!cpus_has(&allowed, cpu))
		cpu--;
	cpus_add(&chosen, cpu);
	return chosen;
}

/*
 * A request costs a server less if its client is on the same CPU. Left alone, the scheduler keeps some
 * pairs together and others apart for seconds. So all loads get the same half of the CPUs.
 */
struct cpu_mask paired_load_cpus(const struct cpu_mask *shared)
{
	struct cpu_mask half = { 0 };

	for (int cpu = 0; 2 * cpus_count(&half) < cpus_count(shared); cpu++)
		if (cpus_has(shared, cpu))
			cpus_add(&half, cpu);
	return half;
}

/*
 * Touches the memory that a round will need. A hypervisor may take a guest's free pages back, which
 * makes their first use many times dearer. That cost would fall on whichever contender came to them
 * first.
 */
void paired_warm_memory(double bytes)
{
	size_t size = (size_t)fmin(bytes, machine_memory("MemAvailable") / 2);
	volatile char *area =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (area == MAP_FAILED)
		return;
	madvise((void *)area, size, MADV_HUGEPAGE);
	for (size_t at = 0; at < size; at += getpagesize())
		area[at] = 1;
	munmap((void *)area, size);
}

bool paired_is_settled(const struct comparison *comparison)
{
	struct verdicts verdicts = verdicts_of(comparison);
	bool settled = true;

	for (const struct verdict *v = verdicts.list; v < verdicts.list + verdicts.count; v++)
		if (v->metric == comparison->time_metric && !difference_is_settled(v->difference))
			settled = false;
	free(verdicts.list);
	return settled;
}
