// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * generate c|go SEED COUNT [wide]: print COUNT random floating-point functions,
 * to be built with harness.c or harness.go. A seed gives the same functions in
 * both languages, and the same first ones whatever the count.
 *
 * The wide ones add shared products, long sums, inlined calls, structures,
 * conversions and nested control flow.
 */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PARAMETERS 4
#define ELEMENTS 8

static bool go, wide;
static uint64_t state;

/* The function that is being written. */
static bool single;
static unsigned int variables;
static bool in_loop, has_points;
static unsigned int nesting;

static unsigned int below(unsigned int limit)
{
	state = state * 6364136223846793005 + 1442695040888963407;
	return (state >> 33) % limit;
}

static const char *type_name(bool is_single)
{
	if (go)
		return is_single ? "float32" : "float64";
	return is_single ? "float" : "double";
}

static void constant(void)
{
	static const char *const values[] = {
		"0.1", "0.3", "0.5",  "0.7", "1.0",   "1.1",
		"1.5", "2.0", "2.54", "3.0", "0.001", "3.14159"
	};

	printf("%s%s", values[below(sizeof(values) / sizeof(*values))],
	       single && !go ? "f" : "");
}

static void element(void)
{
	if (wide && in_loop && !below(4))
		printf("v[7 - i]");
	else if (in_loop && below(4))
		printf("v[i]");
	else
		printf("v[%u]", below(ELEMENTS));
}

/* Half the time the newest variable, so that little of the code is dead. */
static void leaf(void)
{
	if (has_points && !below(4))
		printf("%c.%c", "pq"[below(2)], "xyz"[below(3)]);
	else if (below(in_loop ? 3 : 6) == 0)
		element();
	else if (variables > PARAMETERS && below(2))
		printf("x%u", variables - 1 - below(2));
	else
		printf("x%u", below(variables));
}

static void product(void)
{
	if (below(4))
		leaf();
	else
		constant();
	printf(" * ");
	leaf();
}

/* As people write them: without parentheses, and perhaps over several lines. */
static void long_sum(void)
{
	const char *gap = below(3) ? " " : "\n\t\t";

	printf("(");
	for (unsigned int left = 2 + below(3); left--;) {
		if (below(4))
			product();
		else
			leaf();
		if (left)
			printf(" %c%s", "++-"[below(3)], gap);
	}
	printf(")");
}

/* NOLINTBEGIN(misc-no-recursion): the depth falls with each level. */
static void expression(int depth);

static void call(const char *name, int arguments, int depth)
{
	printf("%s%d(", name, single ? 32 : 64);
	for (int i = 0; i < arguments; i++) {
		printf(i ? ", " : "");
		expression(depth);
	}
	printf(")");
}

/* One side at most is a constant: Go would fold two with unbounded precision. */
static void binary(char operator, int depth)
{
	unsigned int constant_side = below(8);

	printf("(");
	for (unsigned int side = 0; side < 2; side++) {
		if (side)
			printf(" %c ", operator);
		if (side == constant_side)
			constant();
		else
			expression(depth - below(2));
	}
	printf(")");
}

/* The divisor is kept away from zero. */
static void quotient(int depth)
{
	printf("(");
	expression(depth);
	printf(" / (");
	call("abs", 1, depth - 1);
	printf(" + ");
	constant();
	printf("))");
}

static void wide_expression(int depth)
{
	unsigned int kind = below(16);

	if (kind < 6) {
		long_sum();
	} else if (kind < 8) {
		call("lerp", 3, depth - 1);
	} else if (kind < 10) {
		call("square", 1, depth);
	} else if (kind < 11) {
		call("least", 2, depth - 1);
	} else if (kind < 12) {
		call("pick", 3, depth - 1);
	} else if (kind < 13) {
		printf(go ? "%s(%c)" : "(%s)%c", type_name(single),
		       in_loop ? 'i' : 'n');
	} else if (has_points) {
		printf("dot%d(p, %c)", single ? 32 : 64, "pqq"[below(3)]);
	} else {
		call("cubic", 1, depth - 1);
	}
}

static void expression(int depth)
{
	unsigned int kind = below(100);

	if (depth-- <= 0) {
		leaf();
	} else if (wide && !below(4)) {
		wide_expression(depth);
	} else if (kind < 36) {
		binary('*', depth);
	} else if (kind < 60) {
		binary('+', depth);
	} else if (kind < 78) {
		binary('-', depth);
	} else if (kind < 86) {
		quotient(depth);
	} else if (kind < 89) {
		printf("(-");
		expression(depth);
		printf(")");
	} else if (kind < 92) {
		call("abs", 1, depth);
	} else if (kind < 95) {
		call("root", 1, depth);
	} else {
		call(below(2) ? "blend" : "ratio", 2, depth - 1);
	}
}
/* NOLINTEND(misc-no-recursion) */

static void end_statement(void)
{
	printf(go ? "\n" : ";\n");
}

static void declaration(void)
{
	if (go)
		printf("\tx%u := ", variables);
	else
		printf("\t%s x%u = ", type_name(single), variables);
	if (wide && !below(3))
		product();
	else
		expression(2 + below(2));
	end_statement();
	if (go)
		printf("\t_ = x%u\n", variables);
	variables++;
}

static void assignment(const char *indent)
{
	static const char *const operators[] = { "=", "+=", "+=", "-=" };

	printf("%s", indent);
	if (below(4))
		printf("x%u", variables - 1 - below(2));
	else
		element();
	printf(" %s ", operators[below(4)]);
	expression(2);
	end_statement();
}

static void condition(void)
{
	printf("\tif (");
	expression(1);
	printf(below(2) ? " < " : " > ");
	expression(1);
	printf(") {\n");
}

static void points(void)
{
	int bits = single ? 32 : 64;

	for (const char *name = "pq"; *name; name++) {
		if (go)
			printf("\t%c := point%d{", *name, bits);
		else
			printf("\tpoint%d %c = { ", bits, *name);
		for (int i = 0; i < 3; i++) {
			printf(i ? ", " : "");
			expression(below(2));
		}
		printf(go ? "}\n\t_ = %c\n" : " };\n", *name);
	}
	has_points = true;
}

static void point_assignment(void)
{
	printf("\t\t%c = ", "pq"[below(2)]);
	if (below(2)) {
		printf("cross%d(p, q)", single ? 32 : 64);
	} else {
		printf("step%d(p, q, ", single ? 32 : 64);
		expression(1);
		printf(")");
	}
	end_statement();
}

static void way_out(void)
{
	condition();
	if (in_loop) {
		printf(below(2) ? "\t\tbreak" : "\t\tcontinue");
	} else {
		printf("\t\treturn ");
		expression(2);
	}
	end_statement();
	printf("\t}\n");
}

/* NOLINTBEGIN(misc-no-recursion): the nesting is limited. */
static void branch(void);

static void inner_statement(void)
{
	unsigned int kind = wide && nesting < 2 ? below(10) : 9;

	nesting++;
	if (kind == 0)
		branch();
	else if (kind == 1)
		way_out();
	else if (kind < 5 && has_points)
		point_assignment();
	else
		assignment("\t\t");
	nesting--;
}

static void branch(void)
{
	condition();
	inner_statement();
	if (below(2)) {
		printf("\t} else {\n");
		inner_statement();
	}
	printf("\t}\n");
}
/* NOLINTEND(misc-no-recursion) */

static void cases(void)
{
	printf("\tswitch (n %% 4) {\n");
	for (int i = 0; i < 3; i++) {
		printf("\tcase %d:\n", i);
		assignment("\t\t");
		printf(go ? "" : "\t\tbreak;\n");
	}
	printf("\t}\n");
}

static void loop(void)
{
	printf(go ? "\tfor i := 0; i < %s; i++ {\n" :
		    "\tfor (int i = 0; i < %s; i++) {\n",
	       below(2) ? "n" : "4");
	in_loop = true;
	for (unsigned int left = 1 + !below(3); left; left--)
		inner_statement();
	in_loop = false;
	printf("\t}\n");
}

static void statement(void)
{
	unsigned int kind = below(10);

	if (wide && !below(16))
		cases();
	else if (kind < 4)
		declaration();
	else if (kind < 6 && wide)
		inner_statement();
	else if (kind < 6)
		assignment("\t");
	else if (kind < 8)
		branch();
	else
		loop();
}

/* Even functions compute in double, odd ones in float. */
static void function(unsigned int number)
{
	const char *type = type_name(number % 2);

	single = number % 2;
	variables = PARAMETERS;
	has_points = false;
	if (go)
		printf("\n//go:noinline\nfunc f%u(x0, x1, x2, x3 %s, v []%s, n int) %s {\n",
		       number, type, type, type);
	else
		printf("\n%s f%u(%s x0, %s x1, %s x2, %s x3, %s *v, int n)\n{\n",
		       type, number, type, type, type, type, type);
	declaration();
	if (wide && !below(4))
		points();
	for (unsigned int left = below(4); left; left--)
		statement();
	printf("\treturn x%u %c ", variables - 1, "+-*"[below(3)]);
	expression(2);
	end_statement();
	printf("}\n");
}

static void table(bool is_single, unsigned int count)
{
	int bits = is_single ? 32 : 64;

	if (go)
		printf("\nvar functions%d = []function%d{\n", bits, bits);
	else
		printf("\nfunction%d *const functions%d[] = {\n", bits, bits);
	for (unsigned int number = is_single; number < count; number += 2)
		printf("\tf%u,\n", number);
	printf(go ? "}\n" : "\t0\n};\n");
}

int main(int argc, char **argv)
{
	unsigned int count;

	wide = argc == 5 && strcmp(argv[4], "wide") == 0;
	if (argc != 4 + wide) {
		fprintf(stderr, "usage: generate c|go SEED COUNT [wide]\n");
		return 2;
	}
	go = strcmp(argv[1], "go") == 0;
	state = strtoull(argv[2], NULL, 0) * 0x9e3779b97f4a7c15;
	count = strtoul(argv[3], NULL, 0);

	printf(go ? "package main\n" : "#include \"harness.h\"\n");
	for (unsigned int number = 0; number < count; number++)
		function(number);
	table(false, count);
	table(true, count);
	return 0;
}
