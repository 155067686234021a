// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../common/text.h"
#include "contenders.h"
#include "pcmalloc.h"

#define BAD_ARGUMENT 2
#define BLANKS " \t\r\n"
#define PCMALLOC_SONAME "libpcmalloc.so.1"

static const struct allocator {
	const char *name;
	const char *soname; /* NULL for glibc. The loader finds a peer, wherever a program would */
	/* For pcmalloc in one of its modes. */
	const char *settings, *meaning;
	int mode;
} allocators[] = {
	{ .name = "pcmalloc", .soname = PCMALLOC_SONAME },
	{ "pcmalloc-cid", PCMALLOC_SONAME, "rseq:cid", "rseq by concurrency id",
	  PCMALLOC_MODE_RSEQ_CID },
	{ "pcmalloc-cpu", PCMALLOC_SONAME, "rseq:cpu", "rseq by CPU", PCMALLOC_MODE_RSEQ_CPU },
	{ "pcmalloc-off", PCMALLOC_SONAME, "rseq:off", "locks instead of rseq",
	  PCMALLOC_MODE_FALLBACK },
	{ .name = "glibc" },
	{ .name = "jemalloc", .soname = "libjemalloc.so.2" },
	{ .name = "gperftools", .soname = "libtcmalloc_minimal.so.4" },
	{ .name = "mimalloc2", .soname = "libmimalloc.so.2" },
	{ .name = "mimalloc3", .soname = "libmimalloc.so.3" },
	{ .name = "tbbmalloc", .soname = "libtbbmalloc_proxy.so.2" },
	{ .name = "snmalloc", .soname = "libsnmallocshim.so" },
};

struct search {
	struct contenders *found;
	const struct contender_request *request;
	const char *library_names[MAX_CONTENDERS]; /* of request->libraries */
};

/* The message may quote the user's text. */
#define refuse(status, ...) errx(status, "%s", make_readable(format(__VA_ARGS__)))

const char *beside_us(const char *file)
{
	static const char *directory;

	if (!directory) {
		char *self = realpath("/proc/self/exe", NULL);

		if (!self)
			err(1, "/proc/self/exe");
		directory = dirname(self);
	}
	return format("%s/%s", directory, file);
}

struct contender *contenders_add(struct contenders *contenders, struct contender contender)
{
	if (contenders->count == MAX_CONTENDERS)
		refuse(BAD_ARGUMENT, "at most %d allocators can be compared", MAX_CONTENDERS);
	contenders->list[contenders->count] = contender;
	return &contenders->list[contenders->count++];
}

int contenders_index(const struct contenders *contenders, const char *name)
{
	for (int i = 0; i < contenders->count; i++)
		if (!strcasecmp(name, contenders->list[i].name))
			return i;
	return -1;
}

int contenders_first_ours(const struct contenders *contenders)
{
	for (int i = 0; i < contenders->count; i++)
		if (contenders->list[i].ours)
			return i;
	return -1;
}

int contenders_varied_by(const struct contenders *contenders, int contender)
{
	const struct contender *entry = &contenders->list[contender];
	int varied = entry->varies ? contenders_index(contenders, entry->varies) : -1;

	if (varied < 0 && entry->ours)
		varied = contenders_first_ours(contenders);
	return varied == contender ? -1 : varied;
}

static const char *unique_name(const struct contenders *found, const char *name)
{
	const char *unique = name;

	for (int copy = 2; contenders_index(found, unique) >= 0; copy++)
		unique = format("%s-%d", name, copy);
	return unique;
}

/* Takes the first name off the value of --only. Returns NULL at its end. */
static const char *next_name(const char **list)
{
	const char *start = *list + strspn(*list, "," BLANKS);
	int length = (int)strcspn(start, "," BLANKS);

	*list = start + length;
	return length ? format("%.*s", length, start) : NULL;
}

static bool is_pcmalloc(const struct allocator *allocator)
{
	return allocator->soname && !strcmp(allocator->soname, PCMALLOC_SONAME);
}

static bool is_wanted(const struct contender_request *request, const struct allocator *allocator)
{
	const char *only = request->only;

	if (!only)
		return !is_pcmalloc(allocator) || !!allocator->settings == request->every_mode;
	for (const char *listed; (listed = next_name(&only));)
		if (!strcasecmp(listed, allocator->name))
			return true;
	return false;
}

static void check_wanted_were_found(const struct search *search)
{
	const char *only = search->request->only, *listed;

	if (!only)
		return;
	for (listed = next_name(&only) ?: ""; listed; listed = next_name(&only))
		if (contenders_index(search->found, listed) < 0)
			refuse(BAD_ARGUMENT, "--only: no allocator named '%s' is available",
			       listed);
}

static struct contender from_allocator(const struct allocator *allocator)
{
	struct contender contender = {
		.name = allocator->name,
		.meaning = allocator->meaning,
		.environment = settings_for(allocator->soname ?: allocator->name),
		.ours = is_pcmalloc(allocator),
		.preload = is_pcmalloc(allocator) ? beside_us(PCMALLOC_SONAME) : allocator->soname,
		.mode = NO_MODE,
	};

	if (allocator->settings)
		settings_add(&contender.environment, allocator->settings);
	return contender;
}

/* "/opt/libfoo.so.1" is named "foo1". A name is one word, so that --only can list it. */
static struct contender from_library(const char *given)
{
	const char *file = strrchr(given, '/') ? strrchr(given, '/') + 1 : given;
	char *name = format("%s", strncmp(file, "lib", 3) ? file : file + 3);
	char *suffix = strstr(name, ".so"), *path = realpath(given, NULL);

	if (!path && file != given)
		refuse(BAD_ARGUMENT, "no allocator is found at '%s': %s", given, strerror(errno));
	if (suffix && suffix > name)
		name = format("%.*s%s", (int)(suffix - name), name,
			      suffix + 3 + (suffix[3] == '.'));
	for (char *c = name; *c; c++)
		if (!isalnum((u8)*c) && !strchr("+-.", *c))
			*c = '_';
	return (struct contender){
		.name = name,
		.environment = settings_for(file),
		.ours = !strncmp(name, "pcmalloc", strlen("pcmalloc")),
		.preload = path ?: given,
		.mode = NO_MODE,
	};
}

/* Returns NULL, or why @contender does not work. */
static const char *run_trial(const struct search *search, struct contender *contender)
{
	struct job *job = NULL;
	const char *error = search->request->trial(contender, &job);
	const char *complaint =
		job ? settings_complaint(&contender->environment, job->output) : NULL;

	if (jobs_interrupted())
		exit(EXIT_FAILURE);
	if (complaint && contender->varies)
		refuse(BAD_ARGUMENT, "%s: %s", contender->name, complaint);
	job_free(job);
	return error;
}

static void add_if_available(struct search *search, const struct allocator *allocator)
{
	struct contender contender = from_allocator(allocator);
	const char *error = run_trial(search, &contender);

	if (error && (contender.ours || !allocator->soname))
		refuse(EXIT_FAILURE, "%s", error);
	if (allocator->settings && contender.mode != NO_MODE && contender.mode != allocator->mode)
		warnx("leaving out %s: this system does not offer that mode", contender.name);
	else if (!error)
		contenders_add(search->found, contender);
}

static const char *add_library(struct search *search, const char *given)
{
	struct contender contender = from_library(given);
	const char *error = run_trial(search, &contender);

	if (error && access(given, F_OK))
		refuse(BAD_ARGUMENT, "no allocator is found at '%s': %s", given, error);
	if (error)
		refuse(EXIT_FAILURE, "%s", error);
	contender.name = unique_name(search->found, contender.name);
	return contenders_add(search->found, contender)->name;
}

/* False if no allocator and no library of the request has that @name. */
static bool from_name(const struct search *search, const char *name, struct contender *contender)
{
	for (size_t i = 0; i < search->request->nr_libraries; i++) {
		if (!strcasecmp(name, search->library_names[i])) {
			*contender = from_library(search->request->libraries[i]);
			contender->name = search->library_names[i];
			return true;
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(allocators); i++) {
		if (!strcasecmp(name, allocators[i].name)) {
			*contender = from_allocator(&allocators[i]);
			return true;
		}
	}
	return false;
}

/* @option is "[ALLOCATOR:]SETTINGS", and the row's name has both parts. */
static void add_option(struct search *search, const char *option)
{
	char *settings = format("%s", option + strspn(option, BLANKS));
	size_t length = strcspn(settings, ":=" BLANKS);
	struct contender contender;
	const char *error;

	if (from_name(search, format("%.*s", (int)length, settings), &contender))
		settings += length + strspn(settings + length, ":=" BLANKS);
	else
		contender = from_allocator(&allocators[0]);
	for (length = strlen(settings); length && strchr(BLANKS, settings[length - 1]);)
		settings[--length] = '\0';
	error = length ? settings_add(&contender.environment, settings) : "expected settings";
	if (error)
		refuse(BAD_ARGUMENT, "--option '%s': %s", option, error);
	contender.varies = contender.name;
	contender.name = unique_name(search->found,
				     make_readable(format("%s:%s", contender.name, settings)));
	error = run_trial(search, &contender);
	if (error)
		refuse(BAD_ARGUMENT, "%s: %s", contender.name, error);
	contenders_add(search->found, contender);
}

void contenders_find(struct contenders *found, const struct contender_request *request)
{
	struct search search = { .found = found, .request = request };

	for (size_t i = 0; i < ARRAY_SIZE(allocators); i++)
		if (is_wanted(request, &allocators[i]))
			add_if_available(&search, &allocators[i]);
	for (size_t i = 0; i < request->nr_libraries; i++) {
		const char *name = add_library(&search, request->libraries[i]);

		search.library_names[i] = name;
	}
	for (size_t i = 0; i < request->nr_options; i++)
		add_option(&search, request->options[i]);
	check_wanted_were_found(&search);
}
