// SPDX-License-Identifier: LGPL-2.1-or-later
/* fpmode status: prints what works on this machine. */
#include <sys/utsname.h>

#include "base/util.h"
#include "cli/command.h"
#include "cli/print/output.h"
#include "control/backend.h"

static json_t *json_settings(uint32_t settings)
{
	json_t *names = json_array();

	for_each_setting(id)
		if (settings & SETTING_BIT(id))
			json_add(names, json_string(setting_table[id].name));
	return names;
}

static json_t *json_module(const struct host_status *status)
{
	const struct module_info *info = &status->module_info;
	bool works = !status->module;

	return json_of(
		{ "loaded", json_boolean(status->module != -ENOENT) },
		{ "works", json_boolean(works) },
		{ "reason",
		  json_if(!works, json_text(status->module_error.text)) },
		{ "protocol", json_if(works, json_integer(info->protocol)) },
		{ "policies", json_if(works, json_integer(info->policies)) });
}

/* @reason is NULL if it does. */
static json_t *json_works(const char *reason)
{
	return json_pack("{sb so}", "works", !reason, "reason",
			 json_text(reason));
}

static json_t *json_supervisor(const struct host_status *status)
{
	const char *reason = status->supervisor_error.text;
	json_t *value = json_works(status->supervisor ? reason : NULL);
	int scope = status->yama_scope;

	json_put(value, "yama_scope", json_if(scope >= 0, json_integer(scope)));
	return value;
}

static void print_json(const struct host_status *status,
		       const struct utsname *system)
{
	json_t *registers =
		json_of({ "present", json_settings(status->present) },
			{ "missing", json_settings(status->missing) });

	json_print(json_of({ "version", json_string(VERSION) },
			   { "architecture", json_text(system->machine) },
			   { "kernel", json_text(system->release) },
			   { "backend", json_text(status->backend) },
			   { "module", json_module(status) },
			   { "supervisor", json_supervisor(status) },
			   { "arithmetic", json_works(status->no_arithmetic) },
			   { "registers", registers }),
		   ANSWER_DONE, stdout);
}

static void print_settings(const char *title, uint32_t settings)
{
	if (!settings)
		return;
	fputs(title, stdout);
	for_each_setting(id)
		if (settings & SETTING_BIT(id))
			printf(" --%s", setting_table[id].name);
	putchar('\n');
}

static void print_report(const struct host_status *status,
			 const struct utsname *system)
{
	const char *obstacle = status->no_arithmetic;

	printf("fpmode " VERSION " on Linux %s, %s\n", system->release,
	       system->machine);
	printf("Back end:    %s\n", status->backend ?: "none");
	if (status->module == -ENOENT)
		puts("Module:      not loaded; 'fpmode module load' does that, as root");
	else if (status->module)
		printf("Module:      %s\n", status->module_error.text);
	else
		printf("Module:      loaded, protocol %u; tasks with a policy: %lu\n",
		       status->module_info.protocol,
		       status->module_info.policies);
	printf("Supervisor:  %s\n",
	       status->supervisor ? status->supervisor_error.text : "works");
	if (status->yama_scope > 0)
		printf("Yama:        scope %d, which limits get, set and trace -p to %s\n",
		       status->yama_scope,
		       status->yama_scope > 2 ? "nobody" : "root");
	printf("Arithmetic:  settings %s%s\n",
	       obstacle ? "are refused: " : "work", obstacle ?: "");
	print_settings("Registers:  ", status->present);
	print_settings("CPU lacks:  ", status->missing);
}

static int status_main(struct arguments *args)
{
	struct host_status status;
	struct utsname system;

	if (args->operand_count)
		die_usage(
			"status takes no operand; 'fpmode get PID' shows a process");
	host_status_read(&status);
	uname(&system);
	if (json_wanted)
		print_json(&status, &system);
	else
		print_report(&status, &system);
	return !status.backend;
}

const struct command status_command = {
	.name = "status",
	.summary = "say what works on this machine, and why not",
	.usage = "[--json]",
	.description = "The exit status is 1 if neither back end works.",
	.examples = "fpmode status",
	.options = (const struct command_option[]){ OPTION_JSON, {} },
	.failure_status = 1,
	.main = status_main,
};
