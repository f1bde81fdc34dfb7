/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_TESTS_MIXTURE_H
#define FPMODE_TESTS_MIXTURE_H

/* Each of these gives 0 for 1e16 and 1 in SSE, and 1 on the x87. */
double j0(double big);
double in_cold_part(double big, double one);
double chosen(double big, double one);
double linked_late(double big, double one);

#endif
