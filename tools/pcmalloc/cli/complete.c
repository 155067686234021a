// SPDX-License-Identifier: MIT
/* pcmalloc complete: what bash and zsh offer. It reads the help, so the two cannot differ. */
#include "../target/processes.h"
#include "cli.h"
#include "options/value.h"

struct flag {
	char letter;
	char name[32]; /* with its dashes */
	char value[64]; /* as the help calls it; empty if it takes none */
};

/* Moves @text past the next flag's line. */
static bool next_described_flag(const char **text, struct flag *flag)
{
	while ((*text = strstr(*text, "\n  -"))) {
		int length = 0;

		*text += strlen("\n  ");
		*flag = (struct flag){ 0 };
		if ((*text)[1] != '-')
			sscanf(*text, "-%c, %n", &flag->letter, &length);
		*text += length;
		if (sscanf(*text, "%31[-a-z]%n", flag->name, &length) != 1)
			continue;
		if ((*text)[length] == ' ')
			sscanf(*text + length + 1, "%63[^ \n]", flag->value);
		return true;
	}
	return false;
}

/* Whether @word is a flag that the next word is the value of. */
static bool awaits_value(const struct command *command, const char *word, struct flag *flag)
{
	for (const char *text = command->details; next_described_flag(&text, flag);)
		if (!strcmp(word, flag->name) ||
		    (flag->letter && word[0] == '-' && word[1] == flag->letter && !word[2]))
			return flag->value[0];
	return false;
}

/* Offers the first @kept bytes of @typed followed by @rest, if @typed is the start of that. */
static void offer(const char *typed, size_t kept, const char *rest)
{
	if (!strncmp(rest, typed + kept, strlen(typed + kept)))
		printf("%.*s%s\n", (int)kept, typed, rest);
}

/* @choices is "a|b|c". */
static void offer_choices(const char *typed, size_t kept, const char *choices)
{
	char *copy = format("%s", choices);

	for (char *rest = copy, *choice; (choice = strsep(&rest, "|"));)
		if (*choice)
			offer(typed, kept, choice);
	free(copy);
}

/* Settings may be joined by commas, and only the last is still open. */
static void offer_settings(const char *typed, size_t kept, bool only_live)
{
	const char *comma = strrchr(typed, ',');

	kept = comma ? (size_t)(comma + 1 - typed) : kept;
	for (const struct option_info *info = option_table; info < option_table + option_count;
	     info++) {
		char *name;

		if (only_live && !info->live)
			continue;
		name = format("%s:", info->name);
		if (strncmp(typed + kept, name, strlen(name)) != 0)
			offer(typed, kept, name);
		else if (info->type != OPTION_TEXT)
			offer_choices(typed, kept + strlen(name), info->words);
		free(name);
	}
}

/* A look at the map is quick, but misses programs that link pcmalloc statically. */
static bool maps_the_library(pid_t pid)
{
	FILE *maps = process_open(pid, "maps");
	size_t capacity = 0;
	bool found = false;
	char *line = NULL;

	if (!maps)
		return false;
	while (!found && getline(&line, &capacity, maps) > 0)
		found = strstr(line, "/libpcmalloc");
	free(line);
	fclose(maps);
	return found;
}

/* A process chooses its own name, so only one that a shell would not interpret is offered. */
static bool is_plain_word(const char *name)
{
	return !name[strspn(name,
			    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.")];
}

static void offer_processes(const char *typed, size_t kept, bool by_name)
{
	size_t count;
	struct process *list = processes_list(&count);

	for (size_t i = 0; i < count; i++) {
		char *word = by_name ? format("%s", list[i].name) : format("%d", list[i].pid);

		if (is_plain_word(word) && maps_the_library(list[i].pid))
			offer(typed, kept, word);
		free(word);
	}
	free(list);
}

static bool mentions_files(const char *text)
{
	static const char *const nouns[] = { "CORE",	"DUMP", "FILE",	 "FOLDER",
					     "LIBRARY", "LOG",	"SCRIPT" };

	for (size_t i = 0; i < ARRAY_SIZE(nouns); i++)
		if (strstr(text, nouns[i]))
			return true;
	return false;
}

static void complete_value(const struct flag *flag, const char *typed, size_t kept)
{
	puts(mentions_files(flag->value) ? "files" : "words");
	if (!strcmp(flag->value, "PID") || !strcmp(flag->value, "NAME"))
		offer_processes(typed, kept, !strcmp(flag->value, "NAME"));
	else if (!strcmp(flag->value, "NAME:VALUE") || !strcmp(flag->value, "SETTINGS"))
		offer_settings(typed, kept, false);
	else if (strchr(flag->value, '|'))
		offer_choices(typed, kept, flag->value);
}

static void complete_flag(const struct command *command, const char *typed)
{
	char *name = format("%.*s", (int)strcspn(typed, "="), typed);
	struct flag flag;

	if (strchr(typed, '=') && awaits_value(command, name, &flag)) {
		complete_value(&flag, typed, strlen(name) + 1);
	} else {
		puts("words");
		for (const char *text = command->details; next_described_flag(&text, &flag);)
			offer(typed, 0, flag.name);
		offer(typed, 0, "--help");
	}
	free(name);
}

static void complete_operand(const struct command *command, const char *typed)
{
	const char *arguments = command->arguments;

	puts(mentions_files(arguments) ? "files" : "words");
	if (strstr(arguments, "PID") && !strstr(arguments, "--pid"))
		offer_processes(typed, 0, false);
	if (strstr(arguments, "NAME:VALUE..."))
		offer_settings(typed, 0, true);
}

static void complete_arguments(const struct command *command, size_t count, char **words)
{
	bool runs_program = strstr(command->arguments, "COMMAND");
	const char *typed = words[count - 1];
	struct flag flag;

	for (size_t i = 1; i < count; i++) {
		bool ends_flags = i + 1 < count && !strcmp(words[i], "--");

		if (runs_program && (ends_flags || words[i][0] != '-')) {
			printf("command %zu\n", i + ends_flags);
			return;
		}
		if (i + 1 < count && awaits_value(command, words[i], &flag) && ++i == count - 1) {
			complete_value(&flag, typed, 0);
			return;
		}
	}
	if (typed[0] == '-')
		complete_flag(command, typed);
	else
		complete_operand(command, typed);
}

void complete(size_t count, char **words)
{
	const struct command *command = count > 1 ? command_named(words[0]) : NULL;

	if (command) {
		complete_arguments(command, count, words);
		return;
	}
	puts("words");
	if (count != 1 && (count != 2 || strcmp(words[0], "help") != 0))
		return;
	for (size_t i = 0; i < command_count; i++)
		offer(words[count - 1], 0, commands[i].name);
	offer_choices(words[count - 1], 0, count == 1 ? "help|--help|--version" : "options");
}
