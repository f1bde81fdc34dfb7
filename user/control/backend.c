// SPDX-License-Identifier: LGPL-2.1-or-later
/* What this machine offers: the back end, fpmode-tools and the processor. */
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

#include "base/util.h"
#include "control/backend.h"
#include "module/module.h"

int backend_open(enum backend backend, struct module **module,
		 struct error *error)
{
	*module = NULL;
	if (backend == BACKEND_PTRACE)
		return 0;
	if (backend == BACKEND_AUTO) {
		/* Whatever works without the module must work with it. */
		module_open(module, NULL);
		return 0;
	}
	if (module_is_loaded())
		return module_open(module, error);
	return error_set(
		error, -ENOENT,
		"the module is not loaded; run 'fpmode module load' as root, or use --backend=ptrace");
}

void backend_explain_fallback(struct error *error)
{
	struct error why;

	if (module_is_loaded() && module_probe(&(struct module_info){}, &why))
		error_append(error, ". The module is loaded, but: %s",
			     why.text);
}

/* Beside this code in a build or an unpacked tree; otherwise as installed. */
char *tools_path(void)
{
	static const char *const folders[] = { "", "../libexec/fpmode/" };
	char self[PATH_MAX], *path;
	struct link_map *object;
	Dl_info info;
	bool in_library =
		dladdr1(folders, &info, (void **)&object, RTLD_DL_LINKMAP) &&
		*object->l_name;
	bool known =
		realpath(in_library ? object->l_name : "/proc/self/exe", self);

	for (size_t i = 0; known && i < ARRAY_SIZE(folders); i++) {
		if (asprintf(&path, "%.*s%sfpmode-tools",
			     (int)(basename(self) - self), self,
			     folders[i]) < 0)
			return NULL;
		if (!access(path, X_OK))
			return path;
		free(path);
	}
	return strdup(LIBEXECDIR "/fpmode/fpmode-tools");
}

#ifdef __x86_64__
#include <asm/prctl.h>
#include <sys/platform/x86.h>
#include <sys/syscall.h>

struct cpu host_cpu(void)
{
	uint32_t image[128] __attribute__((aligned(16))) = { 0 };
	struct cpu cpu = {
		.arch = ARCH_X86,
		.writable = { register_table[FPREG_X87_CW].control,
			      register_table[FPREG_MXCSR].control },
		.lacks_fma = !CPU_FEATURE_PRESENT(FMA),
		.lacks_sse4_1 = !CPU_FEATURE_PRESENT(SSE4_1),
		.lacks_avx2_or_aes = !CPU_FEATURE_PRESENT(AVX2) ||
				     !CPU_FEATURE_PRESENT(AES),
	};

	/* MXCSR_MASK, where zero stands for a processor without DAZ. */
	__builtin_ia32_fxsave(image);
	cpu.writable[FPREG_MXCSR] &= image[7] ?: 0xffbf;
	return cpu;
}

/* Allowing cpuid changes nothing, but fails where it cannot be forbidden. */
bool host_faults_at_cpuid(void)
{
	return !syscall(SYS_arch_prctl, ARCH_SET_CPUID, true);
}
#else
bool host_faults_at_cpuid(void)
{
	return false;
}

struct cpu host_cpu(void)
{
	uint64_t saved, kept = register_table[FPREG_FPCR].control;

	/* No HWCAP tells of traps, but bits that are missing read as zero. */
	__asm__ volatile(
		"mrs %0, fpcr; msr fpcr, %1; mrs %1, fpcr; msr fpcr, %0"
		: "=&r"(saved), "+r"(kept));
	return (struct cpu){ .arch = ARCH_ARM64,
			     .writable = { [FPREG_FPCR] = (uint32_t)kept } };
}
#endif

int plan_for_host(const struct mode *mode, struct plan *plan,
		  struct error *error)
{
	struct cpu cpu = host_cpu();

	return mode_resolve(mode, &cpu, plan, error) ?: plan_check(plan, error);
}
