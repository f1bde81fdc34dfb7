// SPDX-License-Identifier: LGPL-2.1-or-later
// With cgo, Go's code and the program's C are linked with the C library.
package main

// #cgo LDFLAGS: -lm
// #include <math.h>
// static double cancel(double big, double one) { return big + one - big; }
import "C"
import "fmt"

var big, one = 1e16, 1.0

func main() {
	fmt.Println(big+one-big, C.cancel(C.double(big), C.double(one)))
	for i := 1; i < 40; i++ {
		x := C.double(i) / 7
		fmt.Printf("%x %x\n", C.exp(x), C.tanh(x))
	}
}
