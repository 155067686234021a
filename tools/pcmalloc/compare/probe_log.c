// SPDX-License-Identifier: MIT
/*
 * The probe's log names every program that took the preload, however short its life. Samples of
 * the process tree show those that did not, and how much of the work each program does. A run
 * counts unless programs that are not on the allocator do most of the work.
 */
#include <fcntl.h>
#include <limits.h>

#include "../../probe/probe.h"
#include "compare.h"
#include "../setup/program.h"

/* One program with one malloc, in however many processes. */
struct sighting {
	char *program;
	char *library; /* as in the log, or else NULL */
	bool forbidden, lacks_probe;
	double work; /* CPU ticks so far, summed over the samples; 0 for a line of the log */
	struct sighting *next;
};

static bool same_text(const char *a, const char *b)
{
	return a && b ? !strcmp(a, b) : a == b;
}

static void add_sighting(struct probe_log *log, struct sighting seen)
{
	struct sighting *known;

	for (known = log->sightings; known; known = known->next) {
		if (!strcmp(known->program, seen.program) &&
		    same_text(known->library, seen.library) && known->forbidden == seen.forbidden &&
		    known->lacks_probe == seen.lacks_probe) {
			known->work += seen.work;
			return;
		}
	}
	known = malloc(sizeof(*known));
	if (!known)
		fail_errno("malloc");
	*known = seen;
	known->program = format("%s", seen.program);
	known->library = seen.library ? format("%s", seen.library) : NULL;
	known->next = log->sightings;
	log->sightings = known;
}

void probe_log_begin(struct probe_log *log)
{
	while (log->sightings) {
		struct sighting *old = log->sightings;

		log->sightings = old->next;
		free(old->program);
		free(old->library);
		free(old);
	}
	log->path = log->path ?: scratch_secret_file();
	if (truncate(log->path, 0) || setenv(PROBE_LOG_VARIABLE, log->path, true))
		fail_errno(log->path);
}

/* A probe cannot report a failed write, so a log that cannot grow may have lost lines. */
static void check_room_in(const struct probe_log *log)
{
	int fd = open(log->path, O_WRONLY | O_APPEND | O_CLOEXEC);
	char blank_lines[PATH_MAX];
	ssize_t written;

	memset(blank_lines, '\n', sizeof(blank_lines));
	errno = ENOSPC;
	written = fd < 0 ? -1 : write(fd, blank_lines, sizeof(blank_lines));
	if (written == sizeof(blank_lines) && !close(fd))
		return;
	progress_clear();
	fail(EXIT_FAILURE, "cannot write %s: %s; TMPDIR chooses another place", log->path,
	     strerror(errno));
}

static void read_log(struct probe_log *log)
{
	FILE *file = fopen(log->path, "re");
	char line[2 * PATH_MAX + 2];

	if (!file)
		fail_errno(log->path);
	check_room_in(log);
	while (fgets(line, sizeof(line), file)) {
		char *tab = strchr(line, '\t');

		if (!tab)
			continue;
		line[strcspn(line, "\n")] = '\0';
		*tab = '\0';
		add_sighting(log, (struct sighting){ .library = line, .program = tab + 1 });
	}
	fclose(file);
}

static bool is_without_probe(const struct process *process)
{
	FILE *maps = process_open_file(process, "maps");
	bool found = false, complete = false;
	char line[PATH_MAX + 128];

	if (!maps)
		return false;
	/* The list of mappings breaks off before the stack if the process exits or execs meanwhile. */
	while (!found && fgets(line, sizeof(line), maps)) {
		found = strstr(line, PROBE_LIBRARY);
		complete |= !!strstr(line, "[stack]");
	}
	fclose(maps);
	return complete && !found;
}

void probe_log_sample(struct probe_log *log, const struct process_tree *tree)
{
	for (const struct process *p = tree->processes; p < tree->processes + tree->count; p++) {
		char link[64], program[PATH_MAX] = "";

		/* A process that has used no CPU time may still be loading its libraries. */
		if (!p->forbidden && (!p->ticks || !p->pss))
			continue;
		snprintf(link, sizeof(link), "/proc/%d/exe", p->pid);
		if (readlink(link, program, sizeof(program) - 1) < 0)
			snprintf(program, sizeof(program), "%s", p->name);
		add_sighting(log, (struct sighting){ .program = program,
						     .forbidden = p->forbidden,
						     .lacks_probe = is_without_probe(p),
						     .work = (double)p->ticks });
	}
}

static bool is_accepted(const char *found, const char *library)
{
	return library ? !strcmp(found, library) : *found;
}

static const char *why_not_preloaded(const char *program)
{
	return format("%s %s", program,
		      program_inspect(program).obstacle ?:
			      "did not get the preload, which sudo and env -i drop");
}

/* Why the program did not run on @library, or NULL if it did. */
static const char *complaint_about(const struct probe_log *log, const struct sighting *seen,
				   const char *library)
{
	if (seen->forbidden)
		return format("%s is setuid or another user's, or hides its memory; "
			      "reading that takes root with CAP_SYS_PTRACE",
			      seen->program);
	if (seen->lacks_probe)
		return why_not_preloaded(seen->program);
	for (const struct sighting *line = log->sightings; line; line = line->next)
		if (line->library && !strcmp(line->program, seen->program) &&
		    !is_accepted(line->library, library))
			return *line->library ?
				       format("%s took malloc from %s", seen->program,
					      line->library) :
				       format("%s has a malloc of its own built in", seen->program);
	return NULL;
}

const char *probe_log_check(struct probe_log *log, const char *command, const char *library)
{
	double work = 0, stray_work = 0, most = -1;
	const char *worst = NULL;
	bool used = false;

	read_log(log);
	for (const struct sighting *seen = log->sightings; seen; seen = seen->next) {
		const char *complaint = complaint_about(log, seen, library);

		used |= seen->library && is_accepted(seen->library, library);
		work += seen->work;
		if (!complaint)
			continue;
		add_note(format("not all of the command could be compared: %s", complaint));
		stray_work += seen->work;
		if (seen->work > most) {
			most = seen->work;
			worst = complaint;
		}
	}
	if (!used)
		return worst ?: why_not_preloaded(command);
	return stray_work > work / 2 ? worst : NULL;
}

const char *probe_log_library_with(struct probe_log *log, const char *word)
{
	read_log(log);
	for (const struct sighting *seen = log->sightings; seen; seen = seen->next)
		if (seen->library && strstr(seen->library, word))
			return format("%s", seen->library);
	return NULL;
}

const char *probe_log_library_other_than(struct probe_log *log, const char *library)
{
	read_log(log);
	for (const struct sighting *seen = log->sightings; seen; seen = seen->next)
		if (seen->library && *seen->library && strcmp(seen->library, library) != 0)
			return format("%s", seen->library);
	return NULL;
}
