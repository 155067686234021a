/* SPDX-License-Identifier: MIT */
/* The files that results go into. */
#ifndef MEASURE_OUTPUT_FILE_H
#define MEASURE_OUTPUT_FILE_H

#include <stdbool.h>
#include <stdio.h>

/* Ends the tool if @path cannot be written, which is better known before measuring than after. */
void output_file_check(const char *path);
/* Has @write fill the file. Returns false after a message, so that other files are still tried. */
bool output_file_write(const char *path, void (*write)(FILE *out, const void *context),
		       const void *context);

#endif
