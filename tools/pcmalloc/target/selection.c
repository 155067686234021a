// SPDX-License-Identifier: MIT
#include <dirent.h>
#include <string.h>
#include <unistd.h>

#include "../commands.h"
#include "options/value.h"
#include "processes.h"
#include "selection.h"

/* As pidof and pgrep print lists. */
#define PID_SEPARATORS " \t\r\n,"

/* An exec that keeps the name may put a process on pcmalloc, so the intervals stop doubling. */
#define STRANGER_SCANS_MAX 64

struct outcome {
	struct target_failure failure;
	bool by_pid; /* the user gave its number */
	bool reported;
	unsigned int scans; /* in a row that have had it as not on pcmalloc, before this one */
};

struct choice {
	pid_t pid;
	bool by_pid;
};

struct search {
	struct process *all;
	size_t all_count;
	struct choice *chosen; /* a process may be there twice */
	size_t count;
};

static void add_selector(struct selection *selection, struct selector selector)
{
	*append(selection->selectors, selection->selector_count) = selector;
}

static void add_pids(struct selection *selection, enum selector_kind kind, const char *text)
{
	char *copy = format_string("%s", text), *rest;
	char *word = strtok_r(copy, PID_SEPARATORS, &rest);

	do
		add_selector(selection, (struct selector){ kind, .pid = parse_pid(word ?: text) });
	while ((word = strtok_r(NULL, PID_SEPARATORS, &rest)));
	free(copy);
}

/* An empty path would be the root cgroup, which holds every process. */
static char *trimmed(const char *text, const char *flag)
{
	struct span span = span_trim((struct span){ text, text + strcspn(text, "\r\n") });

	if (!span_length(span))
		fail_usage("%s is empty", flag);
	return format_string("%.*s", (int)span_length(span), span.start);
}

static bool is_cgroup(const char *folder)
{
	char *path = format_string("%s/cgroup.procs", folder);
	bool found = !access(path, F_OK);

	free(path);
	return found;
}

/* @text is a directory, or a path as /proc/PID/cgroup and systemctl give it. */
static char *find_cgroup(const char *text)
{
	static const char *const roots[] = { "", "/sys/fs/cgroup/", "/sys/fs/cgroup/memory/",
					     "/sys/fs/cgroup/systemd/", "/sys/fs/cgroup/unified/" };
	char *path = trimmed(text, "--cgroup");

	for (size_t i = 0; i < ARRAY_SIZE(roots); i++) {
		char *folder = format_string("%s%s", roots[i], path);

		if (is_cgroup(folder)) {
			free(path);
			return folder;
		}
		free(folder);
	}
	fail_usage("'%s' is no cgroup; give a path such as /system.slice/nginx.service", path);
}

bool selection_add(struct selection *selection, int flag, const char *text)
{
	if (flag == SELECT_PID || flag == SELECT_TREE)
		add_pids(selection, flag, text);
	else if (flag == SELECT_NAME)
		add_selector(selection, (struct selector){ flag, .text = trimmed(text, "--name") });
	else if (flag == SELECT_CGROUP)
		add_selector(selection, (struct selector){ flag, .text = find_cgroup(text) });
	else if (flag == SELECT_ALL)
		add_selector(selection, (struct selector){ .kind = flag });
	else
		return false;
	return true;
}

bool selection_is_bare(const struct selection *selection)
{
	return !selection->outlasts_processes && selection->selector_count == 1 &&
	       selection->selectors->kind == SELECT_PID;
}

static void choose(struct search *search, pid_t pid, bool by_pid)
{
	*append(search->chosen, search->count) = (struct choice){ pid, by_pid };
}

/* The list was not read in one moment, so parents might form a loop, which must pass the root. */
static void choose_tree(struct search *search, pid_t root)
{
	size_t next = search->count;

	for (choose(search, root, false); next < search->count; next++)
		for (size_t i = 0; i < search->all_count; i++)
			if (search->all[i].parent == search->chosen[next].pid &&
			    search->all[i].pid != root)
				choose(search, search->all[i].pid, false);
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as cgroups are nested */
static void choose_cgroup(struct search *search, const char *folder)
{
	char *path = format_string("%s/cgroup.procs", folder);
	FILE *members = fopen(path, "re");
	const struct dirent *entry;
	DIR *children;
	pid_t pid;

	free(path);
	if (!members)
		return;
	/* A process outside our PID namespace is listed as 0. */
	while (fscanf(members, "%d", &pid) == 1)
		if (pid > 0 && pid != getpid())
			choose(search, pid, false);
	fclose(members);
	children = opendir(folder);
	if (!children)
		return;
	while ((entry = readdir(children))) {
		if (entry->d_type != DT_DIR || !entry->d_name[strspn(entry->d_name, ".")])
			continue;
		path = format_string("%s/%s", folder, entry->d_name);
		choose_cgroup(search, path);
		free(path);
	}
	closedir(children);
}

static void apply_selector(struct search *search, const struct selector *selector)
{
	if (selector->kind == SELECT_PID) {
		choose(search, selector->pid, true);
		return;
	}
	if (selector->kind == SELECT_CGROUP) {
		choose_cgroup(search, selector->text);
		return;
	}
	if (!search->all)
		search->all = processes_list(&search->all_count);
	if (selector->kind == SELECT_TREE) {
		choose_tree(search, selector->pid);
		return;
	}
	for (size_t i = 0; i < search->all_count; i++)
		if (selector->kind == SELECT_ALL ||
		    process_is_named(&search->all[i], selector->text))
			choose(search, search->all[i].pid, false);
}

static int compare_choices(const void *a, const void *b)
{
	const struct choice *left = a, *right = b;

	return left->pid - right->pid ?: right->by_pid - left->by_pid;
}

static int compare_to_target(const void *pid, const void *target)
{
	return *(const pid_t *)pid - ((const struct target *)target)->pid;
}

static const struct target *find_target(const struct selection *selection, pid_t pid)
{
	if (!selection->count)
		return NULL;
	return bsearch(&pid, selection->targets, selection->count, sizeof(struct target),
		       compare_to_target);
}

/*
 * To learn that a process is not on pcmalloc takes reading all its static data. So a command that
 * keeps scanning looks again at doubling intervals, or when an exec has changed the name.
 */
static bool is_known_stranger(const struct selection *earlier, pid_t pid, struct target *target,
			      struct outcome *outcome)
{
	const struct target *before = find_target(earlier, pid);
	const struct outcome *verdict;
	struct process process;

	if (!before)
		return false;
	verdict = &earlier->outcomes[before - earlier->targets];
	if (verdict->failure.code != EXIT_NOT_PCMALLOC || !process_read(pid, &process))
		return false;
	make_printable(process.name, sizeof(process.name));
	if (strcmp(process.name, before->name) != 0)
		return false;
	outcome->scans = verdict->scans + 1;
	if (is_power_of_2(outcome->scans) || outcome->scans % STRANGER_SCANS_MAX == 0)
		return false;
	outcome->failure = verdict->failure;
	*target = *before;
	target->failure = &outcome->failure;
	return true;
}

size_t selection_scan(struct selection *selection)
{
	struct selection earlier = *selection;
	struct search search = { 0 };

	for (size_t i = 0; i < selection->selector_count; i++)
		apply_selector(&search, &selection->selectors[i]);
	if (search.count)
		qsort(search.chosen, search.count, sizeof(*search.chosen), compare_choices);
	selection->targets = resize_array(NULL, search.count, sizeof(struct target));
	selection->outcomes = resize_array(NULL, search.count, sizeof(struct outcome));
	selection->count = 0;
	for (size_t i = 0; i < search.count; i++) {
		struct outcome *outcome = &selection->outcomes[selection->count];
		struct target *target = &selection->targets[selection->count];
		pid_t pid = search.chosen[i].pid;

		if (i && pid == search.chosen[i - 1].pid)
			continue;
		selection->count++;
		*outcome = (struct outcome){ .by_pid = search.chosen[i].by_pid };
		if (!is_known_stranger(&earlier, pid, target, outcome))
			target_reopen_process(target, pid,
					      selection_is_bare(selection) ? NULL :
									     &outcome->failure,
					      find_target(&earlier, pid));
	}
	free(earlier.targets);
	free(earlier.outcomes);
	free(search.chosen);
	free(search.all);
	return selection_count(selection, 0);
}

size_t selection_count(const struct selection *selection, int code)
{
	size_t count = 0;

	for (size_t i = 0; i < selection->count; i++)
		count += selection->outcomes[i].failure.code == code;
	return count;
}

/* A service's tree has shells and the like in it. */
static bool is_bystander(const struct outcome *outcome)
{
	return outcome->failure.code == EXIT_NOT_PCMALLOC && !outcome->by_pid;
}

int selection_report(struct selection *selection)
{
	const struct target *bystander = NULL;
	int code = EXIT_SUCCESS;
	size_t bystanders = 0, denied = 0;

	for (size_t i = 0; i < selection->count; i++) {
		struct outcome *outcome = &selection->outcomes[i];

		if (outcome->failure.code != EXIT_GONE && !is_bystander(outcome))
			code = code ?: outcome->failure.code;
		if (!outcome->failure.code || outcome->reported)
			continue;
		outcome->reported = true;
		/* Thirty workers would each have the same long line. */
		if (outcome->failure.code == EXIT_DENIED && denied++)
			continue;
		if (!is_bystander(outcome))
			warn_line("skipped: %s", outcome->failure.text);
		else if (!bystanders++)
			bystander = &selection->targets[i];
	}
	if (denied > 1)
		warn_line("skipped: %zu more that may not be inspected", denied - 1);
	if (bystanders == 1)
		warn_line("skipped: process %d (%s) is not running on pcmalloc", bystander->pid,
			  bystander->name);
	else if (bystanders)
		warn_line("skipped: process %d (%s) and %zu more are not running on pcmalloc",
			  bystander->pid, bystander->name, bystanders - 1);
	if (code || selection_count(selection, 0))
		return code;
	return selection_count(selection, EXIT_NOT_PCMALLOC) ? EXIT_NOT_PCMALLOC : EXIT_GONE;
}

void selection_open(struct selection *selection)
{
	const struct selector *first = selection->selectors;
	size_t open;
	int code;

	if (!first)
		fail_usage("expected a PID, --tree, --name or --cgroup");
	open = selection_scan(selection);
	if (!selection->count)
		fail(EXIT_GONE, "no process is %s '%s'",
		     first->kind == SELECT_NAME ? "named" : "in the cgroup", first->text);
	code = selection_report(selection);
	if (!open)
		exit(code);
}
