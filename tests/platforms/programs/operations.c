// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Print the bits of every operation on edge values, and the exceptions that it
 * raises, as "NAME TYPE OPERANDS = RESULT FLAGS". The arguments are globs that
 * choose the names. What C leaves undefined here, each platform defines.
 *
 * At most one operand is a NaN: which of two wins is the compiler's choice.
 */
#include <fenv.h>
#include <fnmatch.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define OPAQUE __attribute__((noinline))
#define COUNT(array) (sizeof(array) / sizeof(*(array)))
#define LANES 16

/* A NaN is given by its bits, and any other value as itself. */
struct edge {
	double value;
	uint32_t of_float;
	uint64_t of_double;
};

#define BOTH_SIGNS(x) \
	{ x },        \
	{             \
		-(x)  \
	}

/* Operations of three operands use the first few, and those of two some more. */
static const struct edge edges[] = {
	{ 0, 0xffc00000, 0xfff8000000000000 }, /* x86's own */
	{ 0, 0x7fc00000, 0x7ff8000000000000 },
	{ 0, 0xffc12345, 0xfff8123456789abc },
	{ 0, 0x7f812345, 0x7ff0123456789abc }, /* signalling */
	{ 0 },
	{ -2 },
	BOTH_SIGNS(INFINITY),
#define FOR_THREE 8
	{ -0.0 },
	{ 1.5 },
	{ 0x1p-140 },
	{ -0x1p-1060 },
#define FOR_TWO 12
	{ 0, 0xff800001, 0xfff0000000000001 },
	BOTH_SIGNS(0.5),
	BOTH_SIGNS(1),
	BOTH_SIGNS(42.75),
	BOTH_SIGNS(200),
	BOTH_SIGNS(300),
	BOTH_SIGNS(40000),
	BOTH_SIGNS(65535.5),
	BOTH_SIGNS(70000),
	BOTH_SIGNS(0x1p31 - 0.5),
	BOTH_SIGNS(0x1p31),
	BOTH_SIGNS(0x1p31 + 0.5),
	BOTH_SIGNS(0x1p31 + 1),
	BOTH_SIGNS(3e9),
	BOTH_SIGNS(0x1p32 - 0.5),
	BOTH_SIGNS(0x1p32),
	BOTH_SIGNS(5e9 + 0.25),
	BOTH_SIGNS(0x1.23456789abcdep55),
	BOTH_SIGNS(0x1p63 - 1024),
	BOTH_SIGNS(0x1p63),
	BOTH_SIGNS(1e19),
	BOTH_SIGNS(0x1p64 - 2048),
	BOTH_SIGNS(0x1p64),
	BOTH_SIGNS(1e20),
	BOTH_SIGNS(1e30),
	BOTH_SIGNS(1e300),
};

static uint64_t bits_of(const void *object, size_t size)
{
	union {
		uint8_t byte;
		uint16_t half;
		uint32_t word;
		uint64_t whole;
	} u;

	memcpy(&u, object, size);
	return size == 1 ? u.byte :
	       size == 2 ? u.half :
	       size == 4 ? u.word :
			   u.whole;
}

/* Fill @lanes with an edge value. */
static void put(void *lanes, size_t size, const struct edge *edge)
{
	float narrow = (float)edge->value;
	const void *from = size == 4 ? (void *)&narrow : (void *)&edge->value;

	if (edge->of_float)
		from = size == 4 ? (void *)&edge->of_float :
				   (void *)&edge->of_double;
	for (int i = 0; i < LANES; i++)
		memcpy((char *)lanes + i * size, from, size);
}

typedef void function(void *out, const void *a, const void *b, const void *c);

#define FUNCTION(name, to, from, lanes, expression)                          \
	OPAQUE static void name(void *restrict out, const void *restrict as, \
				const void *restrict bs,                     \
				const void *restrict cs)                     \
	{                                                                    \
		for (int i = 0; i < lanes; i++) {                            \
			from a = ((const from *)as)[i],                      \
			     b = ((const from *)bs)[i],                      \
			     c = ((const from *)cs)[i];                      \
                                                                             \
			(void)b, (void)c;                                    \
			((to *)out)[i] = (to)(expression);                   \
		}                                                            \
	}

#define F(name, ...) _Generic(a, float : name##f, default : name)(__VA_ARGS__)

/* The name, the result's type, the number of operands, and the expression. */
#define OPERATIONS(X, type)                                                \
	X(int8, int8_t, type, 1, a)                                        \
	X(int16, int16_t, type, 1, a)                                      \
	X(int32, int32_t, type, 1, a)                                      \
	X(int64, int64_t, type, 1, a)                                      \
	X(uint8, uint8_t, type, 1, a)                                      \
	X(uint16, uint16_t, type, 1, a)                                    \
	X(uint32, uint32_t, type, 1, a)                                    \
	X(uint64, uint64_t, type, 1, a)                                    \
	X(both, uint64_t, type, 1, (uint64_t)a + 3 * (uint64_t)(int64_t)a) \
	X(lrint, int64_t, type, 1, F(lrint, a))                            \
	X(llrint, int64_t, type, 1, F(llrint, a))                          \
	X(lround, int64_t, type, 1, F(lround, a))                          \
	X(llround, int64_t, type, 1, F(llround, a))                        \
	X(to_float, float, type, 1, a)                                     \
	X(to_double, double, type, 1, a)                                   \
	X(negate, type, type, 1, -a)                                       \
	X(abs, type, type, 1, F(fabs, a))                                  \
	X(root, type, type, 1, F(sqrt, a))                                 \
	X(rint, type, type, 1, F(rint, a))                                 \
	X(floor, type, type, 1, F(floor, a))                               \
	X(trunc, type, type, 1, F(trunc, a))                               \
	X(round, type, type, 1, F(round, a))                               \
	X(square, type, type, 1, a *a)                                     \
	X(third, type, type, 1, a / 3)                                     \
	X(add, type, type, 2, a + b)                                       \
	X(subtract, type, type, 2, a - b)                                  \
	X(multiply, type, type, 2, a *b)                                   \
	X(divide, type, type, 2, a / b)                                    \
	X(chain, type, type, 2, (a / b + 1) / 7)                           \
	X(less, int32_t, type, 2, a < b)                                   \
	X(equal, int32_t, type, 2, a == b)                                 \
	X(lesser, type, type, 2, a < b ? a : b)                            \
	X(greater, type, type, 2, a > b ? a : b)                           \
	X(fmin, type, type, 2, F(fmin, a, b))                              \
	X(fmax, type, type, 2, F(fmax, a, b))                              \
	X(fma, type, type, 3, F(fma, a, b, c))                             \
	X(multiply_add, type, type, 3, a *b + c)                           \
	X(multiply_subtract, type, type, 3, a *b - c)                      \
	X(subtract_product, type, type, 3, c - a * b)

#define DEFINE(name, to, from, arity, expression)           \
	FUNCTION(name##_of_##from, to, from, 1, expression) \
	FUNCTION(name##_of_##from##s, to, from, LANES, expression)
#define LIST(name, to, from, arity, expression)                         \
	{ #name " " #from, name##_of_##from, sizeof(to), sizeof(from),  \
	  arity },                                                      \
		{ #name " " #from "s", name##_of_##from##s, sizeof(to), \
		  sizeof(from), arity },

OPERATIONS(DEFINE, float)
OPERATIONS(DEFINE, double)

static const struct operation {
	const char *name;
	function *run;
	size_t result_size, size;
	int arity;
} operations[] = { OPERATIONS(LIST, float) OPERATIONS(LIST, double) };

static void print(const struct operation *operation, size_t choice,
		  size_t count)
{
	uint64_t inputs[3][LANES] = { 0 }, result[LANES];
	int nans = 0, flags;

	for (int k = 0; k < operation->arity; k++, choice /= count) {
		put(inputs[k], operation->size, &edges[choice % count]);
		nans += !!edges[choice % count].of_float;
	}
	if (nans > 1)
		return;
	feclearexcept(FE_ALL_EXCEPT);
	operation->run(result, inputs[0], inputs[1], inputs[2]);
	flags = fetestexcept(FE_ALL_EXCEPT);
	printf("%s", operation->name);
	for (int k = 0; k < operation->arity; k++)
		printf(" %llx",
		       (unsigned long long)bits_of(inputs[k], operation->size));
	printf(" = %llx -%s%s%s%s%s\n",
	       (unsigned long long)bits_of(result, operation->result_size),
	       flags & FE_INVALID ? "i" : "", flags & FE_DIVBYZERO ? "z" : "",
	       flags & FE_OVERFLOW ? "o" : "", flags & FE_UNDERFLOW ? "u" : "",
	       flags & FE_INEXACT ? "x" : "");
}

static void print_all(const struct operation *operation)
{
	size_t count = (size_t[]){ COUNT(edges), FOR_TWO,
				   FOR_THREE }[operation->arity - 1];
	size_t choices = 1;

	for (int k = 0; k < operation->arity; k++)
		choices *= count;
	for (size_t choice = 0; choice < choices; choice++)
		print(operation, choice, count);
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++)
		for (size_t k = 0; k < COUNT(operations); k++)
			if (!fnmatch(argv[i], operations[k].name, 0))
				print_all(&operations[k]);
	return 0;
}
