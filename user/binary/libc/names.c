// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Find the C library's floating-point functions by their symbols. A name alone
 * does not settle it, since a program may have a cbrt() or a gamma() of its own.
 */
#include <fnmatch.h>
#include <string.h>

#include "base/util.h"
#include "binary/libc/c_library.h"
#include "binary/libc/division.h"

#define NAME_SIZE_MAX 32

/* Each list has a blank on both sides of each word. */
static const char real_names[] =
	" acos acosh acospi asin asinh asinpi atan atan2 atan2pi atanh atanpi"
	" canonicalize cbrt ceil compoundn copysign cos cosh cospi daddl ddivl dfmal"
	" dmull drem dsqrtl dsubl erf erfc exp exp10 exp10m1 exp2 exp2m1 expm1 fabs"
	" fadd fdim fdiv ffma finite floor fma fmax fmaximum fmaximum_mag"
	" fmaximum_mag_num fmaximum_num fmaxmag fmin fminimum fminimum_mag"
	" fminimum_mag_num fminimum_num fminmag fmod fmul frexp fromfp fromfpx fsqrt"
	" fsub gamma getpayload hypot ilogb iseqsig j0 j1 jn ldexp lgamma lgamma_r"
	" lgammaf_r lgammal_r llogb llrint llround log log10 log10p1 log1p log2"
	" log2p1 logb logp1 lrint lround modf nan nearbyint nextafter nextdown"
	" nexttoward nextup pow pow10 pown powr remainder remquo rint rootn round"
	" roundeven rsqrt scalb scalbln scalbn significand sin sincos sinh sinpi sqrt"
	" tan tanh tanpi tgamma trunc ufromfp ufromfpx y0 y1 yn"
	" feclearexcept fedisableexcept feenableexcept fegetenv feholdexcept"
	" feraiseexcept fesetenv fesetexcept fesetexceptflag fesetmode fesetround"
	" feupdateenv ";
static const char complex_names[] =
	" cabs cacos cacosh carg casin casinh catan catanh ccos ccosh cexp cimag clog"
	" clog10 conj cpow cproj creal csin csinh csqrt ctan ctanh __ldexp_cexp ";
/* The others that lead to arithmetic. lld links them after the body of libc.a. */
static const char other_names[] =
	" difftime ecvt_r erand48 erand48_r fcvt_r getloadavg monstartup"
	" printf_size strfmon strfmon_l strfromd strfromf strtod strtod_l strtof"
	" strtof_l strtold vfprintf vfscanf wcstod wcstod_l wcstof wcstof_l wcstold ";

static bool has_word(const char *list, const char *name, size_t length)
{
	char word[NAME_SIZE_MAX + 2] = " ";

	if (!length || length > NAME_SIZE_MAX)
		return false;
	memcpy(word + 1, name, length);
	word[length + 1] = ' ';
	return memmem(list, strlen(list), word, length + 2);
}

/* For any type: cbrt, cbrtf, cbrtl, cbrtf64 and so on. */
static bool is_listed(const char *list, const char *name)
{
	static const char *const types[] = { "",    "f",    "l",    "f32",
					     "f64", "f32x", "f64x", "f128" };
	size_t length = strlen(name);

	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		size_t stem = length - strlen(types[i]);

		if (stem <= length && !strcmp(name + stem, types[i]) &&
		    has_word(list, name, stem))
			return true;
	}
	return false;
}

static bool is_maths(const char *name)
{
	return is_listed(real_names, name) || is_listed(complex_names, name);
}

/* libgcc's complex products and quotients. */
static bool is_compilers(const char *name)
{
	return !fnmatch("__[md][ui][lv][hsdxt]c3", name, 0);
}

/* gfortran takes such names for the procedures of modules. */
bool is_reserved_name(const char *name)
{
	return !strncmp(name, "__", 2) && !strstr(name, "_MOD_");
}

static bool is_alias(const struct symbol *one, const struct symbol *other)
{
	return strcmp(one->name, other->name) != 0 &&
	       (is_reserved_name(other->name) || is_maths(other->name));
}

/* glibc's cbrt() is also __cbrt() and cbrtf64(). It narrows with f32addf64(). */
static bool is_glibcs(const struct division *division,
		      const struct symbol *symbol)
{
	const symbol_list *symbols = &division->symbols;
	const struct symbol *other = symbol,
			    *end = symbols->items + symbols->count;

	if (is_vector_maths(symbol))
		return true;
	/* In an old glibc this is the only sign of some, such as j0(). */
	if (is_reserved_name(symbol->name))
		return !fnmatch("__*_finite", symbol->name, 0);
	if (!is_maths(symbol->name) &&
	    (*symbol->name != 'f' ||
	     fnmatch("f[36][24]*f[136][24]*", symbol->name, 0)))
		return false;
	while (other > symbols->items && other[-1].address == symbol->address)
		other--;
	for (; other < end && other->address == symbol->address; other++)
		if (is_alias(symbol, other))
			return true;
	return false;
}

/*
 * musl has its maths in libc.a, and only the complex part comes ahead of the
 * start. What link-time optimisation puts after it is local; mold makes
 * everything so.
 */
static bool is_librarys(const struct division *division,
			const struct symbol *symbol,
			const struct function *function)
{
	const struct function *start = division->start;
	bool may_be_public = !symbol->is_local || division->is_by_mold;

	if (start && !start->link_order != !function->link_order)
		return false;
	if (start && function > start && may_be_public &&
	    is_listed(other_names, symbol->name))
		return true;
	if (division->entry.is_glibc || !start)
		return is_glibcs(division, symbol);
	if (function < start)
		return is_listed(complex_names, symbol->name);
	return may_be_public && is_maths(symbol->name);
}

/* The compiler's helper is the library's if only the library calls it. */
static void settle_helper(struct division *division, struct function *helper)
{
	bool library_calls = false, program_calls = false;

	array_for_each(from, division->functions) {
		if (from == helper || from->flags & FUNCTION_GO)
			continue;
		for_each_instruction(walk, division->binary, from) {
			if (walk.target != helper->address)
				continue;
			library_calls |= is_marked(from);
			program_calls |= !is_marked(from);
		}
		if (program_calls)
			break;
	}
	helper->flags &= ~FUNCTION_C_LIBRARY;
	if (library_calls && !program_calls)
		helper->flags |= FUNCTION_C_LIBRARY;
}

void mark_by_names(struct division *division)
{
	uint64_t floor = division->start ? division->start->address : 0;
	bool has_complex = false;

	array_for_each(symbol, &division->symbols) {
		struct function *function =
			functions_find(division->functions, symbol->address);

		if (!function || is_marked(function) ||
		    !is_librarys(division, symbol, function))
			continue;
		division_mark(division, function);
		has_complex |= is_listed(complex_names, symbol->name);
		floor = MIN(floor, function->address);
	}
	mark_resolvers_by_name(division);
	division_follow(division, division->entry.is_glibc ? 0 : floor);
	array_for_each(symbol, &division->symbols) {
		struct function *function;

		if (*symbol->name != '_' || !is_compilers(symbol->name))
			continue;
		function = functions_find(division->functions, symbol->address);
		if (function && (has_complex || is_marked(function)))
			settle_helper(division, function);
	}
}
