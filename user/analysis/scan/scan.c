// SPDX-License-Identifier: LGPL-2.1-or-later
/* Walks files and folders, and examines each binary without running it. */
#include <fcntl.h>
#include <fts.h>
#include <string.h>

#include "analysis/scan/scan.h"
#include "base/util.h"
#include "binary/libc/c_library.h"

static const struct {
	const char *name;
	unsigned int number;
	unsigned int class;
	enum architecture arch;
} machines[] = {
	{ "x86-64", EM_X86_64, ELFCLASS64, ARCH_X86 },
	{ "i386", EM_386, ELFCLASS32, ARCH_X86 },
	{ "aarch64", EM_AARCH64, ELFCLASS64, ARCH_ARM64 },
};

static enum scan_status skip(struct scanned *file, enum scan_status status,
			     const char *why)
{
	return error_set(&file->reason, status, "%s: %s", file->path, why);
}

static bool is_package(const void *start)
{
	/* Zip (wheels, jars), Debian, RPM, gzip, xz and Zstandard. */
	static const char *const marks[] = {
		"PK\3\4",   "!<arch>\ndebian", "\xed\xab\xee\xdb",
		"\x1f\x8b", "\3757zXZ",	       "\x28\xb5\x2f\xfd",
	};

	for (size_t i = 0; i < ARRAY_SIZE(marks); i++)
		if (!memcmp(start, marks[i], strlen(marks[i])))
			return true;
	return false;
}

/* These fields lie alike in both classes. */
static enum scan_status identify(struct scanned *file, int fd)
{
	Elf32_Ehdr header = {};

	if (pread(fd, &header, sizeof(header), 0) < 0)
		return skip(file, SCAN_UNREADABLE, strerror(errno));
	if (file->named && is_package(&header))
		return skip(file, SCAN_UNREADABLE,
			    "an archive; unpack it, and scan the folder");
	if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
		return skip(file, SCAN_NOT_BINARY, "not an ELF file");
	for (size_t i = 0; i < ARRAY_SIZE(machines); i++) {
		if (header.e_ident[EI_DATA] != ELFDATA2LSB ||
		    header.e_machine != machines[i].number ||
		    header.e_ident[EI_CLASS] != machines[i].class)
			continue;
		if (header.e_type != ET_EXEC && header.e_type != ET_DYN)
			return skip(file, SCAN_NOT_BINARY,
				    "not an executable or shared library");
		file->machine = machines[i].name;
		file->arch = machines[i].arch;
		return SCAN_DONE;
	}
	if (file->size < sizeof(header))
		return skip(file, SCAN_UNREADABLE, "truncated");
	return skip(file, SCAN_FOREIGN, "not for x86-64, i386 or AArch64");
}

static enum scan_status read_code(struct scanned *file,
				  const struct binary *binary, bool count)
{
	function_list functions CLEANUP_ARRAY = {};
	int ret = functions_read(binary, &functions);

	if (!ret && functions.count)
		ret = startup_examine(&file->startup, binary, &functions);
	file->counted = count && file->arch == ARCH_X86;
	if (!ret && file->counted)
		ret = c_library_mark(binary, &functions) ?:
			      counts_add(binary, &functions, file->counts);
	if (ret == -ENODATA)
		return skip(
			file, SCAN_UNREADABLE,
			"static and without section headers, so its constructors cannot be found");
	return ret ? skip(file, SCAN_UNREADABLE, strerror(-ret)) : SCAN_DONE;
}

static enum scan_status scan_file(struct scanned *file, bool count)
{
	int fd CLEANUP_CLOSE =
		open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	enum scan_status status;
	struct binary *binary;

	if (fd < 0)
		return skip(file, SCAN_UNREADABLE, strerror(errno));
	status = identify(file, fd);
	if (status)
		return status;
	if (binary_open_fd(&binary, fd, file->path, &file->reason))
		return SCAN_UNREADABLE;
	status = read_code(file, binary, count);
	binary_close(binary);
	return status;
}

/* False for what is not worth a word. */
static bool scan_entry(const FTSENT *entry, struct scanned *file, bool count)
{
	switch (entry->fts_info) {
	case FTS_F:
		file->size = entry->fts_statp->st_size;
		file->status = scan_file(file, count);
		return true;
	case FTS_DEFAULT:
		file->status =
			skip(file, SCAN_NOT_BINARY, "not a regular file");
		return true;
	case FTS_SLNONE:
		file->status =
			skip(file, SCAN_MISSING, "a broken symbolic link");
		return file->named;
	case FTS_DNR:
	case FTS_ERR:
	case FTS_NS:
		file->status =
			skip(file, file->named ? SCAN_MISSING : SCAN_UNREADABLE,
			     strerror(entry->fts_errno));
		return true;
	default:
		return false;
	}
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

static int scan_tree(char *path, bool count, scanned_fn *report, void *context)
{
	char *roots[] = { path, NULL };
	FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR,
			     by_name);
	const FTSENT *entry;
	int ret;

	if (!walk)
		return last_error();
	while (errno = 0, (entry = fts_read(walk))) {
		struct scanned file = { .path = entry->fts_path,
					.named = !entry->fts_level };

		if (scan_entry(entry, &file, count))
			report(&file, context);
	}
	ret = -errno;
	fts_close(walk);
	return ret;
}

int scan(char *const *paths, bool count, scanned_fn *report, void *context)
{
	int ret = 0;

	for (; !ret && *paths; paths++)
		ret = scan_tree(*paths, count, report, context);
	return ret;
}

void scan_totals_add(struct scan_totals *totals, const struct scanned *file)
{
	totals->files[file->status]++;
	totals->changing += file->status == SCAN_DONE &&
			    scanned_changes_mode(file);
	if (totals->check && totals->changing)
		totals->verdict = SCAN_OFFENDS;
	else if (file->status == SCAN_MISSING ||
		 (totals->check && file->named &&
		  file->status == SCAN_UNREADABLE))
		totals->verdict = SCAN_INCOMPLETE;
}
