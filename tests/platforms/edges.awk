# SPDX-License-Identifier: LGPL-2.1-or-later
#
# Reads edges.tsv, and then the real, native and modelled output side by side, each
# as "NAME TYPE OPERANDS = RESULT FLAGS". Prints the faults among the operations
# that match `chosen`. A result must be the real one. So must the flags where they
# are natively, and in every operation that matches `exact`.

function matches(text, pattern) {
	return text ~ "^(" pattern ")$"
}

function excused(what,	i) {
	for (i = 1; i <= count; i++)
		if (excuses[i] == what && matches(operation, patterns[i]))
			return 1
	return 0
}

function flags(line) {
	sub(/.* /, "", line)
	if (excused("inexact"))
		sub(/ix/, "i", line)
	return line
}

function result(line) {
	sub(/ [^ ]*$/, "", line)
	return line
}

FNR == NR {
	if (!/^#/ && matches(platform, $1)) {
		patterns[++count] = $2
		excuses[count] = $3
	}
	next
}

{
	split($1, words, " ")
	operation = words[1] " " words[2]
	if (!matches(operation, chosen) || matches(operation, but))
		next
	changed += $2 != $3
	if ($1 == $3 || excused("result"))
		next
	if (result($1) != result($3) ||
	    (flags($1) != flags($3) && !excused("flags") &&
	     (flags($1) == flags($2) || matches(operation, exact))))
		print "real: " $1 "\nours: " $3
}

END {
	if (!changed)
		print "the mode changed nothing"
}
