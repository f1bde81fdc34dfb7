// SPDX-License-Identifier: LGPL-2.1-or-later

// After a recover(), Go resumes a function at a place that no branch leads to,
// one byte after a call that never returns.
package main

import "fmt"

//go:noinline
func limit(x float64) {
	if x > 1 {
		panic("over the limit")
	}
}

//go:noinline
func compute(a, b float64) (result float64) {
	defer func() { recover() }()
	result = a*b + a
	limit(result)
	panic("under the limit")
}

func main() {
	fmt.Println(compute(2, 3), compute(0.25, 1))
}
