/* SPDX-License-Identifier: MIT */
/* For musl, whose loader takes this name to mean itself. */
#define LIBC_SO "libc.so"
