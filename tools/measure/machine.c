// SPDX-License-Identifier: MIT
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "../common/text.h"
#include "cpus.h"
#include "machine.h"

struct machine {
	const char *cpu; /* NULL where the kernel names no model, as on arm64 */
	int cpus;
	struct utsname system;
	char glibc[32];
};

/* The value in the first line "@name: VALUE" of a file, or NULL. */
static const char *value_in(const char *path, const char *name)
{
	FILE *file = fopen(path, "re");
	char line[256], value[256];
	const char *found = NULL;

	if (!file)
		return NULL;
	while (!found && fgets(line, sizeof(line), file))
		if (!strncmp(line, name, strlen(name)) &&
		    sscanf(line + strlen(name), " : %255[^\n]", value) == 1)
			found = format("%s", value);
	fclose(file);
	return found;
}

double machine_memory(const char *name)
{
	const char *kib = value_in("/proc/meminfo", name);

	return kib ? strtod(kib, NULL) * KiB : NAN;
}

static struct machine describe(void)
{
	struct cpu_mask allowed = cpus_allowed();
	struct machine machine = {
		.cpu = value_in("/proc/cpuinfo", "model name"),
		.cpus = cpus_count(&allowed),
	};
	char version[sizeof(machine.glibc)] = "";

	uname(&machine.system);
	confstr(_CS_GNU_LIBC_VERSION, version, sizeof(version));
	sscanf(version, "glibc %31s", machine.glibc);
	return machine;
}

void machine_put_json(struct json *json)
{
	struct machine machine = describe();

	json_begin_object(json, "machine");
	json_string(json, "cpu", machine.cpu);
	json_unsigned(json, "cpus", machine.cpus);
	json_string(json, "architecture", machine.system.machine);
	json_string(json, "kernel", machine.system.release);
	json_string(json, "glibc", machine.glibc);
	json_end_object(json);
}

const char *machine_in_words(void)
{
	struct machine machine = describe();

	return format("%s, %d CPU%s allowed, %.1f GiB; Linux %s on %s, glibc %s",
		      machine.cpu ?: "An unnamed CPU", machine.cpus, machine.cpus == 1 ? "" : "s",
		      machine_memory("MemTotal") / GiB, machine.system.release,
		      machine.system.machine, machine.glibc);
}
