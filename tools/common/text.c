// SPDX-License-Identifier: MIT
#include <err.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#include "text.h"

char *format(const char *pattern, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, pattern);
	if (vasprintf(&text, pattern, arguments) < 0)
		err(1, "vasprintf");
	va_end(arguments);
	return text;
}

struct size_text format_size(int64_t bytes)
{
	return size_text(bytes < 0, bytes < 0 ? -(u64)bytes : (u64)bytes, SIZE_IN_SENTENCE);
}

struct size_text format_size_word(int64_t bytes)
{
	return size_text(bytes < 0, bytes < 0 ? -(u64)bytes : (u64)bytes, SIZE_AS_WORD);
}

/* Not mbrtowc(): glibc before 2.35 may have no UTF-8 locale installed. */
size_t decode_utf8(const char *text, wchar_t *letter)
{
	static const u32 least[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	u32 code = (u8)*text;
	size_t length = code < 0x80 ? 1 : code < 0xc0 ? 0 : code < 0xe0 ? 2 : code < 0xf0 ? 3 : 4;

	if (length > 1)
		code &= 0xff >> length;
	for (size_t i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (text[i] & 0x3f);
	}
	*letter = (wchar_t)code;
	return code < least[length] || code > 0x10ffff || code >> 11 == 0xd800 >> 11 ? 0 : length;
}

bool is_control(wchar_t letter)
{
	return letter < ' ' || (letter >= 0x7f && letter <= 0x9f) || letter == 0x61c ||
	       letter == 0x200e || letter == 0x200f || (letter >= 0x2028 && letter <= 0x202e) ||
	       (letter >= 0x2066 && letter <= 0x2069);
}

void make_printable(char *text, size_t size)
{
	text[size - 1] = '\0';
	for (; *text; text++)
		if ((u8)*text < ' ' || (u8)*text > '~')
			*text = '?';
}

/* The length of the character at @text, or 0 if it is not fit to show. XML forbids U+FFFE and U+FFFF. */
static size_t readable_length(const char *text)
{
	wchar_t letter;
	size_t length = decode_utf8(text, &letter);

	return length && !is_control(letter) && (letter | 1) != 0xffff ? length : 0;
}

char *make_readable(char *text)
{
	for (char *at = text; *at;) {
		size_t length = readable_length(at);

		if (!length)
			*at = '?';
		at += length ?: 1;
	}
	return text;
}

void put_xml_text(FILE *out, const char *text, size_t limit)
{
	for (size_t at = 0, length; text[at]; at += length ?: 1) {
		length = readable_length(text + at);
		if (at + (length ?: 1) > limit)
			break;
		if (!length)
			fputc('?', out);
		else if (strchr("<>&\"", text[at]))
			fprintf(out, "&#%d;", text[at]);
		else
			fwrite(text + at, 1, length, out);
	}
}
