/* SPDX-License-Identifier: MIT */
/* With the option "check": each block's exact size and history, and a red zone after it. */
#ifndef DEBUG_LEDGER_H
#define DEBUG_LEDGER_H

#include "base/compiler.h"

/* The least red zone after a block. */
#define RED_ZONE_BYTES 16

/* At start-up: has pages/ tell us of the misuse that it finds. */
void ledger_init(void);

/* Enters a new block, of whose @usable bytes the program has @size. Out of memory, leaves it out. */
void ledger_open(char *block, size_t size, size_t usable);

/* The size that live @block was entered with, or else @usable. */
size_t ledger_size(const void *block, size_t usable);

/* For a live block that is about to be freed or resized. Reports an overflow, and aborts. */
void ledger_close(const char *block, size_t usable);

/* Undoes ledger_close(), after a resize that failed. */
void ledger_reopen(char *block, size_t usable);

#endif
