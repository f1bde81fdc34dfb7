// SPDX-License-Identifier: LGPL-2.1-or-later
#include <sys/utsname.h>

#include "cli/command.h"
#include "cli/print/output.h"
#include "control/status.h"

/* NULL if `run` would fail. */
static const char *chosen_backend(const struct host_status *status)
{
	if (!status->module)
		return "module";
	return status->supervisor ? NULL : "ptrace";
}

static const char *rewriting_obstacle(const struct host_status *status)
{
	if (HOST_ARCH != ARCH_X86)
		return "they rewrite x86-64 code";
	return status->supervisor ? "they need the supervisor" : NULL;
}

/* This architecture's register settings that the processor has, or lacks. */
static json_t *register_settings(bool present)
{
	struct cpu cpu = host_cpu();
	json_t *names = json_array();

	for (enum setting_id id = SETTING_X87_PRECISION; id <= SETTING_EBF;
	     id++) {
		struct register_change change =
			setting_change(&setting_table[id], true, cpu.arch);
		bool has = true;

		for_each_register(r)
			has &= !(change.mask[r] & ~cpu.writable[r]);
		if (!register_change_is_empty(&change) && has == present)
			json_add(names, json_string(setting_table[id].name));
	}
	return must(names);
}

static json_t *module_json(const struct host_status *status)
{
	json_t *value = json_object(), *reason = json_null();
	json_t *protocol = json_null(), *policies = json_null();

	if (status->module) {
		reason = json_text(status->module_error.text);
	} else {
		protocol = json_integer(status->module_info.protocol);
		policies = json_integer(status->module_info.policies);
	}
	json_put(value, "loaded", json_boolean(status->module != -ENOENT));
	json_put(value, "works", json_boolean(!status->module));
	json_put(value, "reason", reason);
	json_put(value, "protocol", protocol);
	json_put(value, "policies", policies);
	return value;
}

/* @reason is NULL if it does. */
static json_t *works_json(const char *reason)
{
	return json_pack("{sb so}", "works", !reason, "reason",
			 json_text(reason));
}

static json_t *supervisor_json(const struct host_status *status)
{
	const char *reason = status->supervisor_error.text;
	json_t *value = works_json(status->supervisor ? reason : NULL);
	int scope = status->yama_scope;

	json_put(value, "yama_scope",
		 scope < 0 ? json_null() : json_integer(scope));
	return value;
}

static void print_json(const struct host_status *status,
		       const struct utsname *system)
{
	json_t *value = json_object(), *registers = json_object();

	json_put(registers, "present", register_settings(true));
	json_put(registers, "missing", register_settings(false));
	json_put(value, "version", json_string(VERSION));
	json_put(value, "architecture", json_text(system->machine));
	json_put(value, "kernel", json_text(system->release));
	json_put(value, "backend", json_text(chosen_backend(status)));
	json_put(value, "module", module_json(status));
	json_put(value, "supervisor", supervisor_json(status));
	json_put(value, "arithmetic", works_json(rewriting_obstacle(status)));
	json_put(value, "registers", registers);
	json_print(value, stdout);
}

static void print_settings(const char *title, bool present)
{
	json_t *names = register_settings(present);

	for (size_t i = 0; i < json_array_size(names); i++)
		printf("%s --%s", i ? "" : title,
		       json_string_value(json_array_get(names, i)));
	if (json_array_size(names))
		putchar('\n');
	json_decref(names);
}

static void print_report(const struct host_status *status,
			 const struct utsname *system)
{
	const char *obstacle = rewriting_obstacle(status);

	printf("fpmode " VERSION " on Linux %s, %s\n", system->release,
	       system->machine);
	printf("Back end:    %s\n", chosen_backend(status) ?: "none");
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
	print_settings("Registers:  ", true);
	print_settings("CPU lacks:  ", false);
}

static int status_main(struct arguments *args)
{
	struct host_status status;
	struct utsname system;
	bool json = false;

	while (next_option(args) != -1)
		json = true;
	if (args->operand_count)
		die_usage(
			"status takes no operand; 'fpmode get PID' shows a process");
	host_status_read(&status);
	uname(&system);
	if (json)
		print_json(&status, &system);
	else
		print_report(&status, &system);
	return !chosen_backend(&status);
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
