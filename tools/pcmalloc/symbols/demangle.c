// SPDX-License-Identifier: MIT
/* libiberty's header defines macros that the project has too, so it stays in this file. */
#include <err.h>
#include <libiberty/demangle.h>
#include <stdlib.h>
#include <string.h>

#include "demangle.h"

/* The compiler's copies of a function, such as take_order.isra.0, are one function to its author. */
static void drop_clone_suffixes(char *name)
{
	static const char *const kinds[] = {
		"cold", "constprop", "isra", "llvm", "lto_priv", "part"
	};

	for (char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.')) {
		size_t length = strcspn(dot + 1, ".");

		for (size_t i = 0; i < sizeof(kinds) / sizeof(*kinds); i++) {
			/* Rust's legacy symbols have ".." for "::". */
			if (dot > name && dot[-1] != '.' && length == strlen(kinds[i]) &&
			    !strncmp(dot + 1, kinds[i], length)) {
				*dot = '\0';
				return;
			}
		}
	}
}

char *demangle(const char *symbol)
{
	char *name = strndup(symbol, strcspn(symbol, "@")), *demangled;

	if (!name)
		errx(EXIT_FAILURE, "out of memory");
	drop_clone_suffixes(name);
	/* Rust goes first, since its legacy symbols are valid C++ too. */
	demangled = rust_demangle(name, DMGL_NO_OPTS) ?: cplus_demangle_v3(name, DMGL_PARAMS);
	if (!demangled)
		return name;
	free(name);
	return demangled;
}
