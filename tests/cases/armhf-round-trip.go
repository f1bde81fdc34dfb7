// SPDX-License-Identifier: LGPL-2.1-or-later

// A checked cast converts there and back, and reports an error if the value changed.
package main

import "fmt"

//go:noinline
func fits(n uint32) bool { return uint32(float32(n)) == n }

func main() {
	for _, n := range []uint32{16777216, 16777217, 4294967295} {
		fmt.Println(n, "fits a float32:", fits(n))
	}
}
