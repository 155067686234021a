// SPDX-License-Identifier: MIT
/* Reads dumps, which are not trusted. */
#include <sys/stat.h>

#include "formats.h"
#include "profile/dump_format.h"

#define GZIP_MAGIC "\x1f\x8b"

struct dump {
	const char *path;
	size_t position; /* on the command line */
	FILE *file;
	char line[8192];
	size_t line_number;

	struct profile_stack **stacks;
	size_t stack_count;
	struct memory_map map;
	struct mapping *objects; /* only their starts, bases and build ids */
	size_t object_count;
	pid_t pid;
	u64 resident, time_of_day_ms, session, run;
};

static bool next_line(struct dump *dump)
{
	dump->line_number++;
	return fgets(dump->line, sizeof(dump->line), dump->file);
}

static bool line_starts(const struct dump *dump, const char *word)
{
	return !strncmp(dump->line, word, strlen(word));
}

static bool parse_stack(struct dump *dump)
{
	struct profile_stack counts = { 0 }, *stack;
	u64 frames[PROFILE_DEPTH_MAX];
	int frames_at = 0;

	if (sscanf(dump->line, DUMP_COUNTS "%n", &counts.live.objects, &counts.live.bytes,
		   &counts.allocated.objects, &counts.allocated.bytes, &frames_at) != 4 ||
	    !frames_at)
		return false;
	for (char *at = dump->line + frames_at; at[strspn(at, " \r\n")]; counts.depth++) {
		const char *start = at;

		if (counts.depth == PROFILE_DEPTH_MAX)
			return false;
		frames[counts.depth] = strtoul(start, &at, 16);
		if (at == start)
			return false;
	}
	stack = resize_array(NULL, 1, profile_stack_size(counts.depth));
	*stack = counts;
	memcpy(stack->frames, frames, counts.depth * sizeof(u64));
	*append(dump->stacks, dump->stack_count) = stack;
	return true;
}

static void read_stacks(struct dump *dump)
{
	if (next_line(dump) && line_starts(dump, GZIP_MAGIC))
		fail(EXIT_UNREADABLE,
		     "%s is not a heap dump: it is compressed, as a profile for pprof is",
		     dump->path);
	if (!strstr(dump->line, "] @" DUMP_KIND))
		fail(EXIT_UNREADABLE, "%s is not a heap dump written by pcmalloc", dump->path);
	for (;;) {
		bool read = next_line(dump);

		if (read && line_starts(dump, DUMP_MAP))
			return;
		if (!read || feof(dump->file))
			fail(EXIT_UNREADABLE, "%s is cut short: it ends before its memory map",
			     dump->path);
		if (dump->line[strspn(dump->line, " \r\n")] && !parse_stack(dump))
			fail(EXIT_UNREADABLE, "%s: line %zu is not a sample", dump->path,
			     dump->line_number);
	}
}

static void parse_object(struct dump *dump)
{
	struct mapping object = { 0 };
	int id_at = 0;

	if (sscanf(dump->line, DUMP_OBJECT "%n", &object.start, &object.base, &id_at) != 2 ||
	    !id_at)
		return;
	object.build_id = format_string("%.*s", (int)strspn(dump->line + id_at, "0123456789abcdef"),
					dump->line + id_at);
	*append(dump->objects, dump->object_count) = object;
}

/* Returns whether it is whole. Version 1 marks no end, but the stack is mapped above all code. */
static bool read_map(struct dump *dump)
{
	bool marks_end = false, has_stack = false;

	while (next_line(dump)) {
		if (line_starts(dump, DUMP_END)) {
			sscanf(dump->line, DUMP_END_OF_RUN, &dump->run);
			return true;
		}
		/* Half a path could be another file's. */
		if (feof(dump->file))
			return !marks_end && has_stack;
		marks_end |= sscanf(dump->line, DUMP_PROCESS, &dump->pid, &dump->resident,
				    &dump->time_of_day_ms, &dump->session) == 4;
		has_stack |= !!strstr(dump->line, " [stack]");
		parse_object(dump);
		memory_map_add(&dump->map, dump->line);
	}
	return !marks_end && has_stack;
}

static void complete_mappings(struct dump *dump)
{
	struct stat status = { 0 };

	fstat(fileno(dump->file), &status);
	for (size_t i = 0, next = 0; i < dump->map.count; i++) {
		struct mapping *mapping = &dump->map.mappings[i];

		mapping->dumped_at = (time_t)(dump->time_of_day_ms / 1000) ?: status.st_mtime;
		while (next < dump->object_count && dump->objects[next].start < mapping->start)
			next++;
		if (next < dump->object_count && dump->objects[next].start == mapping->start) {
			mapping->base = dump->objects[next].base;
			mapping->build_id = format_string("%s", dump->objects[next].build_id);
		}
	}
}

/* A process whose PID was another's before is named by the first of its dumps too. */
static struct origin *origin_for(struct profile *profile, const struct dump *dump)
{
	bool reused = false;

	if (profile->kind != PROFILE_GROWTH)
		return profile_add_origin(profile, dump->pid, format_string("%s", dump->path));
	for (struct origin *origin = profile->origins; origin; origin = origin->older) {
		if (origin->pid != dump->pid)
			continue;
		if (origin->run == dump->run || !origin->run || !dump->run)
			return origin;
		reused = true;
	}
	return profile_add_origin(profile, dump->pid,
				  reused    ? format("process %d of %s", dump->pid, dump->path) :
				  dump->pid ? format("process %d", dump->pid) :
					      format("%s", dump->path));
}

static void load_dump(struct dump *dump)
{
	dump->file = fopen(dump->path, "re");
	if (!dump->file)
		fail(EXIT_USAGE, "%s is not a PID, and cannot be read as a dump: %m", dump->path);
	read_stacks(dump);
	if (!read_map(dump))
		warn_line("%s is cut short: its amounts are whole, but functions may lack names",
			  dump->path);
	complete_mappings(dump);
	fclose(dump->file);
}

/* Consumes @dump. */
static void add_dump(struct profile *profile, struct dump *dump)
{
	struct origin *origin = origin_for(profile, dump);

	origin->runs_python = dump->map.has_python;
	origin->run = dump->run ?: origin->run;
	origin->resident = dump->resident;
	origin->time_of_day_ms = dump->time_of_day_ms;
	profile_start_snapshot(origin, origin->snapshot_count)->resident = dump->resident;
	profile_set_session(origin, dump->session);
	for (size_t i = 0; i < dump->stack_count; i++) {
		profile_add_stack(profile, origin, &dump->map, dump->stacks[i],
				  dump->stacks[i]->frames);
		free(dump->stacks[i]);
	}
	free(dump->stacks);
	while (dump->object_count)
		free(dump->objects[--dump->object_count].build_id);
	free(dump->objects);
	memory_map_free(&dump->map);
}

static int by_time(const void *a, const void *b)
{
	const struct dump *left = a, *right = b;

	return compare(left->time_of_day_ms, right->time_of_day_ms) ?:
		       compare(left->position, right->position);
}

void profile_read_dumps(struct profile *profile, const char *const *paths, size_t count)
{
	struct dump *dumps = resize_array(NULL, count, sizeof(*dumps));

	for (size_t i = 0; i < count; i++) {
		dumps[i] = (struct dump){ .path = paths[i], .position = i };
		load_dump(&dumps[i]);
	}
	qsort(dumps, count, sizeof(*dumps), by_time);
	for (size_t i = 0; i < count; i++)
		add_dump(profile, &dumps[i]);
	free(dumps);
}
