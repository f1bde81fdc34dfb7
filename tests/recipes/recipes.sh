# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
# docs/recipes.md, with the real tools.

# A test that passes only under --flush.
write_c_test() {
	echo 'int main(void) { volatile double x = 1e-310; return x * 2 != 0; }' >flushed.c
}

test_gdb_with_the_module() {
	need_backend module
	need_command gdb
	capture gdb -nx -batch -ex 'set exec-wrapper fpmode run --flush' -ex run "$PROGRAMS/probe"
	grep -qx flush out || fail "$(cat out err)"
}

test_ctest() {
	need_command cmake
	write_c_test
	printf '%s\n' 'cmake_minimum_required(VERSION 3.10)' 'project(p C)' 'enable_testing()' \
		'add_executable(flushed flushed.c)' 'add_test(NAME t COMMAND flushed)' >CMakeLists.txt
	cmake -B build . && cmake --build build
	! ctest --test-dir build || fail "it passes without the mode"
	fpmode run --flush ctest --test-dir build
}

test_meson() {
	need_command meson
	write_c_test
	printf '%s\n' "project('p', 'c')" "test('t', executable('flushed', 'flushed.c'))" >meson.build
	meson setup build
	! meson test -C build || fail "it passes without the mode"
	meson test -C build --wrapper 'fpmode run --flush'
}

test_go_test_exec() {
	need_command go
	echo 'module p' >go.mod
	printf '%s\n' 'package p' 'import "testing"' 'var x = 1e-310' \
		'func TestFlushed(t *testing.T) { if x*2 != 0 { t.Fail() } }' >p_test.go
	go test -exec 'fpmode run --flush' ./...
	! go test ./... || fail "it passes without the mode"
}

test_cargo() {
	need_command cargo
	need_arch x86_64
	cargo init -q --lib --vcs none --name p
	echo '#[test] fn flushed() { static X: f64 = 1e-310;
		assert!((unsafe { std::ptr::read_volatile(&X) } * 2.0).to_bits() == 0) }' >src/lib.rs
	CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_RUNNER='fpmode run --flush' cargo test --offline --lib
	! cargo test --offline --lib || fail "it passes without the mode"
}

test_systemd_unit() {
	need_command systemd-analyze
	sed "s|/usr/bin/fpmode|$FPMODE_BUILD/fpmode|" "$TESTS/../examples/flushed.service" >flushed.service
	assert_prints '' systemd-analyze verify ./flushed.service
}

test_container_without_the_module() {
	need_command bwrap
	assert_prints flush bwrap --unshare-all --cap-drop ALL --ro-bind / / --proc /proc --dev /dev \
		--as-pid-1 fpmode run --backend=ptrace --flush sh -c 'probe handler; :'
}

test_mpirun() {
	need_command mpirun
	set -- --allow-run-as-root --oversubscribe --mca oob_tcp_if_include lo -n 2
	assert_prints "flush
flush" mpirun "$@" fpmode run --flush probe
	capture mpirun "$@" fpmode trace -o trace.%p probe
	assert_equal 2 "$(find . -name 'trace.*' | wc -l)"
}
