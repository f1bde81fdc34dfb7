/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_TESTS_VM_PROGRAMS_COMMON_H
#define FPMODE_TESTS_VM_PROGRAMS_COMMON_H

#include <err.h>
#include <stdlib.h>

#include "base/util.h"
#include "main-register.h"
#include "module/module.h"

#define NOBODY 65534

static inline struct register_change flush_change(void)
{
	return (struct register_change){
		.mask[MAIN_REGISTER] = BIT(FLUSH_SHIFT),
		.value[MAIN_REGISTER] = BIT(FLUSH_SHIFT),
	};
}

static inline struct module *must_open(void)
{
	struct module *module;
	struct error error;

	if (module_open(&module, &error))
		errx(1, "%s", error.text);
	return module;
}

static inline long number(const char *text)
{
	return strtol(text, NULL, 0);
}

static inline int ignore_thread(const struct thread_state *thread,
				void *context)
{
	(void)thread;
	(void)context;
	return 0;
}

#endif
