// SPDX-License-Identifier: LGPL-2.1-or-later
/* Prints the modes of threads, for get and ps. */
#include "base/order.h"
#include "base/util.h"
#include "cli/print/output.h"
#include "cli/print/threads.h"

#define TIDS_SHOWN 8

/* @describe is mode_of_thread() or one of its kin. */
static char *options_of(const struct thread_state *thread,
			typeof(mode_of_thread) describe)
{
	struct mode mode;

	describe(&mode, thread);
	return must(mode_format(&mode));
}

static json_t *thread_json(const struct thread_state *thread)
{
	json_t *raised = json_array();
	char *policy CLEANUP_FREE = options_of(thread, policy_of_thread);
	char *local CLEANUP_FREE = options_of(thread, local_mode_of_thread);

	for_each_choice(exception, setting_table[SETTING_TRAP].choices)
		if (exception->value & thread->registers.raised)
			json_add(raised, json_string(exception->name));
	return json_of({ "tid", json_integer(thread->tid) },
		       { "mode",
			 json_take_text(options_of(thread, mode_of_thread)) },
		       { "registers", json_registers(&thread->registers) },
		       { "policy", json_text(*policy ? policy : NULL) },
		       { "local", json_text(*local ? local : NULL) },
		       { "dormant", json_boolean(thread->dormant) },
		       { "raised", raised });
}

static json_t *process_json(const char *name,
			    const struct thread_state *threads, size_t count)
{
	json_t *list = json_array();

	for (size_t i = 0; i < count; i++)
		json_add(list, thread_json(&threads[i]));
	return json_of({ "pid", json_integer(threads->pid) },
		       { "command", json_text(name) }, { "threads", list });
}

static int compare_modes(const struct thread_state *a,
			 const struct thread_state *b)
{
	int order = memcmp(a->registers.control, b->registers.control,
			   sizeof(a->registers.control));

	order = order ?: memcmp(&a->policy, &b->policy, sizeof(a->policy));
	return order ?: a->dormant - b->dormant;
}

DEFINE_ORDER(compare_threads, struct thread_state,
	     compare_modes(a, b) ?: BY(tid))

static void fill_threads_cell(struct text_table *table,
			      const struct thread_state *group, size_t count,
			      size_t total)
{
	struct error text;

	error_format(&text, count == total ? "%zu" : "%zu of %zu:", count,
		     total);
	for (size_t i = 0; count < total && i < MIN(count, TIDS_SHOWN); i++)
		error_append(&text, "%c%d", i ? ',' : ' ', group[i].tid);
	table_cell(table, "%s%s", text.text,
		   count < total && count > TIDS_SHOWN ? ",..." : "");
}

static void add_row(struct text_table *table, const char *name,
		    const struct thread_state *group, size_t count,
		    size_t total)
{
	char *mode CLEANUP_FREE = options_of(group, mode_of_thread);
	char *policy CLEANUP_FREE = options_of(group, policy_of_thread);
	char *local CLEANUP_FREE = options_of(group, local_mode_of_thread);
	char text[SETTING_TEXT_MAX];
	uint32_t raised = 0;

	for (size_t i = 0; i < count; i++)
		raised |= group[i].registers.raised;
	table_cell(table, "%d", group->pid);
	table_cell(table, "%s", name);
	fill_threads_cell(table, group, count, total);
	if (*local && !group->dormant)
		table_cell(table, "%s (%s in some places)", mode, local);
	else
		table_cell(table, "%s", *mode ? mode : "default");
	for_each_register(r)
		if (register_table[r].arch == HOST_ARCH)
			table_cell(table, "0x%04x",
				   group->registers.control[r]);
	table_cell(table, "%s%s", *policy ? policy : "none",
		   group->dormant ? " (dormant)" : "");
	table_cell(table, "%s",
		   setting_value_text(&setting_table[SETTING_TRAP], raised,
				      text));
}

static void add_process_rows(struct text_table *table, const char *name,
			     struct thread_state *threads, size_t total)
{
	qsort(threads, total, sizeof(*threads), compare_threads);
	for (size_t first = 0, end = 1; first < total; first = end++) {
		while (end < total &&
		       !compare_modes(&threads[first], &threads[end]))
			end++;
		add_row(table, name, &threads[first], end - first, total);
	}
}

void print_threads(const thread_list *threads)
{
	static const struct column columns[] = {
		{ "PID", SCOLS_FL_RIGHT },
		{ "COMMAND", 0 },
		{ "THREADS", 0 },
		{ "MODE", 0 },
#ifdef __x86_64__
		{ "X87-CW", 0 },
		{ "MXCSR", 0 },
#else
		{ "FPCR", 0 },
#endif
		{ "POLICY", 0 },
		{ "RAISED", 0 },
		{},
	};
	struct text_table table = json_wanted ? (struct text_table){} :
						table_create(columns);
	json_t *processes = json_wanted ? json_array() : NULL;

	for (size_t first = 0, end = 1; first < threads->count; first = end++) {
		struct thread_state *process = &threads->items[first];
		char name[80];
		ssize_t length =
			proc_read(process->pid, "comm", name, sizeof(name));

		name[MAX(length, 1) - 1] = '\0';
		while (end < threads->count &&
		       threads->items[end].pid == process->pid)
			end++;
		if (json_wanted)
			json_add(processes,
				 process_json(name, process, end - first));
		else
			add_process_rows(&table, name, process, end - first);
	}
	if (json_wanted)
		json_print(json_pack("{so}", "processes", processes),
			   ANSWER_DONE, stdout);
	else
		table_print(&table, stdout);
}
