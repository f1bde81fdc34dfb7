# SPDX-License-Identifier: LGPL-2.1-or-later
#
# Turn the map file of bfd, gold, lld or mold into "ADDRESS SIZE FILE", a line for
# each input section of code.

function is_code(name) {
	return name ~ /^(\.text|__libc_freeres_fn)/
}

# lld: ADDRESS LOAD-ADDRESS SIZE ALIGNMENT FILE:(SECTION)
NF == 5 && split($5, part, /:\(/) == 2 && is_code(part[2]) {
	print $1, $3, part[1]
}

# mold: ADDRESS DECIMAL-SIZE ALIGNMENT FILE:(SECTION)
NF == 4 && split($4, part, /:\(/) == 2 && is_code(part[2]) {
	printf "%s %x %s\n", $1, $2, part[1]
}

/^(Linker script and m|M)emory map/ { placed = 1 }

# The others: SECTION ADDRESS SIZE FILE, with a new line after a long name.
placed && /^ [._]/ { section = $1; $1 = ""; $0 = $0 }
placed && is_code(section) && NF >= 3 && $1 ~ /^0x/ && $2 ~ /^0x/ {
	print $1, $2, $3
	section = ""
}
