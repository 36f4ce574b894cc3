// SPDX-License-Identifier: GPL-2.0-only
/*
 * single_step all|marked PROGRAM...: unwinds a program at every instruction, or at every one between
 * two SIGUSR2s, and prints "root;...;leaf" for each distinct address. Sampling would need hours to
 * hit each prologue, epilogue and stub.
 */
#include <elf.h>
#include <glib.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "stack/resolver.h"
#include "stack/unwind/abi.h"
#include "workload.h"

#define USER32_CS 0x23

static uint64_t read_registers(pid_t pid, struct pp_raw_stack *raw, uint64_t *regs)
{
	struct user_regs_struct r;

	raw->regs = regs;
#ifdef __aarch64__
	must(!ptrace(PTRACE_GETREGSET, pid, NT_PRSTATUS, &(struct iovec){ &r, sizeof(r) }));
	memcpy(regs, r.regs, sizeof(r.regs));
	regs[31] = r.sp;
	raw->regs_valid = UINT32_MAX;
	raw->ip = r.pc;
	return r.sp;
#else
	/* Unlike PTRACE_GETREGSET, this has one layout for 32-bit and 64-bit tasks. */
	must(!ptrace(PTRACE_GETREGS, pid, 0, &r));
	uint64_t ordered[] = { r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp,
			       r.r8,  r.r9,  r.r10, r.r11, r.r12, r.r13, r.r14, r.r15 };

	memcpy(regs, ordered, sizeof(ordered));
	raw->regs_valid = UINT16_MAX;
	raw->flags = r.cs == USER32_CS ? PP_RAW_32_BIT : 0;
	raw->ip = r.rip;
	return r.rsp;
#endif
}

/* Prints the bits that hold an arm64 signature, if any: as the kernel has them, and as we do. */
static void print_signature_bits(pid_t pid)
{
	struct {
		uint64_t data, code;
	} masks;

	if (PP_ARCH_NATIVE == PP_ARCH_ARM64 && !ptrace(PTRACE_GETREGSET, pid, NT_ARM_PAC_MASK,
						       &(struct iovec){ &masks, sizeof(masks) }))
		fprintf(stderr, "signature %" PRIx64 " %" PRIx64 "\n", masks.code,
			~pp_pauth_running_mask() << 9 >> 9);
}

static bool is_truncated(const struct pp_stack *stack)
{
	return stack->caller ? is_truncated(stack->caller) :
			       stack->frame->flags & PP_FRAME_TRUNCATED;
}

static const struct pp_stack *unwind(struct pp_resolver *resolver, pid_t pid)
{
	static char copy[32768];
	struct pp_raw_stack raw = { .user = PP_USER_REGS, .stack = copy };
	uint64_t regs[PP_NR_REGS];
	struct iovec from = { (void *)read_registers(pid, &raw, regs), sizeof(copy) };
	ssize_t size = process_vm_readv(pid, &(struct iovec){ copy, sizeof(copy) }, 1, &from, 1, 0);
	const struct pp_stack *stack;

	must(size > 0);
	raw.stack_size = size;
	stack = pp_resolver_stack(resolver, pid, &raw);
	if (!is_truncated(stack))
		return stack;
	/* Perhaps it has mapped another library. */
	must(!pp_resolver_scan(resolver, pid));
	return pp_resolver_stack(resolver, pid, &raw);
}

static void print(const struct pp_stack *stack, char end)
{
	if (stack->caller)
		print(stack->caller, ';');
	printf("%s%c", stack->frame->sym, end);
}

int main(int argc, char **argv)
{
	struct pp_resolver *resolver =
		pp_resolver_new(pp_stacks_new(), &(struct pp_resolver_options){ .live = true });
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	bool all = argc > 1 && !strcmp(argv[1], "all"), stepping = all;
	int status;
	pid_t pid;

	must(argc > 2 && (pid = fork()) >= 0);
	if (!pid) {
		must(!ptrace(PTRACE_TRACEME, 0, 0, 0));
		must(!execvp(argv[2], argv + 2));
	}
	while (waitpid(pid, &status, 0) == pid && WIFSTOPPED(status)) {
		long signal = WSTOPSIG(status);

		if (signal == SIGUSR2) {
			stepping = all || !stepping;
			print_signature_bits(pid);
		}
		if (signal == SIGUSR2 || signal == SIGTRAP)
			signal = 0;
		if (stepping) {
			const struct pp_stack *stack = unwind(resolver, pid);

			if (g_hash_table_add(seen, (void *)stack))
				print(stack, '\n');
		}
		must(!ptrace(stepping ? PTRACE_SINGLESTEP : PTRACE_CONT, pid, 0, signal));
	}
	return !WIFEXITED(status) || WEXITSTATUS(status);
}
