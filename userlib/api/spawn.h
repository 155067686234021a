/* SPDX-License-Identifier: MIT */
/* How the library hears of the program's threads, and makes its own. */
#ifndef API_SPAWN_H
#define API_SPAWN_H

/* For the constructor. It calls the loader. */
void spawn_init(void);

#endif
