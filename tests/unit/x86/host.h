/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_TESTS_UNIT_X86_HOST_H
#define FPMODE_TESTS_UNIT_X86_HOST_H

/* The calls of a copier's host that allows everything and records nothing. */
#include "rewrite/x86/copier.h"

static inline bool allow(struct copier_host *host, uint64_t site,
			 const char *callee)
{
	(void)callee;
	(void)host, (void)site;
	return true;
}

static inline void ignore_site(struct copier_host *host,
			       const struct changed_site *site)
{
	(void)host, (void)site;
}

static inline void ignore_notice(struct copier_host *host, const char *text)
{
	(void)host, (void)text;
}

#endif
