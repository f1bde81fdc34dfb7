# SPDX-License-Identifier: LGPL-2.1-or-later
# The jump at a return from a call covers instructions, and does not trap there.
s/by_trampoline = end > index + 1/by_trampoline = !index/
