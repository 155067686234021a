// SPDX-License-Identifier: MIT
/*
 * Left alone, libdw waits 90 s for a silent server, six times for each file, and says nothing.
 * The environment is the only way to steer its client, which reads it at each request.
 */
#include "../commands.h"
#include "debuginfod.h"
#include "profile/build_id.h"

#define URLS "DEBUGINFOD_URLS"
#define TIMEOUT "DEBUGINFOD_TIMEOUT"
/* Time for a server to unpack a large package, and half of what serve allows for an answer. */
#define DEFAULT_TIMEOUT_SECONDS "30"
/* Names no server. An empty list would also hide the files that are in the client's cache. */
#define NO_SERVERS " "

bool debuginfod_is_named(void)
{
	return *(getenv(URLS) ?: "");
}

static u64 begin_search(void)
{
	setenv(TIMEOUT, DEFAULT_TIMEOUT_SECONDS, false);
	setenv("DEBUGINFOD_RETRY_LIMIT", "0", false);
	return now_ms();
}

/* libdw does not tell a timeout from a file that no server has, but the clock does. */
static void end_search(u64 start, int fd)
{
	long timeout = strtol(getenv(TIMEOUT) ?: "", NULL, 10);
	long waited = (now_ms() - start) / 1000;

	if (fd >= 0 || timeout <= 0 || waited < timeout || !debuginfod_is_named() ||
	    !strcmp(getenv(URLS) ?: "", NO_SERVERS))
		return;
	warn_line("a server in " URLS " gave no file in %ld s, so none is asked again; "
		  "remove it, or raise " TIMEOUT,
		  waited);
	setenv(URLS, NO_SERVERS, true);
}

int debuginfod_find_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
			       const char *file, const char *link, GElf_Word link_crc, char **found)
{
	u64 start = begin_search();
	int fd =
		dwfl_standard_find_debuginfo(module, data, name, base, file, link, link_crc, found);

	end_search(start, fd);
	return fd;
}

/* libdw asks the servers in DEBUGINFOD_URLS for a module that has nothing but a build id. */
int debuginfod_download(const char *build_id)
{
	static char *no_folders = "";
	static const Dwfl_Callbacks callbacks = { .debuginfo_path = &no_folders };
	u8 bytes[BUILD_ID_BYTES_MAX];
	Dwfl_Module *module;
	char *path = NULL;
	void *unused = NULL;
	size_t size = 0;
	Elf *elf = NULL;
	Dwfl *session;
	int fd = -1;

	while (size < sizeof(bytes) && strlen(build_id) >= 2 * size + 2 &&
	       sscanf(build_id + 2 * size, "%2hhx", &bytes[size]) == 1)
		size++;
	session = dwfl_begin(&callbacks);
	module = dwfl_report_module(session, "", 0, 1);
	if (size && module && !dwfl_module_report_build_id(module, bytes, size, 0)) {
		fd = debuginfod_find_debug_file(module, &unused, "", 0, NULL, NULL, 0, &path);
		/* A server may have only the program, whose symbol table is better than nothing. */
		if (fd < 0) {
			u64 start = begin_search();

			fd = dwfl_build_id_find_elf(module, &unused, "", 0, &path, &elf);
			end_search(start, fd);
		}
	}
	elf_end(elf);
	free(path);
	dwfl_end(session);
	return fd;
}
