// SPDX-License-Identifier: MIT
/* --metric NAME[:higher|:lower|:count]=REGEX takes a number from what a program prints. */
#include <ctype.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "compare.h"

#define LONGEST_NAME 32
#define LONGEST_PATTERN 256
/* Of CPU time. An ordinary pattern takes under a thousandth of this. */
#define COMPILE_MICROSECONDS 250000
#define PATTERN_FLAGS (REG_EXTENDED | REG_NEWLINE)
#define BLANKS " \t\r\n"
#define DIGITS "0123456789"

/* Programs such as wrk change their unit with the size of a figure. Times become milliseconds. */
static const struct {
	const char *suffix;
	double factor;
} units[] = {
	{ "", 1 },     { "%", 1 },     { "ns", 1e-6 }, { "us", 1e-3 }, { "µs", 1e-3 },
	{ "ms", 1 },   { "s", 1e3 },   { "m", 60e3 },  { "k", 1e3 },   { "K", 1e3 },
	{ "M", 1e6 },  { "G", 1e9 },   { "B", 1 },     { "KB", KiB },  { "KiB", KiB },
	{ "MB", MiB }, { "MiB", MiB }, { "GB", GiB },  { "GiB", GiB },
};

static char *trimmed(const char *text, size_t length)
{
	while (length && strchr(BLANKS, text[length - 1]))
		length--;
	for (; length && strchr(BLANKS, *text); length--)
		text++;
	return format("%.*s", (int)length, text);
}

/* People write Perl's \d, \s and \t out of habit. POSIX would take each for a letter. */
static const char *posix_class(char letter)
{
	return letter == 'd' ? DIGITS : letter == 's' ? "[:space:]" : letter == 't' ? "\t" : NULL;
}

static char *as_posix_pattern(const char *name, const char *pattern)
{
	const char *bracket = NULL; /* the first character of the open list */
	char *posix;
	size_t size;
	FILE *out = open_memstream(&posix, &size);

	if (!out)
		fail_errno("--metric");
	for (const char *c = pattern; *c; c++) {
		if (*c == '\\' && posix_class(c[1])) {
			fprintf(out, bracket ? "%s" : "[%s]", posix_class(*++c));
			continue;
		}
		fputc(*c, out);
		if (bracket && *c == ']' && c > bracket && c[-1] != ':')
			bracket = NULL;
		else if (!bracket && *c == '[')
			bracket = c + 1 + (c[1] == '^');
		else if (!bracket && *c == '\\' && c[1] >= '1' && c[1] <= '9')
			fail_usage("--metric %s: back-references such as '%.2s' are not supported",
				   name, c);
		else if (!bracket && *c == '\\' && c[1])
			fputc(*++c, out);
		else if (!bracket && strchr("*+(", *c) && c[1] == '?')
			fail_usage("--metric %s: POSIX patterns have no '%.2s'", name, c);
	}
	fclose(out);
	return posix;
}

/*
 * libc writes repetitions out, so a short pattern that nests them can take all memory, or the stack.
 * A child finds that out.
 */
static bool is_too_complex(const char *posix)
{
	struct itimerval limit = { .it_value.tv_usec = COMPILE_MICROSECONDS };
	pid_t child = fork();
	int status = 0;

	if (child < 0)
		fail_errno("fork");
	if (!child) {
		regmatch_t matches[2];
		regex_t pattern;

		prctl(PR_SET_DUMPABLE, 0);
		setitimer(ITIMER_PROF, &limit, NULL);
		if (!regcomp(&pattern, posix, PATTERN_FLAGS))
			(void)regexec(&pattern, DIGITS, ARRAY_SIZE(matches), matches, 0);
		_exit(EXIT_SUCCESS);
	}
	waitpid(child, &status, 0);
	return status;
}

static void compile(regex_t *compiled, const char *name, const char *pattern)
{
	char message[128], *posix;
	int error;

	if (strlen(pattern) > LONGEST_PATTERN)
		fail_usage("--metric %s: a pattern has at most %d bytes", name, LONGEST_PATTERN);
	posix = as_posix_pattern(name, pattern);
	if (is_too_complex(posix))
		fail_usage("--metric %s: the pattern is too complex; nest fewer repetitions", name);
	error = regcomp(compiled, posix, PATTERN_FLAGS);
	if (error) {
		regerror(error, compiled, message, sizeof(message));
		fail_usage("--metric %s: bad pattern '%s': %s", name, pattern, message);
	}
	free(posix);
}

static enum direction parse_direction(const char *name, const char *word)
{
	if (!word)
		return NEITHER_IS_BETTER;
	if (strcasecmp(word, "higher") != 0 && strcasecmp(word, "lower") != 0)
		fail_usage("--metric %s: after ':' comes 'count', 'higher' or 'lower', not '%s'",
			   name, word);
	return strcasecmp(word, "lower") ? HIGHER_IS_BETTER : LOWER_IS_BETTER;
}

void user_metric_add(struct plan *plan, const char *definition)
{
	const char *pattern = strchr(definition, '=');
	size_t name_length = strcspn(definition, ":=");
	char *name = make_readable(trimmed(definition, name_length));
	const char *direction = NULL;
	struct metric_info info = { name, name, name, 1, SIGNIFICANT_DIGITS, NEITHER_IS_BETTER };

	if (!pattern || !*name || !pattern[1])
		fail_usage("--metric takes NAME=REGEX, not '%s'", definition);
	if (strlen(name) > LONGEST_NAME)
		fail_usage("--metric: a name has at most %d bytes", LONGEST_NAME);
	if (plan->nr_metrics == MAX_METRICS)
		fail_usage("--metric can be given %d times", MAX_METRICS - FIRST_USER_METRIC);
	for (int metric = 0; metric < plan->nr_metrics; metric++)
		if (!strcmp(name, plan->metrics[metric].key))
			fail_usage("--metric: the name '%s' is taken", name);
	if (definition[name_length] == ':')
		direction = trimmed(definition + name_length + 1,
				    pattern - (definition + name_length + 1));
	compile(&plan->patterns[plan->nr_metrics], name, pattern + 1);
	if (direction && !strcasecmp(direction, "count")) {
		if (plan->count_metric)
			fail_usage("--metric %s: only one metric can be the count", name);
		plan->count_metric = plan->nr_metrics;
		/* The verdict is on the CPU time for each request. */
		info.label = NULL;
	} else {
		info.direction = parse_direction(name, direction);
	}
	plan->metrics[plan->nr_metrics++] = info;
}

/* Takes the commas out of "1,234,567.8". Any other comma stays, and makes it no number. */
static void drop_thousands_separators(char *text)
{
	for (char *comma; (comma = strchr(text, ',')) && strspn(comma + 1, DIGITS) == 3;)
		memmove(comma, comma + 1, strlen(comma));
}

/* NAN unless all of @text is a number, with or without a unit. */
static double parse_figure(char *text)
{
	double number;
	char *end;

	drop_thousands_separators(text);
	number = strtod(text, &end);
	if (end == text || !isfinite(number))
		return NAN;
	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (!strcmp(end + strspn(end, BLANKS), units[i].suffix))
			return number * units[i].factor;
	return NAN;
}

/* Whether @at lies between two characters of one number. */
static bool splits_number(const char *output, const char *at)
{
	if (at == output || !*at)
		return false;
	if (isdigit((u8)at[-1]))
		return isdigit((u8)at[0]) || (at[0] == '.' && isdigit((u8)at[1]));
	return at[-1] == '.' && at - 1 > output && isdigit((u8)at[-2]) && isdigit((u8)at[0]);
}

/* The last line that matches counts, since a summary comes after the lines of progress. */
static const char *find_last_match(const regex_t *pattern, const char *output, size_t *length)
{
	const char *found = NULL;

	for (const char *end = output + strlen(output); !found && end > output;) {
		const char *newline = memrchr(output, '\n', end - output);
		const char *start = newline ? newline + 1 : output;
		char *line = format("%.*s", (int)(end - start), start);
		regmatch_t matches[2], *number = &matches[pattern->re_nsub > 0];

		if (!regexec(pattern, line, ARRAY_SIZE(matches), matches, 0) &&
		    number->rm_so >= 0) {
			found = start + number->rm_so;
			*length = number->rm_eo - number->rm_so;
		}
		free(line);
		end = newline ?: output;
	}
	return found;
}

const char *user_metric_read(const struct plan *plan, int metric, const char *output, double *value)
{
	const char *name = plan->metrics[metric].key;
	size_t length;
	const char *found = find_last_match(&plan->patterns[metric], output, &length);
	char *figure;

	if (!found)
		return NULL;
	if (splits_number(output, found) || splits_number(output, found + length))
		return format("--metric %s: the pattern takes '%.*s', which is only a part of a "
			      "number; ([0-9.]+) takes all of one, unless .* comes right before",
			      name, (int)min_size(length, 80), found);
	figure = trimmed(found, length);
	*value = parse_figure(figure);
	free(figure);
	if (isnan(*value))
		return format("--metric %s: the pattern takes '%.*s', which is not a number; put "
			      "the first ( ) around one",
			      name, (int)min_size(length, 80), found);
	return NULL;
}
