// SPDX-License-Identifier: LGPL-2.1-or-later

// Goroutines sum a million tenths each, while the collector keeps preempting them.
package main

import (
	"fmt"
	"runtime"
)

func main() {
	sums := make(chan float64)
	for g := 0; g < 4; g++ {
		go func() {
			sum := 0.0
			for i := 0; i < 1000000; i++ {
				sum += 0.1
			}
			sums <- sum
		}()
	}
	runtime.GC()
	fmt.Printf("%.17g\n", <-sums+<-sums+<-sums+<-sums)
}
