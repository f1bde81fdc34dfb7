# SPDX-License-Identifier: LGPL-2.1-or-later
"""tails.py c|f90 SEED COUNT: print COUNT random loops, for programs/tails.c.

Each works on every element of some arrays, or on every pair of elements.
"""

import random
import re
import sys

# Upper-case letters are arrays, and A0 and A1 are the halves of a pair.
PAIRS = [
    "R0 = p * A0 + q * A1; R1 = p * A1 - q * A0",
    "R0 = p * A0 - q * A1; R1 = q * A0 + p * A1",
    "R0 = A0 * B0 - A1 * B1; R1 = A0 * B1 + A1 * B0",
    "R0 = B0 + p * A1; R1 = B1 + p * A0",
]
LEAVES = ["A", "A", "B", "B", "C", "D", "p", "p", "q", "0.375"]


def product(chance: random.Random, depth: int) -> str:
    factors = [chance.choice("ABCD"), chance.choice(LEAVES)]
    if depth and chance.random() < 0.3:
        factors[0] = f"({total(chance, depth - 1)})"
    if chance.random() < 0.2:
        factors.append(chance.choice(LEAVES))
    return " * ".join(factors[:: chance.choice([1, -1])])


def total(chance: random.Random, depth: int) -> str:
    text = product(chance, depth)
    for _ in range(chance.randint(1, 2)):
        term = product(chance, depth) if chance.random() < 0.7 else "B"
        text += f" {chance.choice('++-')} {term}"
    return text


def loop(number: int, chance: random.Random, fortran: bool) -> str:
    paired = number % 8 > 5
    body = chance.choice(PAIRS) if paired else "R = " + total(chance, 1)
    if fortran:
        body = re.sub(r"([A-R])([01])", r"\1(2 * i + \2)", body)
        body = re.sub(r"([A-R])(?!\()", r"\1(i)", body).replace("; ", "\n")
        return (
            f"subroutine f{number}(r, a, b, c, d, p, q, n) bind(c)\n"
            f"real({4 if number % 2 else 8}) r(0:*), a(0:*), b(0:*), c(0:*), d(0:*), p, q\n"
            f"do i = 0, n - 1\n{body}\nend do\nend"
        )
    body = re.sub(r"([A-R])([01])", r"\1[2 * i + \2]", body)
    body = re.sub(r"([A-R])(?!\[)", r"\1[i]", body).replace(".375", ".375f")
    real = "float" if number % 2 else "double"
    arrays = ", ".join(f"{real} *{name}" for name in "RABCD")
    return (
        f"void f{number}({arrays}, {real} *P, {real} *Q, int *N)\n{{\n"
        f"\t{real} p = *P, q = *Q;\n"
        f"\tfor (int i = 0, n = *N; i < n; i++) {{\n\t\t{body};\n\t}}\n}}"
    )


def main() -> None:
    if len(sys.argv) != 4:
        sys.exit("usage: tails.py c|f90 SEED COUNT")
    chance = random.Random(int(sys.argv[2]))
    for number in range(int(sys.argv[3])):
        print(loop(number, chance, sys.argv[1] == "f90"))


if __name__ == "__main__":
    main()
