// SPDX-License-Identifier: MIT
/* pcmalloc profile */
#include "../target/target_core.h"
#include "account.h"
#include "core_profile.h"
#include "formats.h"
#include "options/value.h"
#include "process.h"

/* With fewer, there are no two halves to compare. */
#define GROWTH_DUMPS_MIN 3
/* A few samples. */
#define NEXT_TO_NOTHING ((int64_t)MiB)
#define KEEP_COUNTING "; 'pcmalloc set PID profile:on' keeps them going"

struct request {
	struct selection selection;
	const char **files;
	size_t file_count;
	const char *base, *output;
	profile_writer *writer;
	u64 duration_ms;
	bool growth, churn;
	const char *sort;
};

/* NULL for a name that tells nothing. */
static profile_writer *writer_for(const char *path)
{
	static const struct {
		const char *extension;
		profile_writer *writer;
	} formats[] = {
		{ ".folded", profile_write_folded }, { ".heap", profile_write_dump },
		{ ".svg", profile_write_svg },	     { ".txt", profile_write_text },
		{ ".gz", profile_write_pprof },	     { ".pb", profile_write_pprof },
		{ ".pprof", profile_write_pprof },   { ".prof", profile_write_pprof },
	};

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (!strcasecmp(strrchr(path, '.') ?: "", formats[i].extension))
			return formats[i].writer;
	return NULL;
}

static void parse_arguments(struct request *request, int argc, char **argv)
{
	static const struct option flags[] = {
		{ "seconds", required_argument, NULL, 's' },
		{ "output", required_argument, NULL, 'o' },
		{ "base", required_argument, NULL, 'b' },
		{ "growth", no_argument, NULL, 'g' },
		{ "churn", no_argument, NULL, 'c' },
		{ "sort", required_argument, NULL, 'S' },
		{ "folded", no_argument, NULL, 'f' },
		{ "text", no_argument, NULL, 't' },
		{ "sysroot", required_argument, NULL, 'R' },
		SELECTION_FLAGS,
		{ 0 },
	};

	for (int flag; (flag = next_flag(argc, argv, "o:", flags)) != -1;) {
		if (flag == 's')
			request->duration_ms = parse_seconds("--seconds", optarg);
		else if (flag == 'o')
			request->output = optarg;
		else if (flag == 'b')
			request->base = optarg;
		else if (flag == 'g')
			request->growth = true;
		else if (flag == 'c')
			request->churn = true;
		else if (flag == 'S')
			request->sort = optarg;
		else if (flag == 'R')
			images_set_sysroot(optarg);
		else if (!selection_add(&request->selection, flag, optarg))
			request->writer = flag == 'f' ? profile_write_folded : profile_write_text;
	}
	for (int i = optind; i < argc; i++) {
		if (argv[i][strspn(argv[i], "0123456789, \t\r\n")])
			*append(request->files, request->file_count) = argv[i];
		else
			selection_add(&request->selection, SELECT_PID, argv[i]);
	}
	if (!request->writer && request->output)
		request->writer = writer_for(request->output) ?: profile_write_pprof;
	request->writer = request->writer ?: profile_write_text;
	request->output = request->output ?: "-";
}

static void check_request(const struct request *request)
{
	if (!request->file_count && !request->selection.selector_count)
		fail_usage("give at least one process id or dump, or --tree, --name or --cgroup");
	if (request->file_count && request->selection.selector_count)
		fail_usage("give processes or files, not both; '%s' is no process id",
			   request->files[0]);
	if (request->file_count && request->duration_ms != DURATION_UNSET)
		fail_usage("--seconds needs a process id, which '%s' is not", request->files[0]);
	if (!*request->output)
		fail_usage("the name of the output file is empty");
	if (request->growth && request->base)
		fail_usage("give --growth or --base, not both");
	if (request->growth && request->churn)
		fail_usage("give --growth or --churn, not both");
	if (request->sort && !request->churn)
		fail_usage("--sort is for --churn");
	if (request->churn && !request->file_count && request->base)
		fail_usage(
			"--churn takes --base only with files; of a process, it counts from now on");
	if (request->churn && !request->duration_ms)
		fail_usage("--churn needs some time; give --seconds more than 0");
}

static bool sorts_by_calls(const char *key)
{
	struct span word = span_trim(span_of(key));

	if (!same_word(word, span_of("calls")) && !same_word(word, span_of("bytes")))
		fail_usage("bad value '%s' for --sort; it takes calls or bytes", key);
	return same_word(word, span_of("calls"));
}

static void read_files(struct profile *profile, const char *const *paths, size_t count)
{
	const char **dumps = NULL;
	size_t dump_count = 0;

	for (size_t i = 0; i < count; i++) {
		if (names_core(paths[i]))
			profile_read_core(profile, paths[i]);
		else
			*append(dumps, dump_count) = paths[i];
	}
	profile_read_dumps(profile, dumps, dump_count);
	free(dumps);
}

static void check_series(const struct profile *profile)
{
	bool enough = false;

	for (const struct origin *origin = profile->origins; origin; origin = origin->older) {
		enough |= origin->snapshot_count - origin->first_snapshot >= GROWTH_DUMPS_MIN;
		if (origin->first_snapshot)
			warn_line(
				"%s restarted its counts, so %zu earlier dumps are left out" KEEP_COUNTING,
				origin->label, origin->first_snapshot);
	}
	if (!enough)
		fail_usage("--growth needs %d or more dumps of one process; for two, use --base",
			   GROWTH_DUMPS_MIN);
}

/* A steady leak is the same in any two windows, so it would cancel out. */
static void check_base(const struct profile *profile, const struct origin *base)
{
	for (const struct origin *origin = profile->origins; origin != base; origin = origin->older)
		if (origin->pid == base->pid && origin->session && base->session &&
		    origin->session != base->session)
			warn_line(
				"process %d restarted its counts, so this compares two spans of time and hides a steady leak" KEEP_COUNTING,
				base->pid);
}

/* A master process allocates little, though seldom nothing. */
static void point_to_children(pid_t parent)
{
	char *root = format_string("%d", parent);
	struct selection tree = { 0 };
	size_t family;

	selection_add(&tree, SELECT_TREE, root);
	family = selection_scan(&tree);
	if (family > 1)
		warn_line(
			"processes under it run on pcmalloc too (%zu); try: pcmalloc profile --tree %d",
			family - 1, parent);
	free(root);
}

static void explain_emptiness(const struct profile *profile, const struct selection *selection)
{
	if (!profile->sample_count && !account_growth(profile))
		warn_line("the profile is empty: %s %s too little while sampled",
			  selection_is_bare(selection) ? profile->origins->label : "the processes",
			  profile->kind == PROFILE_GROWTH ? "kept" : "allocated");
	if (profile->covered < NEXT_TO_NOTHING && selection_is_bare(selection))
		point_to_children(selection->targets->pid);
}

static void describe_file(const struct profile *profile, const struct request *request)
{
	char *coverage = profile_coverage(profile);

	if (coverage)
		warn_line("%s", coverage);
	free(coverage);
	if (profile_blind_spot(profile))
		warn_line("%s", profile_blind_spot(profile));
	if (request->writer == profile_write_pprof && !writer_for(request->output))
		warn_line("%s is for pprof; other formats go by .svg, .heap, .folded and .txt",
			  request->output);
	account_print(profile, stderr);
}

int cmd_profile(int argc, char **argv)
{
	static struct request request = { .duration_ms = DURATION_UNSET };
	static struct profile profile;
	struct origin *base = NULL;
	int code = EXIT_SUCCESS;

	parse_arguments(&request, argc, argv);
	check_request(&request);
	profile_check_output(request.output);
	profile.kind = request.growth ? PROFILE_GROWTH :
		       request.churn  ? PROFILE_CHURN :
		       request.base   ? PROFILE_CHANGE :
					PROFILE_IN_USE;
	profile.by_calls = request.churn && sorts_by_calls(request.sort ?: "calls");
	if (request.base) {
		read_files(&profile, &request.base, 1);
		base = profile.origins;
		base->subtracted = true;
	}
	if (request.file_count) {
		read_files(&profile, request.files, request.file_count);
		if (request.growth)
			check_series(&profile);
	} else {
		selection_open(&request.selection);
		profile_watch(&profile, &request.selection, request.duration_ms);
		code = selection_report(&request.selection);
	}
	if (base)
		check_base(&profile, base);
	profile_finish(&profile);
	if (!profile.origin_count)
		return code;
	profile_save(&profile, request.writer, request.output);

	if (request.writer != profile_write_text && strcmp(request.output, "-") != 0)
		describe_file(&profile, &request);
	if (!request.file_count)
		explain_emptiness(&profile, &request.selection);
	return code;
}
