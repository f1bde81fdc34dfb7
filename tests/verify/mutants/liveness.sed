# SPDX-License-Identifier: LGPL-2.1-or-later
# Only the calling convention's results are live at a return.
s/return ~written | 0xf/return 0xf/
