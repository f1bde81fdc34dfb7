/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_ANALYSIS_BISECT_BLIND_SPOTS_H
#define FPMODE_ANALYSIS_BISECT_BLIND_SPOTS_H

#include "base/text.h"
#include "binary/source/source.h"

/* Append a sentence if a fix at @frame would not show in an x86-64 binary. */
int blind_spot_of_conversion(const struct source_frame *frame,
			     text_list *notes);
int blind_spot_of_conditions(const struct source_frame *frame,
			     text_list *notes);

#endif
