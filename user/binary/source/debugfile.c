// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Finds a binary's separate debug file, on this machine only. libdwfl's
 * standard search ends by asking the debuginfod servers named in the
 * environment, which would send build ids abroad and stall a stopped program.
 */
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <zlib.h>

#include "base/util.h"
#include "binary/source/dwarf.h"

/* A debug file left from an earlier build would name the wrong lines. */
static bool belongs_to(Dwfl_Module *module, int fd, GElf_Word crc)
{
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	const unsigned char *wanted;
	const void *found;
	GElf_Addr unused;
	int length = dwfl_module_build_id(module, &wanted, &unused);
	bool belongs;

	if (!elf)
		return false;
	if (length > 0) {
		belongs = dwelf_elf_gnu_build_id(elf, &found) == length &&
			  !memcmp(found, wanted, length);
	} else {
		size_t size = 0;
		const void *bytes = elf_rawfile(elf, &size);

		belongs = bytes && crc32_z(0, bytes, size) == crc;
	}
	elf_end(elf);
	return belongs;
}

static int follow_link(Dwfl_Module *module, const char *file, const char *link,
		       GElf_Word crc, char **found)
{
	/* Around the folder of @file, as gdb looks. */
	static const char *const folders[][2] = {
		{ "", "" },
		{ "", "/.debug" },
		{ "/usr/lib/debug", "" },
	};
	char real[PATH_MAX], path[2 * PATH_MAX];

	if (!realpath(file, real))
		return -1;
	for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
		int fd;

		snprintf(path, sizeof(path), "%s%.*s%s/%s", folders[i][0],
			 (int)(strrchr(real, '/') - real), real, folders[i][1],
			 link);
		if (!strcmp(path, real))
			continue;
		fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
		if (fd < 0)
			continue;
		if (belongs_to(module, fd, crc)) {
			*found = strdup(path);
			return fd;
		}
		close(fd);
	}
	errno = 0;
	return -1;
}

static int find_debug_file(Dwfl_Module *module, void **data, const char *name,
			   Dwarf_Addr base, const char *file, const char *link,
			   GElf_Word crc, char **found)
{
	int fd = dwfl_build_id_find_debuginfo(module, data, name, base, file,
					      link, crc, found);

	/* A link without a checksum is dwz's, which libdw follows itself. */
	if (fd >= 0 || !file || !link || !crc)
		return fd;
	return follow_link(module, file, link, crc, found);
}

const Dwfl_Callbacks local_debug_files = {
	.find_debuginfo = find_debug_file,
	.section_address = dwfl_offline_section_address,
};
