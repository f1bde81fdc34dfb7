// SPDX-License-Identifier: LGPL-2.1-or-later
/* The platforms of --like, each as the options that it stands for. */
#include "mode/settings.h"

#define PLATFORM(index, name_, x86, options_, help_, ...) \
	[index] = { .name = name_,                        \
		    .aliases = { __VA_ARGS__ },           \
		    .value = index,                       \
		    .x86_only = x86,                      \
		    .options = options_,                  \
		    .help = help_ }

/* Libraries choose other algorithms where they find AVX-512. */
#define COMPILED " --as-built --hide-cpu=avx512"
#define ARM " --nan=positive --min-max=select"
#define ARM64                               \
	"--fma=fuse --convert=saturate" ARM \
	" --libm=fused --feenableexcept=fail" COMPILED
#define PPC64LE                                                          \
	"--fma=fuse --fma-rules=ppc64le --convert=nan-lowest,go-signed " \
	"--nan=keep-signalling --libm=fused" COMPILED
#define S390X                                                           \
	"--fma=fuse --fma-rules=s390x --convert=nan-lowest,lrint-sign " \
	"--nan=positive --libm=fused" COMPILED
#define ARMHF                                                                 \
	"--convert=lrint-sign,halves" ARM " --libm=unfused --long-double=64 " \
	"--feenableexcept=fail --hide-cpu=avx512"
#define RISCV64                                                                           \
	"--fma=fuse --fma-rules=riscv64 --convert=nan-highest,go-signed --nan=canonical " \
	"--libm=fused --feenableexcept=fail" COMPILED
#define MACOS                                                 \
	"--fma=fuse --fma-rules=macos --convert=saturate" ARM \
	" --long-double=64" COMPILED

/* docs/platforms.md gives the source of each. */
const struct choice platform_table[] = {
	PLATFORM(0, "x86-64-linux", true, "", "Linux on x86-64: the defaults"),
	PLATFORM(1, "x86-64-v2", true, "--hide-cpu=avx",
		 "an x86-64 processor without AVX"),
	PLATFORM(2, "x86-64-v3", true, "--fma=fuse --fma-rules=x86-64" COMPILED,
		 "a build with -march=x86-64-v3"),
	PLATFORM(3, "windows-x64", true, "--x87-precision=53",
		 "Windows on x86-64"),
	PLATFORM(4, "fast-math", false, "--flush",
		 "a process that has loaded -ffast-math code"),
	PLATFORM(5, "i386-linux", true, "--x87-ext --libm=x87" COMPILED,
		 "Linux on i386", "i386", "i686", "386"),
	PLATFORM(6, "mingw32", true, "--x87-ext" COMPILED, "32-bit MinGW-w64"),
	PLATFORM(7, "i386-freebsd", true, "--x87-double" COMPILED,
		 "FreeBSD on i386"),
	PLATFORM(8, "msvc-x87", true, "--x87-double",
		 "32-bit MSVC without SSE2"),
	PLATFORM(9, "java-x87", true,
		 "--x87-double --float-store=float --hide-cpu=sse2",
		 "compiled Java without strictfp on an x87"),
	PLATFORM(10, "d3d9", true, "--x87-single",
		 "a 32-bit program that uses Direct3D 9"),
	PLATFORM(11, "delphi", true, "--x87-ext --trap=invalid,divide,overflow",
		 "32-bit Delphi up to 11, and Free Pascal"),
	PLATFORM(12, "arm64-linux", false, ARM64, "Linux on AArch64", "arm64",
		 "aarch64"),
	PLATFORM(13, "arm64-flush", false, ARM64 " --flush",
		 "the same, flushing to zero"),
	PLATFORM(14, "ppc64le-linux", true, PPC64LE, "Linux on POWER",
		 "ppc64le", "ppc64el"),
	PLATFORM(15, "s390x-linux", true, S390X, "Linux on IBM Z", "s390x"),
	PLATFORM(16, "armhf-linux", true, ARMHF, "Linux on 32-bit Arm", "armhf",
		 "armv7"),
	PLATFORM(17, "arm64-macos", true, MACOS, "macOS on Apple silicon",
		 "apple-silicon"),
	PLATFORM(18, "riscv64-linux", true, RISCV64, "Linux on 64-bit RISC-V",
		 "riscv64"),
	{},
};
