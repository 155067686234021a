/* SPDX-License-Identifier: MIT */
/* A terminal that shows one page after another. It is left as it was found, but for the last page. */
#ifndef TOOL_SCREEN_H
#define TOOL_SCREEN_H

#include "base/compiler.h"

struct screen_size {
	size_t rows, columns; /* that a page may use */
};

enum screen_event {
	SCREEN_TIME_UP,
	SCREEN_REDRAW,
	SCREEN_QUIT,
};

/* Whether stdout is a terminal that can move its cursor. */
bool screen_available(void);
void screen_open(void);
struct screen_size screen_size(void);
/* @page is lines of ASCII. What does not fit is cut off. */
void screen_show(const char *page);
/* Waits until now_ms() is @deadline. The key q and Ctrl-C quit. */
enum screen_event screen_wait(u64 deadline);

#endif
