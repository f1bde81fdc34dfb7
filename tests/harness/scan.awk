# SPDX-License-Identifier: LGPL-2.1-or-later
#
# Reads a shell file, telling its code from its quotes, comments and
# here-documents. With -v list=1 it prints the names of the tests in it.
# Otherwise it prints the file with "watch_substitution" at the start of every
# $(...), and with "load" in place of ".". The lines keep their numbers.

BEGIN {
	name = ARGV[1]
	sub(/.*\//, "", name)
	gsub(/'/, "", name)
}

function top() { return stack[depth] }
function push(what) { stack[++depth] = what }

# Passes on the next COUNT characters as they are.
function take(count) {
	done = done substr(rest, 1, count)
	rest = substr(rest, count + 1)
}

function refuse(why) {
	printf "%s:%d: %s\n", FILENAME, FNR, why >"/dev/stderr"
	refused = 1
	exit 1
}

# What is special both in code and between double quotes.
function expansion() {
	if (rest ~ /^\\/) {
		take(2)
	} else if (rest ~ /^\$\(\(/) {
		take(3)
		push("arithmetic")
		push("arithmetic")
	} else if (rest ~ /^\$\(/) {
		take(2)
		done = done "watch_substitution '" name ":" FNR "'; "
		push("parenthesis")
	} else if (rest ~ /^`/) {
		refuse("write $(...) in place of `...`")
	} else {
		take(match(rest, /^[^\\$`"'#()<]+/) ? RLENGTH : 1)
	}
}

function begin_document(    text) {
	text = substr(rest, 1, RLENGTH)
	take(RLENGTH)
	sub(/^<<-?[ \t]*/, "", text)
	is_quoted[++documents] = gsub(/["'\\]/, "", text)
	end_word[documents] = text
}

function word(    text) {
	text = substr(rest, 1, RLENGTH)
	if (text == "." && done ~ /^[ \t]*$/) {
		done = done "load"
		rest = substr(rest, 2)
		return
	}
	if (text == "case" && rest ~ /^case[ \t].*[ \t]in([ \t]|$)/ &&
	    done ~ /(^|[;&|({)]|(^|[ \t])(do|then|else))[ \t]*$/)
		push("case")
	else if (text == "esac" && top() == "case")
		depth--
	else if (list && tolower(rest) ~ /^test_[^ \t(]*[ \t]*\([ \t]*\)/ ||
		 list && tolower(text) ~ /^test_/ && done ~ /function[ \t]+$/)
		print text
	take(length(text))
}

function code() {
	if (match(rest, /^[ \t;&|>]+/)) {
		take(RLENGTH)
	} else if (rest ~ /^#/ && done ~ /(^|[ \t;&|(])$/) {
		take(length(rest))
	} else if (rest ~ /^["'(]/) {
		push(rest ~ /^"/ ? "double" : rest ~ /^'/ ? "single" : "parenthesis")
		take(1)
	} else if (rest ~ /^\)/) {
		depth -= top() == "parenthesis"
		take(1)
	} else if (match(rest, /^<<-?[ \t]*[^ \t;&|<>()]+/)) {
		begin_document()
	} else if (match(rest, /^[^ \t;&|<>()\\$`"']+/)) {
		word()
	} else {
		expansion()
	}
}

function step() {
	if (top() == "single") {
		depth -= index(rest, "'") > 0
		take(index(rest, "'") ? index(rest, "'") : length(rest))
	} else if (top() == "double" && rest ~ /^"/ ||
		   top() == "arithmetic" && rest ~ /^\)/) {
		depth--
		take(1)
	} else if (top() == "arithmetic" && rest ~ /^\(/) {
		push("arithmetic")
		take(1)
	} else if (top() ~ /double|arithmetic|document/) {
		expansion()
	} else {
		code()
	}
}

{
	done = ""
	rest = $0
	if (top() == "document" && $0 ~ "^\t*" end_word[current] "$") {
		depth--
		is_reading = 0
		take(length(rest))
	} else if (top() == "document" && is_quoted[current]) {
		take(length(rest))
	}
	while (rest != "")
		step()
	if (!is_reading && current < documents && done !~ /\\$/) {
		current++
		is_reading = 1
		push("document")
	}
	if (!list)
		print done
}

END {
	if (depth && !refused)
		refuse("the file ends inside a construct: " top())
}
