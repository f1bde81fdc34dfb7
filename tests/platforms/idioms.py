# SPDX-License-Identifier: LGPL-2.1-or-later
"""idioms.py c|go SEED COUNT FILE: print functions made of the idioms in FILE.

They are built as those of generate.c are, but share none of its shapes.
"""

import random
import re
import sys
from pathlib import Path

# An idiom goes on in the indented lines after it, and "; " ends each statement or
# brace. "let" declares, and "for i LIMIT" counts. A to E stand for random operands,
# K and L for constants, R for the variable that takes the result, and "±" for either
# sign. A name with @ is local to the idiom.
CONSTANTS = ["0.01", "0.125", "0.2", "0.37", "0.9", "1.25", "1.7", "6.28", "9.81"]


class Function:
    """One function, in C or in Go. Odd ones compute in float."""

    def __init__(self, number: int, go: bool, chance: random.Random) -> None:
        self.number, self.go, self.chance = number, go, chance
        self.bits = 32 if number % 2 else 64
        self.type = f"float{self.bits}" if go else ["double", "float"][number % 2]
        self.variables = ["x0", "x1", "x2", "x3"]

    def idiom(self, index: int, idioms: list[str]) -> list[str]:
        pool = self.variables + [f"v[{i}]" for i in self.chance.sample(range(8), 2)]
        names = dict(zip("ABCDE", self.chance.sample(pool, 5), strict=True))
        names.update(zip("KL", self.chance.sample(CONSTANTS, 2), strict=True))
        names["R"] = f"r{index}"
        text = self.chance.choice(idioms)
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

    def text(self, idioms: list[str]) -> str:
        count = self.chance.randint(1, 3)
        lines = [line for i in range(count) for line in self.idiom(i, idioms)]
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
    if len(sys.argv) != 5:
        sys.exit("usage: idioms.py c|go SEED COUNT FILE")
    go, count = sys.argv[1] == "go", int(sys.argv[3])
    chance = random.Random(int(sys.argv[2]))
    text = Path(sys.argv[4]).read_text(encoding="utf-8").replace("\n    ", " ")
    idioms = [line for line in text.splitlines() if not line.startswith("#")]
    print("package main" if go else '#include "harness.h"')
    for number in range(count):
        print(Function(number, go, chance).text(idioms))
    for first, bits in enumerate((64, 32)):
        names = "".join(f"\tf{number},\n" for number in range(first, count, 2))
        if go:
            print(f"\nvar functions{bits} = []function{bits}{{\n{names}}}")
        else:
            print(f"\nfunction{bits} *const functions{bits}[] = {{\n{names}\t0\n}};")


if __name__ == "__main__":
    main()
