# SPDX-License-Identifier: LGPL-2.1-or-later
# The comparisons before a switch's jump spoil the status flags.
/^\t*flags_restore(/d
