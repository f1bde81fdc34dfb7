// SPDX-License-Identifier: LGPL-2.1-or-later
/* Make each direct call of a maths function a site of --libm=up, down and random. */
#include "binary/elf/linking.h"
#include "rewrite/x86/flow/liveness.h"
#include "rewrite/x86/passes/libc/nudge.h"

static int mark_calls(struct rewrite *rewrite)
{
	array_for_each(call, &rewrite->code->instructions) {
		const char *name = call->flow == FLOW_NEXT ?
					   NULL :
					   callee_name(rewrite, call);

		if (!name || !is_nudged(name) || call->flow == FLOW_BRANCH)
			continue;
		rewrite_note_callee(rewrite, call, name);
		edit_before(rewrite, call);
		emit(rewrite, MOV, op_thread(THREAD_MATHS_CALL, 8),
		     op_immediate(rewrite_claim(rewrite, call) ? CALL_NUDGED :
								 CALL_SPARED));
	}
	return 0;
}

/* Could any four of its bytes lead to one of the sorted @targets? */
static bool may_refer_to(const struct binary *binary,
			 const struct function *function,
			 const import_list *targets)
{
	const uint8_t *bytes =
		binary_bytes(binary, function->address, function->size);
	int32_t distance;

	for (size_t end = 1 + sizeof(distance); end <= function->size; end++) {
		uint8_t opcode = bytes[end - sizeof(distance) - 1];

		/* A call or a jump, to a stub or through a slot. */
		if ((opcode | 1) != 0xe9 && opcode != 0x15 && opcode != 0x25)
			continue;
		memcpy(&distance, bytes + end - sizeof(distance),
		       sizeof(distance));
		if (imports_hold(targets, function->address + end + distance))
			return true;
	}
	return false;
}

static void pick_callers(struct library *library)
{
	import_list targets CLEANUP_ARRAY = {};

	if (imports_find(library->binary, is_nudged, &targets))
		library->error = -ENOMEM;
	array_for_each(function, library->functions)
		if (targets.count && !(function->flags & FUNCTION_C_LIBRARY) &&
		    may_refer_to(library->binary, function, &targets) &&
		    !is_in_stubs(library->binary, function->address))
			library_pick(library, function, NULL);
}

const struct pass maths_calls_pass = {
	.name = "maths-calls",
	.pick = pick_callers,
	.ignores_scope = true,
	.run = mark_calls,
};
