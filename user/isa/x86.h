/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Decode one x86 instruction with Zydis. */
#ifndef FPMODE_ISA_X86_H
#define FPMODE_ISA_X86_H

#include <Zydis/Zydis.h>
#include <stdbool.h>

static inline ZydisDecoder x86_decoder(bool i386_code)
{
	ZydisDecoder decoder;

	if (i386_code)
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_COMPAT_32,
				 ZYDIS_STACK_WIDTH_32);
	else
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64,
				 ZYDIS_STACK_WIDTH_64);
	return decoder;
}

/* The first instruction of x86-64 or i386 @code, without its operands. */
static inline bool x86_decode(const uint8_t *code, size_t size, bool i386_code,
			      ZydisDecodedInstruction *decoded)
{
	ZydisDecoder decoder = x86_decoder(i386_code);

	return ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, code,
							  size, decoded));
}

/* The same for x86-64, with operands. The unused ones are not cleared. */
static inline bool
x86_decode_operands(const uint8_t *code, size_t size,
		    ZydisDecodedInstruction *decoded,
		    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT])
{
	ZydisDecoder decoder = x86_decoder(false);
	ZydisDecoderContext context;

	return ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(
		       &decoder, &context, code, size, decoded)) &&
	       ZYAN_SUCCESS(ZydisDecoderDecodeOperands(&decoder, &context,
						       decoded, operands,
						       decoded->operand_count));
}

#endif
