# SPDX-License-Identifier: LGPL-2.1-or-later
"""What numpy.sh runs: scenes.py FUNCTION [ARGUMENT...]."""

import sys

import numpy as np

# The first fills no whole vector, and the last passes OpenBLAS's small kernels by.
SIZES = (7, 37, 131)


def operands(size):
    """Matrices with two terms in each sum, so that no order of adding matters."""
    random = np.random.default_rng(size)
    a, b = random.uniform(1, 2, (2, size, size))
    a[:, 2:] = 0
    return a, b


def make_inputs():
    np.savez(
        "inputs",
        **{
            f"{name}{size}": value
            for size in SIZES
            for name, value in zip("ab", operands(size))
        },
    )


def inputs(size, narrow):
    stored = np.load("inputs.npz")
    return [stored[f"{name}{size}"].astype(narrow) for name in "ab"]


def ufuncs(a, b):
    return {
        "add": a + b,
        "multiply": a * b,
        "divide": a / b,
        "sqrt": np.sqrt(b),
        "strided": a.T * b,
    }


def as_complex(b):
    return np.ascontiguousarray(b[:, :-1]).view(np.complex128)


def compute(narrow):
    """In doubles, on numbers of the type `narrow`."""
    results = {}
    for size in SIZES:
        a, b = (each.astype(np.float64) for each in inputs(size, narrow))
        z = as_complex(b)
        scenes = {
            **ufuncs(a, b),
            "matmul": a @ b,
            "matvec": a @ b[:, 0].copy(),
            "complex": (z * z[::-1].copy()).real,
        }
        results.update({f"{name}{size}": value for name, value in scenes.items()})
    np.savez("results", **results)


def differing(narrow):
    """Print the results that are not as if each step was rounded to `narrow`."""
    results = np.load("results.npz")
    names = set()
    for size in SIZES:
        a, b = inputs(size, narrow)
        product = a[:, :1] * b[:1] + a[:, 1:2] * b[1:2]
        real, imaginary = b[:, :-1:2], b[:, 1::2]
        expected = {
            **ufuncs(a, b),
            "matmul": product,
            "matvec": product[:, 0],
            "complex": real * real[::-1] - imaginary * imaginary[::-1],
        }
        names |= {
            name
            for name, value in expected.items()
            if (results[f"{name}{size}"] != value).any()
        }
    print(*sorted(names))


def subnormals(*shape):
    return np.full(shape, 12345, np.int64).view(np.float64)


def few_events():
    a = subnormals(5, 5)
    b = np.full((5, 5), 0.75)
    ufuncs(a, b)
    a @ b
    (a * 1e-10).astype(np.float32)


def matmul(depth):
    np.full((96, int(depth)), 0.75) @ subnormals(int(depth), 192)


def multiply(length):
    # Some loops take one number at a time until they are aligned.
    a = subnormals(int(length) + 8)
    a = a[-a.ctypes.data % 64 // 8 :][: int(length)]
    a *= 0.75


def log():
    np.log(subnormals(4096))


globals()[sys.argv[1]](*sys.argv[2:])
