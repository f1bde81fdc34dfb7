// SPDX-License-Identifier: LGPL-2.1-or-later
/* Tells from its file what a program will do to a supervisor or a mode. */
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>

#include "base/util.h"
#include "binary/elf/symbols.h"
#include "binary/elf/traits.h"

/* They compute the program's floating point themselves, from their own state. */
static const char *const emulators[] = {
	"valgrind",	 "valgrind.bin",  "*-amd64-linux", "*-x86-linux",
	"*-arm64-linux", "qemu-i386*",	  "qemu-x86_64*",  "qemu-aarch64*",
	"qemu-arm*",	 "qemu-system-*",
};

static void note_symbol(struct program_traits *traits, const char *name,
			const GElf_Sym *symbol)
{
	traits->uses_ptrace |= !strcmp(name, "ptrace") &&
			       symbol->st_shndx == SHN_UNDEF;
	traits->checks_leaks |= !strcmp(name, "__asan_init") ||
				!strcmp(name, "__lsan_init");
	traits->switches_contexts |= !strcmp(name, "swapcontext") ||
				     !strcmp(name, "jump_fcontext");
	traits->is_jvm |= !strcmp(name, "JLI_Launch") ||
			  !strcmp(name, "JNI_CreateJavaVM");
}

void program_traits_read(struct program_traits *traits, const char *path,
			 const char *name)
{
	int fd CLEANUP_CLOSE = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	const char *base = basename(name);
	GElf_Ehdr header;
	Elf *elf;

	*traits = (struct program_traits){
		.is_fpmode = !strcmp(base, "fpmode") ||
			     !strcmp(base, "fpmode-tools"),
	};
	for (size_t i = 0; i < ARRAY_SIZE(emulators); i++)
		traits->is_emulator |= !fnmatch(emulators[i], base, 0);

	elf_version(EV_CURRENT);
	elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ_MMAP, NULL);
	if (elf && gelf_getehdr(elf, &header)) {
		traits->machine = header.e_machine;
		for_each_symbol(walk, elf, true)
			note_symbol(traits, walk.name, &walk.entry);
	}
	elf_end(elf);
	traits->uses_ptrace &= !traits->is_fpmode;
}

static bool privileges_are_honoured(const char *path)
{
	struct statvfs mount;

	return !statvfs(path, &mount) && !(mount.f_flag & ST_NOSUID) &&
	       prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) != 1;
}

bool file_grants_capabilities(const char *path)
{
	return getuid() && getxattr(path, "security.capability", NULL, 0) > 0 &&
	       privileges_are_honoured(path);
}

bool file_grants_privileges(const char *path)
{
	const mode_t setgid = S_ISGID | S_IXGRP;
	struct stat file;

	if (stat(path, &file))
		return false;
	if ((file.st_mode & S_ISUID && file.st_uid != getuid()) ||
	    ((file.st_mode & setgid) == setgid && file.st_gid != getgid()))
		return privileges_are_honoured(path);
	return file_grants_capabilities(path);
}
