/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_SUPERVISOR_SPACE_FILES_H
#define FPMODE_SUPERVISOR_SPACE_FILES_H

#include "binary/elf/linking.h"
#include "binary/libc/entries.h"
#include "supervisor/space/maps.h"

/* An ELF file, and what is known of it. All the processes that map it share this. */
struct mapped_file {
	struct binary *binary;
	struct loader loader;
	uint64_t libc[LIBC_FUNCTIONS];
	void *data[AGENTS_MAX];

	/* The rest is the core's. */
	unsigned int references;
	bool is_released;
	struct stat identity;
	TAILQ_ENTRY(mapped_file) spare_link;
};

struct file_cache {
	void *by_identity; /* for tsearch() */
	/* Those that no process maps, kept for the next. The oldest is first. */
	TAILQ_HEAD(, mapped_file) spares;
	unsigned int spare_count;
};

/* A reference to the file behind @mapping. */
int file_get(const struct task *task, const struct mapping *mapping,
	     struct mapped_file **file);
/* The same for what snapshot_write() has given. */
int file_of_snapshot(struct supervisor *supervisor, int fd, const char *name,
		     struct mapped_file **file);
void file_put(struct supervisor *supervisor, struct mapped_file *file);

/* The agents have read it through. What they need later is read again. */
void file_release_pages(struct mapped_file *file);

/* Close all but @kept of the files that have no references. */
void files_trim(struct supervisor *supervisor, unsigned int kept);

#endif
