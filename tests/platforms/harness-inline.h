/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Small functions of the type REAL. They are not in a macro, so that each
 * operation has a place of its own in the debug information.
 */
typedef struct {
	REAL x, y, z;
} NAME(point);

static inline REAL NAME(lerp)(REAL a, REAL b, REAL t)
{
	return a * (1 - t) + b * t;
}

static inline REAL NAME(square)(REAL x)
{
	return x * x;
}

static inline REAL NAME(cubic)(REAL x)
{
	return ((x * (REAL)0.1 - (REAL)0.3) * x + (REAL)0.7) * x + 1;
}

static inline REAL NAME(least)(REAL a, REAL b)
{
	return a < b ? a : b;
}

static inline REAL NAME(pick)(REAL sign, REAL a, REAL b)
{
	return sign > 0 ? a : b;
}

static inline REAL NAME(dot)(NAME(point) p, NAME(point) q)
{
	return p.x * q.x + p.y * q.y + p.z * q.z;
}

static inline NAME(point) NAME(cross)(NAME(point) p, NAME(point) q)
{
	return (NAME(point)){ p.y * q.z - p.z * q.y, p.z * q.x - p.x * q.z,
			      p.x * q.y - p.y * q.x };
}

static inline NAME(point) NAME(step)(NAME(point) p, NAME(point) q, REAL t)
{
	return (NAME(point)){ p.x + q.x * t, p.y + q.y * t, p.z + q.z * t };
}

#undef REAL
#undef NAME
