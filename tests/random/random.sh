# shellcheck shell=sh
# SPDX-License-Identifier: LGPL-2.1-or-later
#
# Csmith's random programs under a storm of signals, in the modes that must change
# nothing. The seed chooses the program and how it is built. To try one again:
#
#	FIRST_SEED=17 PROGRAM_COUNT=1 ONLY=nothing tests/run tests/random/random.sh

# shellcheck source=tests/static/lib
. "$TESTS/static/lib"

HERE=$TESTS/random
# The x87 settings hide FMA from the maths library.
export GLIBC_TUNABLES=glibc.cpu.hwcaps=-FMA,-FMA4

# pick NUMBER CHOICE...
pick() {
	shift $((1 + $1 % ($# - 1)))
	echo "$1"
}

# The lengths of the lists have no common factor, so all combinations come up.
choose() {
	cc=$(pick "$1" gcc clang)
	numbers=$(pick "$1" float double plain float double integer float double plain \
		float double)
	level=$(pick "$1" -O2 -O0 -O3 -O1 -Os '-O2 -mavx' '-O3 -mavx2' -O2 '-O0 -mavx')
	grep -qw avx2 /proc/cpuinfo || level=${level% *}
	linking=$(pick "$1" 'glibc -pie' 'glibc -static' 'musl -static' 'glibc -no-pie' \
		'musl -pie' 'glibc -static-pie' 'musl -static-pie')
	library=${linking% *}
	case $numbers in
	integer) language='' defines=-DINTEGERS_ONLY ;;
	plain) language='' defines='' ;;
	float) language=--float defines='' ;;
	double) language=--float defines='-DDOUBLES -DUNSAFE_FLOAT' ;;
	esac
	[ "${linking#* }" = -no-pie ] && model=-fno-pie || model=-fpie
}

# Early returns would leave most of a program unrun. With fewer kinds of integer,
# more of the variables are floats.
write_probabilities() {
	printf '[statement_prob%s]\n' "$(printf ',statement_%s_prob=%s' block 0 return 0 \
		ifelse 15 for 25 continue 28 break 31 goto 34 arrayop 44 assign 100)"
	[ -z "$language" ] || printf '(simple_types_prob%s)\n' "$(printf ',%s_prob=%s' \
		float 1 int 1 uint 1 ulong_long 1 void 0 char 0 uchar 0 short 0 ushort 0 \
		long 0 ulong 0 long_long 0)"
}

# build SEED: it fails if the program does not compile, does little or never ends.
# shellcheck disable=SC2086 # These are lists.
build() {
	write_probabilities >probabilities
	csmith --seed "$1" --no-argc --max-funcs 5 $language -o random.c \
		--probability-configuration probabilities || fail "csmith failed"
	[ "$(wc -l <random.c)" -gt 300 ] || return
	$cc -w $level $model $defines -I"$HERE" -c random.c 2>/dev/null || return
	for section in .data .data.rel .data.rel.local .bss; do
		set -- "$@" --rename-section $section=random_state,alloc,load,data,contents
	done
	shift
	objcopy "$@" random.o || fail "objcopy failed"
	compile "$library" "$cc" -O2 -D_GNU_SOURCE $model "${linking#* }" \
		"$HERE/storm.c" random.o -lm -o random || fail "it does not link"
	sh -c './random in-peace >peace' 2>/dev/null
}

# check COMMAND...: it must print what the native run did.
check() {
	capture timeout 60 "$@" ./random
	# A report, and advice that is beside the point here.
	case $* in
	*trace*) : >err ;;
	*) sed -i '/has code built at -O0/d' err ;;
	esac
	if [ "$status" != 0 ] || ! cmp -s native out || [ -s err ]; then
		echo "seed $seed ($numbers, $cc $level, $linking): $*: status $status:" \
			"$(cat out err), not $(cat native)" >>failures
	fi
}

check_all_modes() {
	./random >native || fail "seed $seed fails natively: $(cat native)"
	check fpmode run --nan=positive
	check fpmode trace --count
	check env FPMODE_COPY_ALL=1 fpmode run --x87-ext
	check env FPMODE_PLACEBO=1 fpmode run --like=arm64-linux
	check env FPMODE_PLACEBO=1 fpmode run --like=i386-linux
	# The x87 rounds a subnormal double twice. For a float that does no harm.
	if [ "$numbers" != double ] || [ "$(cat peace)" != underflows ]; then
		check fpmode run --x87-double --float-store
	fi
}

# for_each_program COUNT FUNCTION: the first so many that are of use.
for_each_program() {
	need_arch x86_64
	need_command csmith clang musl-gcc
	seed=${FIRST_SEED:-1} left=$1 spare=$((3 * $1 + 20))
	while [ "$left" -gt 0 ]; do
		choose "$seed"
		if build "$seed"; then
			$2
			left=$((left - 1))
		else
			[ $((spare -= 1)) -gt 0 ] || fail "too many programs are of no use"
		fi
		seed=$((seed + 1))
	done
}

test_modes_that_change_nothing() {
	for_each_program "${PROGRAM_COUNT:-5}" check_all_modes
	[ ! -e failures ] || fail "$(cat failures)"
}

assert_checksum_changes() {
	./random >native
	capture fpmode run --x87-ext ./random
	[ "$(head -c 16 native)" != "$(head -c 16 out)" ] || fail "it is still $(cat out)"
}

test_the_checksum_shows_a_change() {
	FIRST_SEED=1
	for_each_program 1 assert_checksum_changes
}
