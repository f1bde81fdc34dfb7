// SPDX-License-Identifier: LGPL-2.1-or-later
/* fpmode list: shows the platforms and settings, or explains one mode. */
#include "base/util.h"
#include "cli/command.h"
#include "cli/print/output.h"
#include "mode/fields.h"

static const char *const group_names[] = {
	[GROUP_PLATFORM] = "platform",
	[GROUP_REGISTER] = "register",
	[GROUP_ARITHMETIC] = "arithmetic",
	[GROUP_SCOPE] = "scope",
};

static bool works_here(enum setting_id id, uint32_t value)
{
	struct cpu cpu = host_cpu();
	struct mode mode;
	struct plan plan;

	mode_init(&mode);
	mode_put(&mode, SETTING_ROUND, ROUND_UP); /* for --hold to keep */
	mode_put(&mode, id, value);
	return !mode_resolve(&mode, &cpu, &plan, NULL);
}

static bool setting_works_here(enum setting_id id)
{
	const struct setting *setting = &setting_table[id];

	if (setting->syntax == SYNTAX_REGISTER)
		return works_here(id,
				  register_table[id - SETTING_X87_CW].initial);
	return works_here(id,
			  setting->choices ? setting->choices[0].value : true);
}

static json_t *platform_json(const struct choice *platform)
{
	return json_of(
		{ "name", json_string(platform->name) },
		{ "options", json_string(platform->options) },
		{ "help", json_string(platform->help) },
		{ "available",
		  json_boolean(works_here(SETTING_LIKE, platform->value)) });
}

static json_t *setting_json(enum setting_id id)
{
	const struct setting *setting = &setting_table[id];
	json_t *values = json_array();

	for_each_choice(choice, setting->choices)
		json_add(values, json_string(choice->name));
	return json_of(
		{ "name", json_string(setting->name) },
		{ "kind", json_string(group_names[setting->group]) },
		{ "synopsis", json_take_text(setting_synopsis(setting)) },
		{ "values", values }, { "help", json_string(setting->help) },
		{ "available", json_boolean(setting_works_here(id)) });
}

static json_t *catalogue_json(void)
{
	json_t *platforms = json_array(), *settings = json_array();

	for_each_choice(platform, platform_table)
		json_add(platforms, platform_json(platform));
	for (enum setting_id id = SETTING_LIKE + 1; id < SETTING_COUNT; id++)
		json_add(settings, setting_json(id));
	return json_pack("{so so}", "platforms", platforms, "settings",
			 settings);
}

static void value_cell(struct text_table *table, const json_t *value)
{
	if (json_is_integer(value))
		table_cell(table, "%lld", json_integer_value(value));
	else if (json_is_string(value))
		table_cell(table, "%s", json_string_value(value));
	else
		table_cell(table, json_is_true(value) ? "yes" : "no");
}

/* Print @rows, whose objects have a member for each of @keys. */
static void print_rows(const json_t *rows, const struct column *columns,
		       const char *const *keys)
{
	struct text_table table = table_create(columns);

	for (size_t i = 0; i < json_array_size(rows); i++) {
		const json_t *object = json_array_get(rows, i);

		for (size_t n = 0; columns[n].title; n++)
			value_cell(&table, json_object_get(object, keys[n]));
	}
	table_print(&table, stdout);
}

static void print_catalogue(const json_t *catalogue)
{
	print_rows(json_object_get(catalogue, "platforms"),
		   (const struct column[]){ { "--like=", 0 },
					    { "HERE", 0 },
					    { "PLATFORM", SCOLS_FL_WRAP },
					    { "OPTIONS", SCOLS_FL_WRAP },
					    {} },
		   (const char *const[]){ "name", "available", "help",
					  "options" });
	putchar('\n');
	print_rows(json_object_get(catalogue, "settings"),
		   (const struct column[]){ { "SETTING", 0 },
					    { "KIND", 0 },
					    { "HERE", 0 },
					    { "MEANING", SCOLS_FL_WRAP },
					    {} },
		   (const char *const[]){ "synopsis", "kind", "available",
					  "help" });
}

static json_t *field_json(const struct field *field, uint32_t bits,
			  uint32_t named)
{
	unsigned int content = field_value(field, bits), low = field->shift;
	json_t *span = field->width > 1 ? json_sprintf("%u-%u", low,
						       low + field->width - 1) :
					  json_sprintf("%u", low);

	return json_of({ "bits", span }, { "name", json_string(field->name) },
		       { "value", json_integer(content) },
		       { "named", json_boolean(field_value(field, named)) },
		       { "meaning", json_string(field->meanings[content]) });
}

static json_t *register_json(enum fp_register r, uint32_t bits, uint32_t named)
{
	json_t *fields = json_array();

	for (const struct field *field = register_fields(r); field->name;
	     field++)
		json_add(fields, field_json(field, bits, named));
	return json_of({ "name", json_string(register_table[r].name) },
		       { "title", json_string(register_table[r].title) },
		       { "value", json_sprintf("0x%04x", bits) },
		       { "fields", fields });
}

/* Resolve @mode for a processor with everything, of this kind if it can. */
static enum architecture resolve_anywhere(const struct mode *mode,
					  struct plan *plan)
{
	enum architecture other = HOST_ARCH == ARCH_X86 ? ARCH_ARM64 : ARCH_X86;
	enum architecture order[] = { HOST_ARCH, other };
	struct error error;

	for (size_t i = 0; i < ARRAY_SIZE(order); i++) {
		struct cpu cpu = { .arch = order[i] };

		for_each_register(r)
			if (register_table[r].arch == cpu.arch)
				cpu.writable[r] = register_table[r].control;
		if (mode_resolve(mode, &cpu, plan, i ? NULL : &error))
			continue;
		if (plan_check(plan, &error))
			break;
		return cpu.arch;
	}
	die("%s", error.text);
}

/* Named settings that give the same as @mode: no platform or raw value. */
static json_t *meaning_json(const struct mode *mode,
			    const struct fp_state *state,
			    enum architecture arch)
{
	struct mode expanded = *mode, meaning;

	mode_expand_platform(&expanded);
	mode_from_state(&meaning, state, arch);
	if (mode_names(&expanded, SETTING_X87) &&
	    !mode_names(&expanded, SETTING_X87_PRECISION))
		mode_unset(&meaning, SETTING_X87_PRECISION);
	for_each_setting(id)
		if (mode_is_arithmetic(&expanded, id) &&
		    mode_names(&expanded, id))
			mode_put(&meaning, id, expanded.value[id]);
	return json_mode(&meaning);
}

static json_t *refusal_json(const struct mode *mode)
{
	struct error refusal;
	struct plan plan;

	if (!plan_for_host(mode, &plan, &refusal))
		return json_null();
	return json_text(refusal.text);
}

static json_t *explanation_json(const struct mode *mode)
{
	json_t *registers = json_array();
	struct plan plan;
	enum architecture arch = resolve_anywhere(mode, &plan);
	struct fp_state state = fp_state_initial(arch);

	fp_state_apply(&state, &plan.registers);
	for_each_register(r) {
		uint32_t ignored = register_table[r].ignored,
			 value = state.control[r];

		/* Show a pasted value as it was, status flags and all. */
		if (mode_names(mode, SETTING_X87_CW + r))
			value = (value & ~ignored) |
				(mode->value[SETTING_X87_CW + r] & ignored);
		if (plan.registers.mask[r])
			json_add(registers,
				 register_json(r, value,
					       plan.registers.mask[r]));
	}
	return json_of({ "mode", json_mode(mode) },
		       { "means", meaning_json(mode, &state, arch) },
		       { "refused", refusal_json(mode) },
		       { "registers", registers });
}

static const char *member(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

static void print_explanation(const json_t *explanation)
{
	const json_t *registers = json_object_get(explanation, "registers");
	const char *means = member(explanation, "means");

	printf("Means: %s\n", *means ? means : "the defaults");
	if (member(explanation, "refused"))
		printf("Not here: %s\n", member(explanation, "refused"));
	for (size_t i = 0; i < json_array_size(registers); i++) {
		const json_t *item = json_array_get(registers, i);

		printf("\n%s = %s\n", member(item, "title"),
		       member(item, "value"));
		print_rows(json_object_get(item, "fields"),
			   (const struct column[]){ { "BITS", SCOLS_FL_RIGHT },
						    { "FIELD", 0 },
						    { "VALUE", SCOLS_FL_RIGHT },
						    { "NAMED", 0 },
						    { "MEANING", 0 },
						    {} },
			   (const char *const[]){ "bits", "name", "value",
						  "named", "meaning" });
	}
}

static int list_main(struct arguments *args)
{
	json_t *result;

	if (args->operand_count)
		die_usage("list takes settings, such as --like=%s",
			  args->operands[0]);
	if (args->mode.named)
		result = explanation_json(&args->mode);
	else
		result = must(catalogue_json());
	if (json_wanted)
		json_print(json_incref(result), ANSWER_DONE, stdout);
	else if (args->mode.named)
		print_explanation(result);
	else
		print_catalogue(result);
	json_decref(result);
	return 0;
}

const struct command list_command = {
	.name = "list",
	.summary =
		"show the platforms and settings, or explain a mode bit by bit",
	.usage = "[MODE] [--json]",
	.examples = "fpmode list\n"
		    "fpmode list --mxcsr=0x9fc0\n"
		    "fpmode list --like=delphi",
	.options = (const struct command_option[]){ OPTION_JSON, {} },
	.flags = TAKES_MODE,
	.failure_status = EXIT_LAUNCHER_FAILED,
	.main = list_main,
};
