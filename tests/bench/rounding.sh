#!/bin/sh
# SPDX-License-Identifier: LGPL-2.1-or-later
#
# Random rounding and --precision on the numerical workloads. Verrou's same modes
# stand beside them if VERROU names its valgrind, as for peers.sh.
# shellcheck source=tests/bench/lib
. "$(dirname "$0")/lib"

ROUNDS=3
NUMERICAL='nbody spectral matmul iir'
PEER_PART=40

# verrou MODE JOB: times native. It does a part of the job, less its time to start.
verrou() {
	[ -x "${VERROU-}" ] || return 0
	peer="$VERROU -q --tool=verrou --count-op=no --rounding-mode=$1 ${2% *}"
	(ROUNDS=1 && measure cpu "peer=$peer $((${2##* } / PEER_PART))" "start=$peer 0")
	echo "$(extra peer start) $(seconds native)" |
		awk -v part=$PEER_PART '{ print $1 * part / $2 }'
}

# time_mode JOB OPTIONS: the supervisor only starts these jobs, so CPU time will do.
time_mode() {
	measure cpu "native=$1" "ours=fpmode run $2 $1"
}

heading 'Random rounding, times native'
for options in --round=random '--round=random --hide-cpu=avx512'; do
	label=random product=1
	[ "$options" = --round=random ] || label='random without AVX-512'
	for name in $NUMERICAL; do
		job=$(workload "$name")
		time_mode "$job" "$options"
		product=$(echo "$product $(ratio ours native)" | awk '{ print $1 * $2 }')
		if [ "$label" = random ]; then
			row "$label, $name" "$(ratio ours native)" '<=6' \
				Verrou "$(verrou random "$job")"
		else
			row "$label, $name" "$(ratio ours native)" '<=6'
		fi
	done
	row "$label, geometric mean" "$(echo "$product" | awk '{ print $1 ^ 0.25 }')" '<=4'
done

# The target is half of Verrou's time.
for pair in --round=stochastic:average --precision=float:float; do
	heading "${pair%:*}, times native"
	for name in $NUMERICAL; do
		job=$(workload "$name")
		time_mode "$job" "${pair%:*}"
		peer=$(verrou "${pair#*:}" "$job")
		row "$name" "$(ratio ours native)" \
			"$(echo "$peer" | awk '{ print NF ? sprintf("<=%.1f", $1 / 2) : "-" }')" \
			Verrou "$peer"
	done
done
