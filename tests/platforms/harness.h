/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_TESTS_PLATFORMS_HARNESS_H
#define FPMODE_TESTS_PLATFORMS_HARNESS_H

#include <math.h>

#define abs32(x) fabsf(x)
#define abs64(x) fabs(x)
#define root32(x) sqrtf(fabsf(x))
#define root64(x) sqrt(fabs(x))

/* These are in another file, so that calls of them stay calls. */
float blend32(float a, float b);
double blend64(double a, double b);
float ratio32(float a, float b);
double ratio64(double a, double b);

/* These are there to be inlined. Each comes in both types. */
#define REAL float
#define NAME(name) name##32
#include "harness-inline.h"
#define REAL double
#define NAME(name) name##64
#include "harness-inline.h"

typedef float function32(float, float, float, float, float *v, int n);
typedef double function64(double, double, double, double, double *v, int n);

/* Each ends with NULL. */
extern function32 *const functions32[];
extern function64 *const functions64[];

#endif
