// SPDX-License-Identifier: LGPL-2.1-or-later
/* Put every function of some files through every pass, and verify each copy. */
#include <err.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "../unit/x86/host.h"
#include "rewrite/x86/copier/prefilter.h"
#include "rewrite/x86/passes/count.h"
#include "rewrite/x86/passes/list.h"
#include "rewrite/x86/passes/system_calls.h"
#include "verify.h"

#define USAGE                                                 \
	"usage: verify [-p] [-m MODE] [-f ADDRESS] FILE...\n" \
	"  -p          the placebo of each mode\n"            \
	"  -m MODE     only the mode of this name\n"          \
	"  -f ADDRESS  only the function there, listed after each pass\n"

#define EVEX_PREFIX 0x62
#define BIAS 0x555555554000
#define COPY_GAP (64 << 20)
#define ALL_FEATURES (2 * FEATURE_AVX512 - 1)
#define ARM64                                                                 \
	.of[SETTING_FMA] = FMA_FUSE, .of[SETTING_CONVERT] = CONVERT_SATURATE, \
	.of[SETTING_NAN] = true

static struct pass counting_pass;

/* Between them they have every pass, alone or on the output of others. */
static struct mode_row {
	const char *name;
	const struct pass *pass; /* in place of those of @arithmetic */
	struct pass_list passes;
	struct scanner scanner;
	struct arithmetic arithmetic;
	bool has_arrival; /* control has turned up at an unforeseen place */
} modes[] = {
	{ .name = "arm64", .arithmetic = { ARM64 } },
	{ .name = "x87", .arithmetic = { .of[SETTING_X87] = true } },
	{ .name = "stacked",
	  .arithmetic = { .of[SETTING_X87] = true,
			  .of[SETTING_FLOAT_STORE] = FLOAT_STORE_FLOAT,
			  .of[SETTING_FMA] = FMA_SPLIT,
			  .of[SETTING_CONVERT] = CONVERT_UNSIGNED,
			  .of[SETTING_NAN] = true,
			  .of[SETTING_HIDE_CPU] = ALL_FEATURES },
	  .has_arrival = true },
	{ .name = "split", .arithmetic = { .of[SETTING_FMA] = FMA_SPLIT } },
	{ .name = "random",
	  .arithmetic = { .of[SETTING_ROUND] = ROUND_RANDOM } },
	{ .name = "stochastic",
	  .arithmetic = { .of[SETTING_FMA] = FMA_SPLIT,
			  .of[SETTING_NAN] = true,
			  .of[SETTING_ROUND] = ROUND_STOCHASTIC } },
	{ .name = "precision",
	  .arithmetic = { .of[SETTING_PRECISION] = FORMAT_HALF } },
	/* --flush --round=up; see arithmetic_local_controls(). */
	{ .name = "local", .arithmetic = { .of[SETTING_MXCSR] = 0xe040c040 } },
	{ .name = "count", .pass = &counting_pass },
	{ .name = "calls", .pass = &signal_calls_pass },
	{ .name = "copy", .pass = &copy_pass },
};

static struct {
	const char *only_mode;
	uint64_t only_address;
	bool is_placebo;
	uint64_t files, bytes, functions, copies, refusals, findings;
} run;

struct host {
	struct copier_host base;
	uint64_t address;
};

void report(struct subject *subject, uint64_t address, const char *format, ...)
{
	va_list args;

	if (subject->has_finding)
		return;
	subject->has_finding = true;
	run.findings++;
	printf("%s+%#" PRIx64 " (-m %s -f %#" PRIx64 "): ",
	       subject->binary->path, address - subject->bias, subject->mode,
	       subject->function->address);
	va_start(args, format);
	vprintf(format, args);
	va_end(args);
	putchar('\n');
}

static void show(struct copier_host *host, const char *line)
{
	(void)host;
	puts(line);
}

static uint64_t allocate(struct copier_host *host, size_t size, bool executable)
{
	(void)size;
	return container_of(host, struct host, base)->address +
	       (executable ? 0 : COPY_GAP);
}

static long assign_counter(struct count_sink *sink, const struct binary *binary,
			   uint64_t address, enum operation operation)
{
	(void)sink, (void)binary, (void)operation;
	return (long)(address % COUNTERS_MAX);
}

static uint32_t any_instruction(const struct subject *subject)
{
	const effects_list *code = subject->original;
	uint64_t choice = subject->function->address / 16 * 2654435761;

	return code->items[choice % code->count].address - code->items->address;
}

static void verify_copy(struct subject *subject, const struct mode_row *mode,
			struct source **source)
{
	uint32_t arrival = any_instruction(subject);
	struct host host = {
		{ .allows = allow,
		  .changed = ignore_site,
		  .notice = ignore_notice,
		  .show = show,
		  .allocate = allocate },
		roundup(subject->bias + subject->binary->end, COPY_GAP),
	};
	struct copier_job job = {
		.subject = { .arithmetic = &mode->arithmetic,
			     .binary = subject->binary,
			     .function = subject->function,
			     .bias = subject->bias,
			     .compiler = compiler_presumed(subject->function),
			     .is_placebo = run.is_placebo },
		.functions = subject->survey->functions,
		.passes = &mode->passes,
		.host = &host.base,
		.source = source,
		.arrivals = &(offset_list){ &arrival, mode->has_arrival, 1 },
		.trampoline = subject->trampoline,
		.dumps = run.only_address,
	};
	const char *refusal;
	struct copy copy;
	int ret = copy_function(&job, &copy, &refusal);

	subject->copy = &copy;
	subject->mode = mode->name;
	subject->has_finding = false;
	run.refusals += ret == -ENOTSUP;
	if (ret && ret != -ENOTSUP) {
		report(subject, subject->original->items->address,
		       "the copier fails: %s", refusal ?: strerror(-ret));
	} else if (!ret && copy.bytes.count) {
		run.copies++;
		verify_patches(subject);
		verify_flow(subject);
	}
	subject->copy = NULL;
	copy_free(&copy);
}

static bool is_candidate(const struct mode_row *mode, const uint8_t *bytes,
			 size_t size)
{
	if (run.only_mode && strcmp(run.only_mode, mode->name) != 0)
		return false;
	if (mode->pass && mode->pass->is_candidate)
		return mode->pass->is_candidate(bytes, size);
	return scanner_matches(&mode->scanner, bytes, size);
}

/* The passes know AVX-512 only where it can run. */
static bool can_run(const effects_list *code)
{
	array_for_each(effects, code)
		if (effects->bytes[0] == EVEX_PREFIX && lanes_present() < LANES)
			return false;
	return code->count;
}

static void verify_function(struct subject *subject, struct source **source)
{
	const struct function *function = subject->function;
	const uint8_t *bytes = binary_bytes(subject->binary, function->address,
					    function->size);
	effects_list code = { 0 };

	run.functions++;
	subject->original = &code;
	for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
		if (!is_candidate(&modes[i], bytes, function->size))
			continue;
		if (!code.count)
			effects_of_function(&code, subject->binary, function,
					    subject->bias);
		if (can_run(&code))
			verify_copy(subject, &modes[i], source);
	}
	subject->original = NULL;
	array_free(&code);
}

static void verify_binary(const struct binary *binary)
{
	bool is_fixed = binary->header.e_type == ET_EXEC;
	function_list functions = { 0 };
	struct source *source = NULL;
	struct survey survey;
	struct subject subject = {
		.binary = binary,
		.survey = &survey,
		.bias = is_fixed ? 0 : BIAS,
		/* As the supervisor would choose, below the file or above it. */
		.trampoline = is_fixed ? 0x6161cccc : (int32_t)0xcccccccc,
	};

	if (functions_read(binary, &functions))
		errx(2, "cannot list the functions of %s", binary->path);
	survey_file(&survey, binary, &functions);
	run.files++;
	run.bytes += binary->size;
	array_for_each(function, &functions) {
		subject.function = function;
		if (!run.only_address ||
		    function == functions_find(&functions, run.only_address))
			verify_function(&subject, &source);
	}
	source_close(source);
	survey_free(&survey);
	array_free(&functions);
}

/* What is not an x86-64 program or library is passed over. */
static void verify_file(const char *path)
{
	struct binary *binary;
	struct error error;
	int ret = binary_open(&binary, path, &error);

	if (ret == -ENOEXEC)
		return;
	if (ret)
		errx(2, "%s", error.text);
	if (binary->header.e_machine == EM_X86_64 &&
	    binary->header.e_ident[EI_CLASS] == ELFCLASS64)
		verify_binary(binary);
	binary_close(binary);
}

static void prepare_modes(void)
{
	static struct count_sink sink = { assign_counter };

	counting_pass = count_pass(&sink);
	for (struct mode_row *mode = modes; mode < modes + ARRAY_SIZE(modes);
	     mode++) {
		if (mode->pass)
			mode->passes.passes[mode->passes.count++] = mode->pass;
		passes_select(&mode->passes, &mode->arithmetic);
		scanner_init(&mode->scanner, &mode->passes, false);
	}
}

int main(int argc, char **argv)
{
	for (int option; (option = getopt(argc, argv, "m:f:p")) != -1;) {
		if (option == 'm')
			run.only_mode = optarg;
		else if (option == 'f')
			run.only_address = strtoull(optarg, NULL, 16);
		else if (option == 'p')
			run.is_placebo = true;
		else
			errx(2, USAGE);
	}
	if (!lanes_can_be_probed())
		errx(2, "this processor lacks AVX2 or FMA");
	setlinebuf(stdout);
	prepare_modes();
	while (optind < argc)
		verify_file(argv[optind++]);
	printf("%" PRIu64 " files, %" PRIu64 " bytes, %" PRIu64
	       " functions, %" PRIu64 " copies, %" PRIu64 " refusals, %" PRIu64
	       " findings\n",
	       run.files, run.bytes, run.functions, run.copies, run.refusals,
	       run.findings);
	return run.findings != 0;
}
