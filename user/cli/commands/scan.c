// SPDX-License-Identifier: LGPL-2.1-or-later
/* fpmode scan: its options and its report. */
#include <inttypes.h>

#include "analysis/scan/scan.h"
#include "base/util.h"
#include "cli/command.h"
#include "cli/print/output.h"

#define UNIT_COUNT (TALLY_AVX512 + 1)

static const char *const tally_names[TALLY_COUNT] = {
	"x87", "sse", "avx", "avx512", "fma", "long_double", "to_integer",
};

static const struct column full_columns[] = {
	{ "FILE", 0 },
	{ "MACHINE", 0 },
	{ "UNITS", 0 },
	{ "FMA", SCOLS_FL_RIGHT },
	{ "LONG-DOUBLE", SCOLS_FL_RIGHT },
	{ "TO-INTEGER", SCOLS_FL_RIGHT },
	{ "ON-LOAD", 0 },
	{},
};

static struct scan_totals totals;
static struct text_table table; /* unless it is a check, or JSON */
static json_t *files_json, *skipped_json;

/* What differs from the defaults; or else the defaults that it insists on. */
static char *load_options(const struct scanned *file)
{
	struct fp_state state = fp_state_initial(file->arch);
	struct mode mode;

	fp_state_apply(&state, &file->startup.change);
	mode_from_state(&mode, &state, file->arch);
	if (!mode.named)
		mode_from_change(&mode, &file->startup.change, file->arch);
	return must(mode_format(&mode));
}

static void add_row(const struct scanned *file)
{
	char *options CLEANUP_FREE = load_options(file);
	struct error units = { "" };

	for (int i = 0; i < UNIT_COUNT; i++)
		if (file->counts[i])
			error_append(&units, ",%s", tally_names[i]);
	table_cell(&table, "%s", file->path);
	table_cell(&table, "%s", file->machine);
	if (!file->counted)
		table_cell(&table, "-");
	else
		table_cell(&table, "%s", *units.text ? units.text + 1 : "none");
	for (int i = UNIT_COUNT; i < TALLY_COUNT; i++)
		if (file->counted)
			table_cell(&table, "%" PRIu64, file->counts[i]);
		else
			table_cell(&table, "-");
	if (scanned_changes_mode(file))
		table_cell(&table, "%s", options);
	else if (file->startup.undecided)
		table_cell(&table, "undecided");
	else
		table_cell(&table, "unchanged");
}

static void print_offender(const struct scanned *file)
{
	char *options CLEANUP_FREE = load_options(file);

	print_line(stdout,
		   "%s: loading it sets %s (constructor at 0x%" PRIx64 ")",
		   file->path, options, file->startup.constructor);
}

static json_t *json_file(const struct scanned *file)
{
	json_t *counts = json_if(file->counted, json_object());
	json_t *units = json_if(file->counted, json_array());
	uint64_t constructor = file->startup.constructor;
	bool changes = scanned_changes_mode(file);

	for (int i = 0; file->counted && i < TALLY_COUNT; i++) {
		json_put(counts, tally_names[i], json_integer(file->counts[i]));
		if (i < UNIT_COUNT && file->counts[i])
			json_add(units, json_string(tally_names[i]));
	}
	return json_of({ "path", json_text(file->path) },
		       { "machine", json_string(file->machine) },
		       { "size", json_integer(file->size) }, { "units", units },
		       { "instructions", counts },
		       { "changes_mode", json_boolean(changes) },
		       { "undecided", json_boolean(file->startup.undecided) },
		       { "on_load",
			 json_if(changes, json_take_text(load_options(file))) },
		       { "constructor",
			 json_if(constructor,
				 json_sprintf("0x%" PRIx64, constructor)) });
}

static void report_skipped(const struct scanned *file)
{
	/* A library folder holds thousands of other files. */
	if (file->named || file->status != SCAN_NOT_BINARY) {
		say("%s%s", file->status == SCAN_MISSING ? "" : "skipped ",
		    file->reason.text);
		caveat("%s", file->reason.text);
	}
	if (skipped_json)
		json_add(skipped_json,
			 json_pack("{so so}", "path", json_text(file->path),
				   "reason", json_text(file->reason.text)));
}

static void report_file(const struct scanned *file,
			void *context __attribute__((unused)))
{
	scan_totals_add(&totals, file);
	if (file->status == SCAN_DONE && file->startup.undecided)
		caveat("%s may set a mode that is known only at run time.",
		       file->path);
	if (file->status != SCAN_DONE)
		report_skipped(file);
	else if (files_json)
		json_add(files_json, json_file(file));
	else if (table.scols)
		add_row(file);
	else if (scanned_changes_mode(file))
		print_offender(file);
	else if (file->startup.undecided)
		say("%s: its constructor at 0x%" PRIx64
		    " may set a mode that is known only at run time; see 'fpmode trace'",
		    file->path, file->startup.constructor);
}

static void print_totals(void)
{
	const uint64_t *files = totals.files;
	uint64_t skipped = files[SCAN_NOT_BINARY] + files[SCAN_FOREIGN] +
			   files[SCAN_UNREADABLE];

	if (!totals.check && !skipped)
		return;
	printf("%" PRIu64 " of %" PRIu64
	       " binar%s change%s the mode on loading",
	       totals.changing, files[SCAN_DONE],
	       files[SCAN_DONE] == 1 ? "y" : "ies",
	       totals.changing == 1 ? "s" : "");
	if (skipped)
		printf("; skipped %" PRIu64 " other file%s", skipped,
		       skipped == 1 ? "" : "s");
	puts(".");
}

static void print_json(void)
{
	enum answer outcome = ANSWER_NOT_FOUND;

	if (totals.changing)
		outcome = ANSWER_FOUND;
	else if (totals.verdict == SCAN_INCOMPLETE || !totals.files[SCAN_DONE])
		outcome = ANSWER_INCONCLUSIVE;
	json_print(json_pack("{so so}", "files", files_json, "skipped",
			     skipped_json),
		   outcome, stdout);
}

static int scan_main(struct arguments *args)
{
	static const int statuses[] = {
		[SCAN_OFFENDS] = 1, [SCAN_INCOMPLETE] = EXIT_TROUBLE
	};
	int ret;

	if (!args->operand_count)
		die_usage("no file or folder given");
	if (json_wanted) {
		files_json = json_array();
		skipped_json = json_array();
	} else if (!totals.check) {
		table = table_create(full_columns);
	}
	ret = scan(args->operands, !totals.check, report_file, NULL);
	if (ret)
		die("cannot scan: %s", strerror(-ret));
	if (json_wanted)
		print_json();
	if (!totals.files[SCAN_DONE])
		die("found no x86-64, i386 or AArch64 executable or library to scan");
	if (table.scols)
		table_print(&table, stdout);
	if (!json_wanted)
		print_totals();
	return statuses[totals.verdict];
}

static const struct command_option options[] = {
	{ "check", 'c', NULL,
	  "list only the files that change the mode, and fail if any does",
	  .flag = &totals.check },
	OPTION_JSON,
	{},
};

const struct command scan_command = {
	.name = "scan",
	.summary = "show what binaries compute with, without running them",
	.usage = "[OPTION...] FILE|DIR...",
	.description =
		"For x86-64 and i386 files: their floating-point units, and how many of their\n"
		"instructions are fused multiply-adds, move a long double or convert to an\n"
		"integer. For AArch64 files too: the mode that loading them sets, as -ffast-math\n"
		"and -mpc start-up code does.\n"
		"\n"
		"The exit status is 1 if --check finds such a file, 2 if a name is missing, if\n"
		"--check cannot read a named file or if nothing was scanned; and otherwise 0.",
	.examples = "fpmode scan ./prog\n"
		    "fpmode scan --check debian/tmp/usr/lib",
	.options = options,
	.failure_status = EXIT_TROUBLE,
	.main = scan_main,
};
