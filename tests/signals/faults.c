// SPDX-License-Identifier: LGPL-2.1-or-later
/* Handlers that go on at the instruction that trapped, or at the next. */
#include <fenv.h>
#include <stdlib.h>

#include "common.h"

static volatile double two = 2, three = 3, zero;
static char *volatile from, *volatile to;
static void *volatile place;
static volatile int shown;

/* A sum and a product wait across @code, which finds a bad address in %rdi. */
#define ACROSS(name, code)                                                   \
	OPAQUE static double name(double a, double b, void *address)         \
	{                                                                    \
		double sum = a + b, product = a * b, other = a - b;          \
		register long kept __asm__("r11") = 7;                       \
                                                                             \
		__asm__ volatile(                                            \
			".pushsection .data; 0: .quad 1f, 2f; .popsection\n" \
			"mov 0b(%%rip), %%rax; mov %%rax, %[from]\n"         \
			"mov 0b+8(%%rip), %%rax; mov %%rax, %[to]\n"         \
			"xor %%ecx, %%ecx\n"                                 \
			"1: " code "\n2:"                                    \
			: [sum] "+x"(sum), "+x"(product), "+x"(other),       \
			  "+r"(kept), [from] "=m"(from), [to] "=m"(to)       \
			: "D"(address)                                       \
			: "rax", "rcx", "rdx", "memory");                    \
		return (product + a) * sum + other * (double)kept;           \
	}

ACROSS(short_trap, "int3")
ACROSS(long_trap, ".byte 0xcd, 3")
ACROSS(two_traps, "int3; int3")
ACROSS(undefined, "ud2")
ACROSS(privileged, "hlt")
ACROSS(division, "div %%ecx")
ACROSS(integer_load, "mov (%%rdi), %%eax")
ACROSS(integer_store, "mov %%eax, (%%rdi)")
ACROSS(store, "movsd %[sum], (%%rdi)")
ACROSS(addition, "addsd (%%rdi), %[sum]")
ACROSS(load, "movsd (%%rdi), %[sum]")
ACROSS(elsewhere, "mov (%%rdi), %%eax; inc %%eax")

/* What follows the trap is also reached by a branch. */
OPAQUE static double sometimes(double a, double b, void *address UNUSED)
{
	double sum = a;

	for (int i = 0; i < 4; i++) {
		sum = sum * a + b;
		__asm__ volatile("test $1, %1; jz 1f; int3; 1:"
				 : "+x"(sum)
				 : "r"(i));
	}
	return sum + a;
}

HANDLER(note)
{
	shown = (int)((char *)registers(context)[REG_RIP] - from);
	zero = churn(signal, 10, &open_gate) * 0;
}

HANDLER(skip)
{
	note(signal, info, context);
	registers(context)[REG_RIP] = (greg_t)to;
}

HANDLER(mend)
{
	note(signal, info, context);
	place = mmap(place, PAGE, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}

static void try(double (*function)(double, double, void *))
{
	for (int turn = 0; turn < 4; turn++) {
		/* A page past the end of its file raises SIGBUS. */
		place = turn & 1 ? mmap(NULL, PAGE, PROT_READ | PROT_WRITE,
					MAP_PRIVATE, memfd_create("", 0), 0) :
				   map(PAGE, PROT_NONE);
		shown = -1;
		printf("%g", function(two, three + turn, place));
		printf(" at %d, ", function == sometimes ? 0 : shown);
	}
	printf("\n");
}

static void handle_faults(void (*handler)(int, siginfo_t *, void *))
{
	handle(SIGSEGV, handler, 0);
	handle(SIGBUS, handler, 0);
	handle(SIGILL, handler, 0);
	handle(SIGFPE, handler, 0);
}

static void traps(void)
{
	handle(SIGTRAP, note, 0);
	try(short_trap);
	try(long_trap);
	try(two_traps);
	try(sometimes);
}

static void retry(void)
{
	handle_faults(mend);
	try(integer_load);
	try(integer_store);
	try(store);
	try(addition);
	try(load);
}

static void skip_over(void)
{
	handle_faults(skip);
	try(undefined);
	try(privileged);
	try(division);
	try(integer_load);
	try(integer_store);
	try(store);
	try(addition);
}

static void skip_load(void)
{
	handle_faults(skip);
	try(load);
}

static void skip_two(void)
{
	handle_faults(skip);
	try(elsewhere);
}

HANDLER(mask_traps)
{
	static int calls;

	if (++calls > 100)
		exit(1);
	((ucontext_t *)context)->uc_mcontext.fpregs->mxcsr |= 0x1f80;
}

static void divide_again(void)
{
	handle(SIGFPE, mask_traps, 0);
	feenableexcept(FE_DIVBYZERO);
	printf("%g\n", two * three + 1 / (two / zero));
}

int main(int argc, char **argv)
{
	static const struct named_case cases[] = {
		{ "traps", traps },	  { "retry", retry },
		{ "skip", skip_over },	  { "skip-load", skip_load },
		{ "skip-two", skip_two }, { "divide", divide_again },
	};

	return run_case(cases, COUNT(cases), argc > 1 ? argv[1] : NULL);
}
