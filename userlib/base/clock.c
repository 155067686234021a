// SPDX-License-Identifier: MIT
/*
 * Time, without libc: its clock_gettime() may be another preload's, which allocates. The coarse
 * clock, which must cost no system call, is the kernel's own function in the vDSO.
 */
#include <elf.h>
#include <sys/auxv.h>
#include <time.h>

#include "base/os.h"
#include "base/syscall.h"

#ifdef __aarch64__
#define VDSO_CLOCK_GETTIME "__kernel_clock_gettime"
#else
#define VDSO_CLOCK_GETTIME "__vdso_clock_gettime"
#endif

static int (*vdso_clock_gettime)(clockid_t clock, struct timespec *now);

/* The whole file is mapped, section headers included, and is linked at address 0. */
void os_find_clock(void)
{
	const char *image = (const char *)getauxval(AT_SYSINFO_EHDR);
	const Elf64_Ehdr *header = (const void *)image;

	for (size_t i = 0; image && i < header->e_shnum; i++) {
		const Elf64_Shdr *sections = (const void *)(image + header->e_shoff);
		const Elf64_Shdr *table = &sections[i];
		const Elf64_Sym *symbols = (const void *)(image + table->sh_offset);

		for (size_t n = 0;
		     table->sh_type == SHT_DYNSYM && n < table->sh_size / sizeof(*symbols); n++) {
			const char *name =
				image + sections[table->sh_link].sh_offset + symbols[n].st_name;

			if (!strcmp(name, VDSO_CLOCK_GETTIME) &&
			    symbols[n].st_value < header->e_shoff)
				vdso_clock_gettime = (void *)(image + symbols[n].st_value);
		}
	}
}

static u64 read_clock_ms(clockid_t clock, bool in_vdso)
{
	struct timespec now = { 0 };

	if (in_vdso)
		vdso_clock_gettime(clock, &now);
	else
		raw_syscall(SYS_clock_gettime, clock, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* The coarse clock reads no cycle counter, which a sandbox may have forbidden. */
u64 os_coarse_ms(void)
{
	return read_clock_ms(CLOCK_MONOTONIC_COARSE, vdso_clock_gettime);
}

u64 os_now_ms(void)
{
	return read_clock_ms(CLOCK_MONOTONIC, false);
}

void os_sleep_ms(u64 duration)
{
	struct timespec span = { (time_t)(duration / 1000), (long)(duration % 1000 * 1000000) };

	raw_syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &span, NULL);
}
