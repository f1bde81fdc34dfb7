// SPDX-License-Identifier: LGPL-2.1-or-later

// The counterpart of harness.c, for functions generated in Go.
package main

import (
	"fmt"
	"math"
)

const inputs, values = 20, 12

type function32 func(x0, x1, x2, x3 float32, v []float32, n int) float32
type function64 func(x0, x1, x2, x3 float64, v []float64, n int) float64

func abs32(x float32) float32  { return float32(math.Abs(float64(x))) }
func abs64(x float64) float64  { return math.Abs(x) }
func root32(x float32) float32 { return float32(root64(float64(x))) }
func root64(x float64) float64 { return math.Sqrt(math.Abs(x)) }

//go:noinline
func blend32(a, b float32) float32 { return a*0.3 + b }

//go:noinline
func blend64(a, b float64) float64 { return a*0.3 + b }

//go:noinline
func ratio32(a, b float32) float32 { return a / (abs32(b) + 1) }

//go:noinline
func ratio64(a, b float64) float64 { return a / (abs64(b) + 1) }

type point32 struct{ x, y, z float32 }

func lerp32(a, b, t float32) float32 { return a*(1-t) + b*t }
func square32(x float32) float32     { return x * x }
func cubic32(x float32) float32      { return ((x*0.1-0.3)*x+0.7)*x + 1 }
func least32(a, b float32) float32   { return choose32(a < b, a, b) }
func pick32(s, a, b float32) float32 { return choose32(s > 0, a, b) }
func dot32(p, q point32) float32     { return p.x*q.x + p.y*q.y + p.z*q.z }

func choose32(first bool, a, b float32) float32 {
	if first {
		return a
	}
	return b
}

func cross32(p, q point32) point32 {
	return point32{p.y*q.z - p.z*q.y, p.z*q.x - p.x*q.z, p.x*q.y - p.y*q.x}
}

func step32(p, q point32, t float32) point32 {
	return point32{p.x + q.x*t, p.y + q.y*t, p.z + q.z*t}
}

type point64 struct{ x, y, z float64 }

func lerp64(a, b, t float64) float64 { return a*(1-t) + b*t }
func square64(x float64) float64     { return x * x }
func cubic64(x float64) float64      { return ((x*0.1-0.3)*x+0.7)*x + 1 }
func least64(a, b float64) float64   { return choose64(a < b, a, b) }
func pick64(s, a, b float64) float64 { return choose64(s > 0, a, b) }
func dot64(p, q point64) float64     { return p.x*q.x + p.y*q.y + p.z*q.z }

func choose64(first bool, a, b float64) float64 {
	if first {
		return a
	}
	return b
}

func cross64(p, q point64) point64 {
	return point64{p.y*q.z - p.z*q.y, p.z*q.x - p.x*q.z, p.x*q.y - p.y*q.x}
}

func step64(p, q point64, t float64) point64 {
	return point64{p.x + q.x*t, p.y + q.y*t, p.z + q.z*t}
}

var state uint64

func randomValue(bits, fractionBits int) uint64 {
	bias := uint64(1)<<(bits-fractionBits-2) - 1
	state = state*6364136223846793005 + 1442695040888963407
	return state>>63<<(bits-1) | (bias-2+state>>61&3)<<fractionBits |
		state<<3>>(64-fractionBits)
}

func mix(hash uint32, value float64) uint32 {
	if value != value {
		value = math.NaN()
	}
	return uint32((math.Float64bits(value) ^ uint64(hash)) * 0x9e3779b97f4a7c15 >> 32)
}

func try32(function function32, n int) (hash uint32) {
	var x [values]float32
	for i := range x {
		x[i] = math.Float32frombits(uint32(randomValue(32, 23)))
	}
	x[0] = function(x[0], x[1], x[2], x[3], x[4:], n)
	for _, value := range x {
		hash = mix(hash, float64(value))
	}
	return hash
}

func try64(function function64, n int) (hash uint32) {
	var x [values]float64
	for i := range x {
		x[i] = math.Float64frombits(randomValue(64, 52))
	}
	x[0] = function(x[0], x[1], x[2], x[3], x[4:], n)
	for _, value := range x {
		hash = mix(hash, value)
	}
	return hash
}

func main() {
	for f := 0; f < len(functions32)+len(functions64); f++ {
		state = uint64(f)
		line := fmt.Sprintf("f%d", f)
		for input := 0; input < inputs; input++ {
			var hash uint32
			if f%2 == 1 {
				hash = try32(functions32[f/2], 1+input%8)
			} else {
				hash = try64(functions64[f/2], 1+input%8)
			}
			line += fmt.Sprintf(" %08x", hash)
		}
		fmt.Println(line)
	}
}
