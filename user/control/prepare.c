// SPDX-License-Identifier: LGPL-2.1-or-later
/* Makes every check that can refuse a launch, before anything is changed. */
#include <elf.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <time.h>

#include "base/util.h"
#include "binary/elf/traits.h"
#include "control/launch.h"
#include "module/module.h"
#include "supervisor/requests/nesting.h"
#include "supervisor/space/reloads.h"

static int check_executable(const char *path)
{
	struct stat file;

	if (stat(path, &file))
		return last_error();
	return S_ISREG(file.st_mode) && !eaccess(path, X_OK) ? 0 : -EACCES;
}

/* As execvp() will, so that what is inspected is what runs. */
static int find_program(const char *name, char path[PATH_MAX])
{
	const char *folder = getenv("PATH") ?: "/bin:/usr/bin";
	int result = -ENOENT;

	if (strlen(name) >= PATH_MAX)
		return -ENAMETOOLONG;
	if (!*name || strchr(name, '/'))
		return check_executable(memcpy(path, name, strlen(name) + 1));
	do {
		int length = (int)strcspn(folder, ":"), ret = -ENAMETOOLONG;

		if (snprintf(path, PATH_MAX, "%.*s%s%s", length, folder,
			     length ? "/" : "", name) < PATH_MAX)
			ret = check_executable(path);
		if (!ret)
			return 0;
		if (ret == -EACCES)
			result = ret;
		folder += length;
	} while (*folder++);
	return result;
}

static int read_module_policy(struct launch *launch, struct plan *outer,
			      struct error *error)
{
	struct module_policy policy;
	struct module *module CLEANUP_MODULE = NULL;
	int ret = backend_open(launch->backend == BACKEND_MODULE ?
				       BACKEND_MODULE :
				       BACKEND_AUTO,
			       &module, error);

	if (ret || !module)
		return ret;
	ret = module_get_policy(module, &policy, error);
	if (ret)
		return launch->backend == BACKEND_MODULE ? ret : 0;
	launch->has_module = true;
	outer->registers = policy.registers;
	/* The default rules start by leaving something out; --program never does. */
	for (unsigned int i = 0;
	     i < policy.rules.count && policy.rules.rules[0].include; i++)
		name_list_add(&outer->programs, policy.rules.rules[i].glob);
	return 0;
}

/* An enclosing run counts whichever back end it used. */
static int add_enclosing_run(struct launch *launch, struct error *error)
{
	struct plan outer;
	int ret;

	plan_init(&outer);
	ret = read_module_policy(launch, &outer, error) ?:
		      nesting_query(&outer, error);
	launch->nested = ret > 0;
	return ret < 0 ? ret : plan_nest(&launch->plan, &outer, error);
}

static bool leak_check_is_off(void)
{
	return strstr(getenv("ASAN_OPTIONS") ?: "", LEAK_CHECK_OFF) ||
	       strstr(getenv("LSAN_OPTIONS") ?: "", LEAK_CHECK_OFF);
}

#define NEEDS_FAULTING \
	", from which features can be hidden only by CPUID faulting, and this processor or kernel lacks that; use a machine that has cpuid_fault in /proc/cpuinfo"

static const char *find_i386_obstacle(const struct launch *launch)
{
	struct arithmetic rest = launch->plan.arithmetic;
	uint32_t hidden = rest.of[SETTING_HIDE_CPU];

	if (!arithmetic_exceeds_x87(&rest) &&
	    !mode_names(launch->mode, SETTING_HIDE_CPU))
		hidden = 0;
	rest.of[SETTING_HIDE_CPU] = 0;
	/* Without SSE2 it generates code for the x87, which stores for itself. */
	if (launch->is_jvm && hidden & FEATURE_SSE2)
		rest.of[SETTING_FLOAT_STORE] = 0;
	if (launch->is_selected && arithmetic_exceeds_x87(&rest))
		return "is an i386 program, and only x86-64 code can be rewritten; use register settings, or an x86-64 build";
	if (launch->is_selected && hidden && !host_faults_at_cpuid())
		return "is an i386 program" NEEDS_FAULTING;
	if (launch->is_counted)
		return "is an i386 program, and --count rewrites only x86-64 code; trace it without";
	return NULL;
}

static const char *find_obstacle(const struct launch *launch,
				 const struct program_traits *traits)
{
	unsigned int machine = traits->machine;
	bool i386 = machine == EM_386, traced = launch->is_traced;
	bool native = HOST_ARCH == ARCH_X86 ? i386 || machine == EM_X86_64 :
					      machine == EM_AARCH64;

	if (traced && (traits->is_emulator || (machine && !native)))
		return "does not compute on this processor, so it cannot be traced";
	if (machine && !native)
		return "is for another architecture, which the mode would not reach";
	if (machine && file_grants_privileges(launch->path))
		return traced ?
			       "is privileged, so it cannot be traced; gain the privileges first, as in 'sudo fpmode trace ...'" :
			       "is privileged (setuid, setgid or capabilities), so it cannot be given a mode; gain the privileges first, as in 'sudo fpmode run ...'";
	if (traits->is_emulator)
		return EMULATOR_ESCAPE;
	if (traits->is_jvm && launch->is_selected &&
	    change_enables_traps(&launch->plan.registers))
		return JVM_REFUSES_TRAPS;
	if (traits->is_jvm && launch->is_selected && !i386 &&
	    mode_names(launch->mode, SETTING_HIDE_CPU) &&
	    !host_faults_at_cpuid())
		return "is a JVM" NEEDS_FAULTING;
	if (i386 && find_i386_obstacle(launch))
		return find_i386_obstacle(launch);
	if (!traced && (!plan_rewrites(&launch->plan) || i386))
		return NULL;
	if (traits->uses_ptrace)
		return traced ?
			       "uses ptrace itself, so it cannot be traced; start it, and attach with --pid" :
			       "uses ptrace, so it cannot run under the supervisor that arithmetic settings need; use register settings, or run the program without it";
	if (traits->checks_leaks && !leak_check_is_off())
		return traced ?
			       "checks for leaks with ptrace, so it cannot be traced; set ASAN_OPTIONS=" LEAK_CHECK_OFF :
			       "checks for leaks with ptrace, so it cannot run under the supervisor that arithmetic settings need; set ASAN_OPTIONS=" LEAK_CHECK_OFF;
	return NULL;
}

static int check_program(struct launch *launch, struct error *error)
{
	struct program_traits traits;
	struct program_rules rules;
	char real[PATH_MAX];
	const char *obstacle;

	program_rules_from_plan(&rules, &launch->plan);
	launch->is_selected =
		!plan_is_empty(&launch->plan) &&
		(rules.exempt_first ||
		 program_rules_select(&rules, launch->path,
				      realpath(launch->path, real) ?: ""));
	if (!launch->is_selected && !launch->is_traced)
		return 0;
	program_traits_read(&traits, launch->path, launch->path);
	launch->is_jvm = traits.is_jvm;
	obstacle = find_obstacle(launch, &traits);
	return obstacle ? error_set(error, -EOPNOTSUPP, "%s %s", launch->path,
				    obstacle) :
			  0;
}

uint32_t seed_draw(void)
{
	uint32_t bits = 0;

	/* Short of entropy, which only a system that has just started is. */
	if (getrandom(&bits, sizeof(bits), GRND_NONBLOCK) < 0)
		bits = (uint32_t)(time(NULL) + getpid());
	return seed_after(1, bits);
}

int launch_prepare(struct launch *launch, struct error *error)
{
	struct cpu cpu = host_cpu();
	struct plan *plan = &launch->plan;
	int ret = mode_resolve(launch->mode, &cpu, plan, error);

	if (ret)
		return ret;
	if (!launch->is_traced &&
	    (launch->is_local || plan->only.count || plan->skip.count))
		plan_make_local(plan);
	ret = add_enclosing_run(launch, error);
	if (ret)
		return ret;
	if (values_are_random(plan->arithmetic.of) &&
	    !plan->arithmetic.of[SETTING_SEED])
		plan->arithmetic.of[SETTING_SEED] = seed_draw();
	ret = find_program(launch->argv[0], launch->path);
	if (ret)
		return launch_exec_error(launch, ret, error);
	return check_program(launch, error);
}

int launch_check_scope(const struct launch *launch, struct error *error)
{
	for (enum setting_id id = SETTING_ONLY; id <= SETTING_SKIP; id++)
		if (mode_names(launch->mode, id) &&
		    !plan_rewrites(&launch->plan))
			return error_set(
				error, -EINVAL,
				"--%s limits arithmetic settings, flushing and rounding, and this mode has none; add one, or use --program",
				setting_table[id].name);
	return 0;
}
