// SPDX-License-Identifier: LGPL-2.1-or-later

// Prints the bits of every operation on edge values, as operations.c does. Go
// leaves conversions that are out of range to the implementation.
package main

import (
	"bufio"
	"fmt"
	"math"
	"os"
)

type float interface{ float32 | float64 }

var out = bufio.NewWriter(os.Stdout)

var nans32 = []uint32{0xffc00000, 0x7fc00000, 0xffc12345, 0x7f812345}
var nans64 = []uint64{0xfff8000000000000, 0x7ff8000000000000, 0xfff8123456789abc,
	0x7ff0123456789abc}

// Each is also taken negative. Operations of several operands use the first few.
var magnitudes = []float64{0, 2, math.Inf(1), 0.5, 1, 42.75, 200, 300, 40000, 65535.5,
	70000, 0x1p31 - 0.5, 0x1p31, 0x1p31 + 0.5, 0x1p31 + 1, 3e9, 0x1p32 - 0.5, 0x1p32,
	5e9 + 0.25, 0x1.23456789abcdep55, 0x1p63 - 1024, 0x1p63, 1e19, 0x1p64 - 2048,
	0x1p64, 1e20, 1e30, 1e300}

const few = 10

func bits(x any) string {
	switch x := x.(type) {
	case float32:
		return fmt.Sprintf("%x", math.Float32bits(x))
	case float64:
		return fmt.Sprintf("%x", math.Float64bits(x))
	}
	return fmt.Sprintf("%x", x)
}

func show[T float](name string, result any, operands ...T) {
	line, nans := fmt.Sprintf("%s %T", name, operands[0]), 0
	for _, x := range operands {
		line += " " + bits(x)
		if x != x {
			nans++
		}
	}
	if nans <= 1 {
		fmt.Fprintln(out, line, "=", bits(result), "-")
	}
}

// Beside int64(a), amd64 would use one instruction for both.
//
//go:noinline
func toUint32[T float](to *uint32, a T) { *to = uint32(a) }

//go:noinline
func unary[T float](a T) {
	var word uint32
	show("int8", int8(a), a)
	show("int16", int16(a), a)
	show("int32", int32(a), a)
	show("int64", int64(a), a)
	show("uint8", uint8(a), a)
	show("uint16", uint16(a), a)
	toUint32(&word, a)
	show("uint32", word, a)
	show("uint64", uint64(a), a)
	show("to_float", float32(a), a)
	show("to_double", float64(a), a)
	show("negate", -a, a)
	show("root", T(math.Sqrt(float64(a))), a)
	show("floor", math.Floor(float64(a)), a)
}

//go:noinline
func binary[T float](a, b T) {
	show("add", a+b, a, b)
	show("subtract", a-b, a, b)
	show("multiply", a*b, a, b)
	show("divide", a/b, a, b)
	show("chain", (a/b+1)/7, a, b)
}

//go:noinline
func multiplyAdd[T float](a, b, c T) T { return a*b + c }

//go:noinline
func multiplySubtract[T float](a, b, c T) T { return a*b - c }

//go:noinline
func subtractProduct[T float](a, b, c T) T { return c - a*b }

func ternary[T float](a, b, c T) {
	show("multiply_add", multiplyAdd(a, b, c), a, b, c)
	show("multiply_subtract", multiplySubtract(a, b, c), a, b, c)
	show("subtract_product", subtractProduct(a, b, c), a, b, c)
}

func all[T float](edges []T) {
	for _, x := range magnitudes {
		edges = append(edges, T(x), T(-x))
	}
	for _, a := range edges {
		unary(a)
	}
	for _, a := range edges[:few] {
		for _, b := range edges[:few] {
			binary(a, b)
			for _, c := range edges[:few] {
				ternary(a, b, c)
			}
		}
	}
}

func main() {
	var floats []float32
	var doubles []float64
	for i := range nans32 {
		floats = append(floats, math.Float32frombits(nans32[i]))
		doubles = append(doubles, math.Float64frombits(nans64[i]))
	}
	all(floats)
	all(doubles)
	out.Flush()
}
