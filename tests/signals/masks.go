// SPDX-License-Identifier: LGPL-2.1-or-later

// Go makes its own system calls. This blocks SIGTRAP or SIGABRT, runs a function
// for the first time, and prints the mask and whether SIGTRAP still has a handler.
package main

import (
	"fmt"
	"runtime"
	"syscall"
	"unsafe"
)

//go:noinline
func first(a, b float64) float64 { return a*b + a }

//go:noinline
func second(a, b float64) float64 { return a*b - a }

func try(signal syscall.Signal, function func(a, b float64) float64) {
	const setMask = 2
	var old uint64
	var action [4]uint64
	mask := uint64(1) << (signal - 1)

	syscall.RawSyscall6(syscall.SYS_RT_SIGPROCMASK, setMask,
		uintptr(unsafe.Pointer(&mask)), uintptr(unsafe.Pointer(&old)), 8, 0, 0)
	result := function(2, 3)
	syscall.RawSyscall6(syscall.SYS_RT_SIGPROCMASK, setMask,
		uintptr(unsafe.Pointer(&old)), uintptr(unsafe.Pointer(&mask)), 8, 0, 0)
	syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(syscall.SIGTRAP),
		0, uintptr(unsafe.Pointer(&action)), 8, 0, 0)
	fmt.Println(result, mask, action[0] != 0)
}

func main() {
	runtime.LockOSThread()
	try(syscall.SIGTRAP, first)
	try(syscall.SIGABRT, second)
}
