// SPDX-License-Identifier: MIT
/*
 * The witness's log names every program that took the preload, however short its life. Samples of
 * the process tree show those that did not, and how much of the work each program does. A run
 * counts unless programs that are not on the allocator do most of the work.
 */
#include <limits.h>

#include "../witness/witness.h"
#include "compare.h"
#include "setup/program.h"

/* One program with one malloc, in however many processes. */
struct sighting {
	char *program;
	char *library; /* as in the log, or else NULL */
	bool forbidden, unwitnessed;
	double work; /* CPU ticks so far, summed over the samples; 0 for a line of the log */
	struct sighting *next;
};

static struct sighting *sightings;
static const char *log_path;

static bool same_text(const char *a, const char *b)
{
	return a && b ? !strcmp(a, b) : a == b;
}

static void add_sighting(struct sighting seen)
{
	struct sighting *known;

	for (known = sightings; known; known = known->next) {
		if (!strcmp(known->program, seen.program) &&
		    same_text(known->library, seen.library) && known->forbidden == seen.forbidden &&
		    known->unwitnessed == seen.unwitnessed) {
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
	known->next = sightings;
	sightings = known;
}

const char *witness_init(void)
{
	log_path = scratch_secret_file();
	if (setenv(WITNESS_LOG_VARIABLE, log_path, true))
		fail_errno(WITNESS_LOG_VARIABLE);
	return scratch_share(beside_us(WITNESS_LIBRARY));
}

void witness_begin(void)
{
	while (sightings) {
		struct sighting *old = sightings;

		sightings = old->next;
		free(old->program);
		free(old->library);
		free(old);
	}
	if (truncate(log_path, 0))
		fail_errno(log_path);
}

static void read_log(void)
{
	FILE *log = fopen(log_path, "re");
	char line[2 * PATH_MAX + 2];

	if (!log)
		fail_errno(log_path);
	while (fgets(line, sizeof(line), log)) {
		char *tab = strchr(line, '\t');

		if (!tab)
			continue;
		line[strcspn(line, "\n")] = '\0';
		*tab = '\0';
		add_sighting((struct sighting){ .library = line, .program = tab + 1 });
	}
	fclose(log);
}

static bool lacks_witness(const struct member *member)
{
	FILE *maps = open_member_file(member, "maps");
	bool found = false, complete = false;
	char line[PATH_MAX + 128];

	if (!maps)
		return false;
	/* The list breaks off before the stack if the process exits or execs meanwhile. */
	while (!found && fgets(line, sizeof(line), maps)) {
		found = strstr(line, WITNESS_LIBRARY);
		complete |= !!strstr(line, "[stack]");
	}
	fclose(maps);
	return complete && !found;
}

void witness_sample(const struct tree *tree)
{
	for (const struct member *m = tree->members; m < tree->members + tree->count; m++) {
		char link[64], program[PATH_MAX] = "";

		/* One that has used no CPU time may still be loading its libraries. */
		if (!m->forbidden && (!m->ticks || !m->memory))
			continue;
		snprintf(link, sizeof(link), "/proc/%d/exe", m->pid);
		if (readlink(link, program, sizeof(program) - 1) < 0)
			snprintf(program, sizeof(program), "%s", m->name);
		add_sighting((struct sighting){ .program = program,
						.forbidden = m->forbidden,
						.unwitnessed = lacks_witness(m),
						.work = (double)m->ticks });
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

/* NULL if it ran on @library. */
static const char *complaint_about(const struct sighting *seen, const char *library)
{
	if (seen->forbidden)
		return format("%s is setuid or another user's, or hides its memory; "
			      "reading that takes root with CAP_SYS_PTRACE",
			      seen->program);
	if (seen->unwitnessed)
		return why_not_preloaded(seen->program);
	for (const struct sighting *line = sightings; line; line = line->next)
		if (line->library && !strcmp(line->program, seen->program) &&
		    !is_accepted(line->library, library))
			return *line->library ?
				       format("%s took malloc from %s", seen->program,
					      line->library) :
				       format("%s has a malloc of its own built in", seen->program);
	return NULL;
}

const char *witness_objection(const char *command, const char *library)
{
	double work = 0, stray_work = 0, most = -1;
	const char *worst = NULL;
	bool used = false;

	read_log();
	for (const struct sighting *seen = sightings; seen; seen = seen->next) {
		const char *complaint = complaint_about(seen, library);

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

const char *witness_library_with(const char *word)
{
	read_log();
	for (const struct sighting *seen = sightings; seen; seen = seen->next)
		if (seen->library && strstr(seen->library, word))
			return format("%s", seen->library);
	return NULL;
}

const char *witness_library_other_than(const char *library)
{
	read_log();
	for (const struct sighting *seen = sightings; seen; seen = seen->next)
		if (seen->library && *seen->library && strcmp(seen->library, library) != 0)
			return format("%s", seen->library);
	return NULL;
}
