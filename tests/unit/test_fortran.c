// SPDX-License-Identifier: LGPL-2.1-or-later
/* Counting the products of a Fortran statement that are in parentheses. */
#include "base/util.h"
#include "binary/source/fortran.h"
#include "unit.h"

static const struct {
	const char *text;
	struct fortran_products products;
} statements[] = {
	{ "r = a*b + c", { 1, 0 } },
	{ "r = (a*b) + c", { 0, 1 } },
	{ "r = c - ((a(i, j) * b%x))", { 0, 1 } },
	{ "r = (a*b) + c*d", { 1, 1 } },
	{ "r = (a*b + c)", { 1, 0 } },
	{ "r = (a*b)*d + c", { 1, 0 } },
	{ "r = d*(a*b) + c", { 1, 0 } },
	{ "r = dble(a*b) + c", { 0, 0 } },
	{ "r = (x**2) + (y**2)", { 0, 2 } },
	{ "r(2*i) = (a*1.e-3) + c", { 0, 1 } },
	{ "if ((a*b) + c > 0) r = 1", { 0, 1 } },
	{ "call f((a*b) - c, '*+*') ! x*y + z", { 0, 1 } },
};

START_TEST(products_are_counted)
{
	struct fortran_products found =
		fortran_count_products(statements[_i].text);

	ck_assert_uint_eq(found.bare, statements[_i].products.bare);
	ck_assert_uint_eq(found.enclosed, statements[_i].products.enclosed);
}

/* However deep or unbalanced it is. */
START_TEST(a_text_has_no_more_products_than_operators)
{
	static const char alphabet[] = "((((()))*+a ,'";
	uint64_t seed = 0;
	char text[600];

	for (int round = 0; round < 500; round++) {
		struct fortran_products found;
		unsigned int stars = 0;

		for (size_t i = 0; i < sizeof(text); i++) {
			text[i] = alphabet[next_random(&seed) %
					   (sizeof(alphabet) - 1)];
			stars += text[i] == '*';
		}
		text[sizeof(text) - 1] = '\0';
		found = fortran_count_products(text);
		ck_assert_uint_le(found.bare + found.enclosed, stars);
	}
}

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, products_are_counted, 0,
			    ARRAY_SIZE(statements));
	tcase_add_test(tests, a_text_has_no_more_products_than_operators);
}
