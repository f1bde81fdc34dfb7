# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
# DKMS skips exactly the kernels that the module refuses to be built for.

OPTIONS='TRACEPOINTS PROC_FS NET SMP USER_RETURN_NOTIFIER'

# describe_kernel ARCH RELEASE OPTION...: as its .config and as its headers.
describe_kernel() {
	arch=$1 release=$2
	shift 2
	case $arch in
	x86_64) set -- X86_64 "$@" ;;
	aarch64) set -- ARM64 "$@" ;;
	esac
	mkdir -p linux
	printf 'CONFIG_%s=y\n' "$@" >.config
	touch linux/sched.h
	{
		printf '#define CONFIG_%s 1\n' "$@"
		echo '#define KERNEL_VERSION(a, b, c) ((a) * 256 + (b))'
		echo "#define LINUX_VERSION_CODE KERNEL_VERSION($(echo "$release" | tr . ,))"
	} >linux/version.h
}

directive() {
	arch=$arch bash -c '. "$1" && echo "${!2}"' bash "$TESTS/../dkms.conf" "$1"
}

# The three directives, as dkms(8) defines them.
dkms_would_build() {
	echo "$arch" | grep -Eq "$(directive BUILD_EXCLUSIVE_ARCH)" || return
	echo "$release" | grep -Eq "$(directive BUILD_EXCLUSIVE_KERNEL)" || return
	for wanted in $(directive BUILD_EXCLUSIVE_CONFIG); do
		case $wanted in
		!*) ! grep -q "^${wanted#!}=" .config ;;
		*) grep -q "^$wanted=" .config ;;
		esac || return
	done
}

# assert_agreed yes|no ARCH RELEASE OPTION...
assert_agreed() {
	expected=$1
	shift
	describe_kernel "$@"
	cpp -I. "$TESTS/../kmod/compat.h" >/dev/null 2>&1 && ours=yes || ours=no
	dkms_would_build && theirs=yes || theirs=no
	assert_equal "$*: $expected $expected" "$*: $ours $theirs"
}

# shellcheck disable=SC2086 # several words
test_releases_and_architectures() {
	for release in 6.1.0 6.9.1 6.12.3 7.0.0 10.2.0; do
		assert_agreed yes x86_64 $release $OPTIONS
	done
	for release in 4.19.0 5.15.0 6.0.9; do
		assert_agreed no x86_64 $release $OPTIONS
	done
	assert_agreed no riscv64 6.1.0 $OPTIONS
}

# shellcheck disable=SC2086 # several words
test_configurations() {
	for missing in $OPTIONS; do
		rest=$(echo " $OPTIONS " | sed "s/ $missing / /")
		assert_agreed no x86_64 6.1.0 $rest
		[ "$missing" = USER_RETURN_NOTIFIER ] && on_arm64=yes || on_arm64=no
		assert_agreed $on_arm64 aarch64 6.1.0 $rest
	done
	assert_agreed no x86_64 6.12.0 $OPTIONS PREEMPT_RT
}
