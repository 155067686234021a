// SPDX-License-Identifier: MIT
#include "findings.h"

/* Of "10239.9 MiB". */
#define BYTES_WIDTH 11
#define INDENT (BYTES_WIDTH + 2)
#define LINE_WIDTH 100

/* The cursor is at the indent. A command in quotes is never broken, so that it can be copied. */
static void print_wrapped(const char *text)
{
	for (size_t column = INDENT; *text; text += *text == ' ') {
		size_t length = *text == '\'' ? 1 + strcspn(text + 1, "'") : 0;

		length += strcspn(text + length, " ");
		if (column > INDENT && column + 1 + length > LINE_WIDTH)
			column = printf("\n%*s", INDENT, "") - 1;
		else if (column > INDENT)
			column += printf(" ");
		column += printf("%.*s", (int)length, text);
		text += length;
	}
	putchar('\n');
}

static void print_finding(const struct finding *finding, bool name_process)
{
	char *advice = format("Try: %s", finding->advice);

	printf("%*s  ", BYTES_WIDTH,
	       finding->bytes ? format_size((long)finding->bytes).text : "speed");
	if (name_process) {
		printf("In process %d (%s)", finding->reading->pid, finding->reading->target->name);
		if (finding->processes > 1)
			printf(", and alike in %zu more", finding->processes - 1);
		printf(":\n%*s", INDENT, "");
	}
	print_wrapped(finding->cause);
	printf("%*s", INDENT, "");
	print_wrapped(advice);
	free(advice);
}

void findings_print_text(const struct findings *findings, bool name_process)
{
	puts(findings->count ? "findings, the largest first:" :
			       "findings: none; the memory looks healthy");
	for (size_t i = 0; i < findings->count; i++)
		print_finding(&findings->list[i], name_process);
}

void findings_print_json(const struct findings *findings, bool name_process, struct json *json)
{
	json_begin_array(json, "findings");
	for (size_t i = 0; i < findings->count; i++) {
		const struct finding *finding = &findings->list[i];

		json_begin_object(json, NULL);
		json_string(json, "kind", finding->kind);
		json_unsigned(json, "bytes", finding->bytes);
		json_string(json, "cause", finding->cause);
		json_string(json, "advice", finding->advice);
		if (name_process) {
			json_unsigned(json, "pid", finding->reading->pid);
			json_unsigned(json, "processes", finding->processes);
		}
		json_end_object(json);
	}
	json_end_array(json);
}
