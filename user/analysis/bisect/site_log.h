/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_ANALYSIS_BISECT_SITE_LOG_H
#define FPMODE_ANALYSIS_BISECT_SITE_LOG_H

#include "agents/rewrite/agent.h"
#include "binary/source/source.h"

/*
 * An instruction that can be rewritten. Its file goes by a hash of its code,
 * because a test script may build it anew, under another name, for every run.
 */
struct site_id {
	uint64_t object;
	uint64_t address;
	/* As in struct changed_site. They have no part in site_order(). */
	uint64_t product;
	uint32_t guesses;
	char callee[11]; /* or empty; the names of maths functions are short */
	bool c_library : 1;
	bool is_cpuid : 1;
};

typedef ARRAY(struct site_id) site_list;

struct site_object {
	uint64_t id;
	char *path;
	int fd; /* keeps it readable after the run has deleted it; or -1 */
	struct source *source; /* once places.c has opened it; or NULL */
};

typedef ARRAY(struct site_object) site_objects;

int site_order(const void *a, const void *b);

/* The id of the file now at @path. Quick when asked again. */
uint64_t site_object_id(const char *path);

/* Carries sites from a supervisor to the process that it is a copy of. */
struct site_log;

/* The caller frees @log even if this fails. */
int site_log_create(struct site_log **log);
void site_log_free(struct site_log *log);

/* The descriptor that site_log_add() needs. */
int site_log_fd(const struct site_log *log);
void site_log_add(struct site_log *log, const struct rewrite_site *changed);

/* Once the writer has ended: each site once, sorted. */
int site_log_read(struct site_log *log, site_list *sites,
		  site_objects *objects);
void site_objects_free(site_objects *objects);

#endif
