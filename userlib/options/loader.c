// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#include "base/report.h"
#include "base/syscall.h"
#include "options/loader.h"
#include "options/parser.h"
#include "pcmalloc.h"

#pragma weak pcmalloc_conf

extern void *__libc_stack_end;

void option_loader_init(struct option_loader *loader)
{
	memset(loader, 0, sizeof(*loader));
	for (size_t i = 0; i < option_count; i++) {
		const struct option_info *info = &option_table[i];
		struct option_setting initial = { info, info->initial, span_of(info->words) };

		option_store(&loader->values, &initial);
	}
}

static void reject_source(struct option_loader *loader, const char *source, const char *why)
{
	report_warning("%s: ignored: %s", source, why);
	loader->errors++;
}

bool option_source_fits(struct option_loader *loader, const char *source, size_t length)
{
	if (length > OPTIONS_SOURCE_MAX)
		reject_source(loader, source, "longer than 32 KiB");
	return length <= OPTIONS_SOURCE_MAX;
}

static void load_text(struct option_loader *loader, const char *source, const char *text,
		      size_t length)
{
	struct option_setting setting;
	struct option_parser parser;
	enum option_result result;

	if (!option_source_fits(loader, source, length))
		return;
	if (memchr(text, '\0', length)) {
		reject_source(loader, source, "binary or UTF-16; save it as UTF-8");
		return;
	}
	option_parser_init(&parser, text, length);
	while ((result = option_parse_next(&parser, &setting)) != OPTION_END) {
		if (result == OPTION_GOOD) {
			option_store(&loader->values, &setting);
			loader->source[setting.info - option_table] = source;
			continue;
		}
		if (memchr(text, '\n', length))
			report_warning("%s:%u: %s", source, parser.line, parser.error);
		else
			report_warning("%s: %s", source, parser.error);
		loader->errors++;
	}
}

void option_load_string(struct option_loader *loader, const char *source, const char *text)
{
	if (text)
		load_text(loader, source, text, strlen(text));
}

/* Not inlined, so that a start without the file does not touch this much stack. */
static __noinline void load_file(struct option_loader *loader, const char *path)
{
	char text[OPTIONS_SOURCE_MAX + 1];
	long length = raw_read_file(path, text, sizeof(text));

	if (length >= 0)
		load_text(loader, path, text, length);
	else
		reject_source(loader, path, strerrordesc_np((int)-length));
}

/* Before libc's constructor, as in .preinit_array, the environment is only on the initial stack. */
const char *option_variable(const char *name)
{
	size_t length = strlen(name);
	char **stack = __libc_stack_end;

	if (environ || getauxval(AT_SECURE) || !getauxval(AT_BASE))
		return secure_getenv(name);
	/* Past argc, the arguments and their NULL. */
	for (char **entry = stack + (uintptr_t)*stack + 2; *entry; entry++)
		if (!strncmp(*entry, name, length) && (*entry)[length] == '=')
			return *entry + length + 1;
	return NULL;
}

void option_load_system(struct option_loader *loader, const char *file)
{
	if (file || !raw_syscall(SYS_faccessat, AT_FDCWD, OPTIONS_FILE, F_OK))
		load_file(loader, file ? file : OPTIONS_FILE);
	option_load_string(loader, OPTIONS_VARIABLE, option_variable(OPTIONS_VARIABLE));
}

void options_load(void (*load_first)(struct option_loader *loader))
{
	struct option_loader loader;

	option_loader_init(&loader);
	if (load_first)
		load_first(&loader);
	if (&pcmalloc_conf)
		option_load_string(&loader, "pcmalloc_conf", pcmalloc_conf);
	option_load_system(&loader, NULL);
	options = options_at_start = loader.values;
	/* Errors abort only now, so that "abort" may come after the bad setting. */
	if (loader.errors && options.abort)
		abort();
}
