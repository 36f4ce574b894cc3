// SPDX-License-Identifier: GPL-2.0-only
/* Passes once through each kind of frame that is awkward to unwind. Run it under single_step. */
#include <alloca.h>
#include <signal.h>

#include "workload.h"

#define OPAQUE static __attribute__((noipa))

/* Assembly without unwind rules: one function with no frame, and one with a frame pointer. */
void bare_leaf(void);
void bare_caller(void (*function)(void));
asm(".text\n"
    ".type bare_leaf, %function\n"
    "bare_leaf: nop; ret\n"
    ".size bare_leaf, . - bare_leaf\n"
    ".type bare_caller, %function\n"
    "bare_caller:\n"
#ifdef __aarch64__
    "stp x29, x30, [sp, -48]!; mov x29, sp; blr x0; ldp x29, x30, [sp], 48; ret\n"
#elif defined(__i386__)
    "push %ebp; mov %esp, %ebp; sub $8, %esp; call *8(%ebp); leave; ret\n"
#else
    "push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret\n"
#endif
    ".size bare_caller, . - bare_caller\n");

OPAQUE void leaf(void)
{
	churn(1);
}

OPAQUE void consume(void *memory)
{
	leaf();
}

OPAQUE void variable_frame(size_t size)
{
	consume(alloca(size));
}

OPAQUE void realigned_frame(size_t size)
{
	char aligned[64] __attribute__((aligned(64)));

	consume(aligned);
	consume(alloca(size));
}

OPAQUE int compare(const void *a, const void *b)
{
	leaf();
	return *(const int *)a - *(const int *)b;
}

OPAQUE void through_libc(void)
{
	int numbers[] = { 1, 2 };

	qsort(numbers, 2, sizeof(*numbers), compare);
}

OPAQUE void handler(int signal)
{
	leaf();
}

OPAQUE void interrupted(void)
{
	must(!kill(getpid(), SIGUSR1));
}

OPAQUE void through_vdso(void)
{
	struct timespec ts;

	must(!clock_getres(CLOCK_MONOTONIC, &ts));
}

OPAQUE void through_assembly(void)
{
	bare_leaf();
	bare_caller(leaf);
}

#ifdef __aarch64__
__attribute__((target("branch-protection=pac-ret")))
#endif
OPAQUE void
signed_return(void)
{
	leaf();
}

static inline __attribute__((always_inline)) void inlined_inner(void)
{
	leaf();
}

static inline __attribute__((always_inline)) void inlined_outer(void)
{
	inlined_inner();
	churn(1);
}

OPAQUE void tour(void)
{
	variable_frame(100);
	realigned_frame(100);
	through_libc();
	interrupted();
	through_vdso();
	through_assembly();
	signed_return();
	inlined_outer();
}

int main(void)
{
	signal(SIGUSR1, handler);
	/* qsort() sets itself up with atomic instructions, which a tracer cannot step through. */
	through_libc();
	kill(getpid(), SIGUSR2);
	tour();
	kill(getpid(), SIGUSR2);
	return 0;
}
