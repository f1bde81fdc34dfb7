// SPDX-License-Identifier: LGPL-2.1-or-later
/* Keeps what a trace has found, by object and address. */
#include "agents/trace/log.h"

#include <fcntl.h>
#include <search.h>

#include "base/file.h"
#include "base/order.h"
#include "base/util.h"

static const uint32_t event_exceptions[EVENT_COUNT] = {
	[EVENT_INPUT] = EXCEPTION_DENORMAL,
	[EVENT_RESULT] = EXCEPTION_UNDERFLOW,
	[EVENT_INVALID] = EXCEPTION_INVALID,
	[EVENT_DIVIDE] = EXCEPTION_DIVIDE,
	[EVENT_OVERFLOW] = EXCEPTION_OVERFLOW,
	[EVENT_CONVERT] = EXCEPTION_INVALID,
};

uint32_t exceptions_of_events(unsigned int events)
{
	uint32_t exceptions = 0;

	for_each_event(e)
		if (events & BIT(e))
			exceptions |= event_exceptions[e];
	return exceptions;
}

unsigned int events_of_exceptions(uint32_t exceptions, enum operation operation)
{
	unsigned int events = 0;

	for_each_event(e)
		if (exceptions & event_exceptions[e])
			events |= BIT(e);
	if (operation == OPERATION_TO_INTEGER)
		return events & ~BIT(EVENT_INVALID);
	return events & ~BIT(EVENT_CONVERT);
}

const struct trace_object *log_object(struct trace_log *log, const char *path)
{
	struct trace_object *object;
	struct stat status = { 0 };
	bool exists = !stat(path, &status) && S_ISREG(status.st_mode);

	array_for_each(known, &log->objects)
		if (!strcmp((*known)->path, path) &&
		    (!exists || file_is_unchanged(&(*known)->status, &status)))
			return *known;
	object = calloc(1, sizeof(*object));
	if (object)
		object->path = strdup(path);
	if (!object || !object->path || array_append(&log->objects, object)) {
		free(object ? object->path : NULL);
		free(object);
		return NULL;
	}
	object->fd = exists ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	object->status = status;
	return object;
}

/* An entry starts with its address, so that serves as a key. */
DEFINE_ORDER(compare_addresses, struct code_address,
	     compare_numbers((uintptr_t)a->object, (uintptr_t)b->object) ?:
		     BY(address))

struct trace_insn *log_insn(struct trace_log *log, struct code_address at)
{
	struct trace_insn **node =
		tfind(&at, &log->insns_by_address, compare_addresses);
	struct trace_insn *insn;

	if (node)
		return *node;
	insn = calloc(1, sizeof(*insn));
	if (!insn || array_append(&log->insns, insn)) {
		free(insn);
		return NULL;
	}
	insn->at = at;
	if (!tsearch(insn, &log->insns_by_address, compare_addresses))
		return NULL;
	return insn;
}

static void keep(void *insn __attribute__((unused)))
{
}

void log_free(struct trace_log *log)
{
	tdestroy(log->insns_by_address, keep);
	array_for_each(insn, &log->insns)
		free(*insn);
	array_for_each(object, &log->objects) {
		close_at_scope_end(&(*object)->fd);
		free((*object)->path);
		free(*object);
	}
	array_free(&log->objects);
	array_free(&log->insns);
	array_free(&log->nans);
	array_free(&log->changes);
	*log = (struct trace_log){ 0 };
}
