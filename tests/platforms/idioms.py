# SPDX-License-Identifier: LGPL-2.1-or-later
"""idioms.py c|go SEED COUNT: print functions made of common numerical idioms.

They are built as those of generate.c are, but share none of its shapes. No rule
of fpmode may be tuned on them: they measure how the rules do on unseen code.
"""

import random
import re
import sys

# An idiom goes on in the indented lines after it, and "; " ends each statement or
# brace. "let" declares, and "for i LIMIT" counts. A to E stand for random operands,
# K and L for constants, R for the variable that takes the result, and "±" for either
# sign. A name with @ is local to the idiom.
TEXT = """
R = ((K * A ± L) * A ± B) * A ± C
let @p = A; for i n {; @p = @p * B ± v[i]; }; R = @p
let @s = 0; for i n {; @s += v[i] * v[7 - i]; }; R = @s * K
let @s = A; for i 8 {; let @d = v[i] - B; @s += @d * @d; }; R = root(@s)
let @s = 0; let @q = 0; for i n {; @s += v[i]; @q += v[i] * v[i]; };
    let @m = @s / real(n); R = @q / real(n) - @m * @m
let @m = A; let @q = 0; for i n {; let @d = v[i] - @m; @m += @d / real(i + 1);
    @q += @d * (v[i] - @m); }; R = @q
let @s = A; let @c = 0; for i n {; let @y = v[i] * B - @c; let @t = @s + @y;
    @c = (@t - @s) - @y; @s = @t; }; R = @s
for i n {; v[i] = A * v[i] ± B; }
for i 4 {; v[i] ±= A * v[i + 4]; }
for i 6 {; v[i] = K * v[i] + L * (v[i + 1] + v[i + 2]); }
for i 4 {; let @t = A * v[i] + B * v[i + 4]; v[i + 4] = A * v[i + 4] - B * v[i];
    v[i] = @t; }
let @y = A; for i n {; @y += K * (v[i] - @y); v[i] = @y; }
let @z = A; let @w = B; for i n {; let @y = K * v[i] + @z;
    @z = L * v[i] - C * @y + @w; @w = D * v[i] - E * @y; v[i] = @y; }
R = (A - B) * (C - D) - (E - B) * (v[0] - D)
let @l = root(A * A + B * B); v[1] = A / (@l + K); R = B / (@l + K)
let @d = B * B - 4 * A * C; if @d > 0 {; R = (root(@d) - B) / (2 * abs(A) + K);
    } else {; R = -B * L; }
let @t = A; if @t < 0 {; @t = 0; }; if @t > 1 {; @t = 1; };
    R = B + (C - B) * @t * @t * (3 - 2 * @t)
let @u = 1 - A; R = @u * @u * B + 2 * @u * A * C + A * A * D
let @a = v[0] * A + v[1] * B + v[2]; let @b = v[3] * A + v[4] * B + v[5]; v[6] = @a;
    v[7] = @b
let @r = A * B - C * D; let @i = A * D + C * B; R = @r * @r ± @i * E
let @y = abs(A) + K; for i 3 {; @y = @y * (1.5 - 0.001 * B * @y * @y); }; R = @y
let @x = A; let @u = B; for i n {; @u -= K * @x * 0.1; @x += @u * 0.1; };
    R = @x ± C * @u
let @t = A; let @s = A; for i n {; @t *= -B * B / real(2 * i + 2); @s += @t;
    if abs(@t) < 0.01 {; break; }; }; R = @s
let @a = 1; let @b = A; for i n {; let @c = 2 * A * @b - @a; @a = @b; @b = @c; };
    R = @b * 0.001
let @k = A * B ± C; let @l = A * (B + 0.5 * K * @k) ± C;
    R = B + K * (@k + 2 * @l) / 3
let @b = A; for i n {; let @c = v[i] * B ± C; if @c > @b {; @b = @c; }; }; R = @b
if A < B {; R = C * K ± D; } else {; R = D * L ± C; }
let @w = A * B; if n > 4 {; @w *= K; }; R = @w ± C
let @e = ratio(A, B); R = @e * C ± D * blend(@e, E)
R = A * K; R ±= B * L; R ±= C
"""
IDIOMS = TEXT.replace("\n    ", " ").strip().splitlines()
CONSTANTS = ["0.01", "0.125", "0.2", "0.37", "0.9", "1.25", "1.7", "6.28", "9.81"]


class Function:
    """One function, in C or in Go. Odd ones compute in float."""

    def __init__(self, number: int, go: bool, chance: random.Random) -> None:
        self.number, self.go, self.chance = number, go, chance
        self.bits = 32 if number % 2 else 64
        self.type = f"float{self.bits}" if go else ["double", "float"][number % 2]
        self.variables = ["x0", "x1", "x2", "x3"]

    def idiom(self, index: int) -> list[str]:
        pool = self.variables + [f"v[{i}]" for i in self.chance.sample(range(8), 2)]
        names = dict(zip("ABCDE", self.chance.sample(pool, 5), strict=True))
        names.update(zip("KL", self.chance.sample(CONSTANTS, 2), strict=True))
        names["R"] = f"r{index}"
        text = self.chance.choice(IDIOMS)
        if "R" in text:
            text = "let R = 0; " + text
            self.variables.append(names["R"])
        text = re.sub("[A-EKLR]", lambda name: names[name[0]], text)
        text = re.sub("±", lambda _: self.chance.choice("+-"), text)
        return text.replace("@", f"t{index}").split("; ")

    def translate(self, line: str) -> str:
        line = re.sub(r"\b(abs|root|blend|ratio)\(", rf"\g<1>{self.bits}(", line)
        if self.go:
            line = re.sub(r"^let (\w+)", rf"var \1 {self.type}", line)
            line = re.sub(r"^for i (\w+)", r"for i := 0; i < \1; i++", line)
            return line.replace("real(", f"{self.type}(")
        line = re.sub(r"^let", self.type, line).replace("real(", f"({self.type})(")
        line = re.sub(r"^for i (\w+)", r"for (int i = 0; i < \1; i++)", line)
        line = re.sub(r"^if (.*) {", r"if (\1) {", line)
        if self.bits == 32:
            line = re.sub(r"\d\.\d+", r"\g<0>f", line)
        return line if line[-1] in "{}" else line + ";"

    def text(self) -> str:
        count = self.chance.randint(1, 3)
        lines = [line for index in range(count) for line in self.idiom(index)]
        lines.append("return " + " + ".join(self.variables[4:] or ["v[0]"]))
        body = "".join(f"\t{self.translate(line)}\n" for line in lines)
        real, name = self.type, f"f{self.number}"
        if self.go:
            return (
                f"\n//go:noinline\nfunc {name}(x0, x1, x2, x3 {real}, v []{real}, "
                f"n int) {real} {{\n{body}}}"
            )
        scalars = ", ".join(f"{real} x{i}" for i in range(4))
        return f"\n{real} {name}({scalars}, {real} *v, int n)\n{{\n{body}}}"


def main() -> None:
    if len(sys.argv) != 4:
        sys.exit("usage: idioms.py c|go SEED COUNT")
    go, count = sys.argv[1] == "go", int(sys.argv[3])
    chance = random.Random(int(sys.argv[2]))
    print("package main" if go else '#include "harness.h"')
    for number in range(count):
        print(Function(number, go, chance).text())
    for first, bits in enumerate((64, 32)):
        names = "".join(f"\tf{number},\n" for number in range(first, count, 2))
        if go:
            print(f"\nvar functions{bits} = []function{bits}{{\n{names}}}")
        else:
            print(f"\nfunction{bits} *const functions{bits}[] = {{\n{names}\t0\n}};")


if __name__ == "__main__":
    main()
