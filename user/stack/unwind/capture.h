/* SPDX-License-Identifier: GPL-2.0-only */
/* What a source captures of a thread's stack. */
#ifndef PP_STACK_UNWIND_CAPTURE_H
#define PP_STACK_UNWIND_CAPTURE_H

#include <stdint.h>

/* Enough DWARF register numbers for x86-64 (0 to 15) and arm64 (0 to 31). */
#define PP_NR_REGS 32

enum pp_arch {
	PP_ARCH_HOST,
	PP_ARCH_X86_64,
	PP_ARCH_ARM64,
	PP_ARCH_OTHER, /* chains get names; registers are ignored */
};

/* What PP_ARCH_HOST stands for. */
#if defined(__x86_64__)
#define PP_ARCH_NATIVE PP_ARCH_X86_64
#elif defined(__aarch64__)
#define PP_ARCH_NATIVE PP_ARCH_ARM64
#else
#define PP_ARCH_NATIVE PP_ARCH_OTHER
#endif

enum pp_user_stack {
	PP_USER_NONE, /* a kernel thread, or a task in exit or exec: nothing is missing */
	PP_USER_IP, /* @ip */
	PP_USER_CHAIN, /* @chain */
	PP_USER_REGS, /* @ip, @regs and @stack */
};

enum pp_raw_flag {
	PP_RAW_NO_CALL_GRAPH = 1 << 0, /* nobody asked for callers, so never mark truncation */
	PP_RAW_TRIM_TRACING = 1 << 1, /* drop the BPF and tracepoint frames at the kernel's leaf */
	PP_RAW_32_BIT = 1 << 2, /* a 32-bit task; @regs are still numbered as for a 64-bit one */
};

struct pp_raw_stack {
	uint32_t flags;
	uint32_t nr_kernel;
	const uint64_t *kernel; /* leaf first, without perf's context markers */

	enum pp_user_stack user;
	uint32_t nr_chain;
	const uint64_t *chain; /* the instruction pointer, then return addresses */
	uint64_t ip;
	const uint64_t *regs; /* PP_NR_REGS of them, by DWARF number; only valid ones are read */
	uint32_t regs_valid; /* bit n for regs[n] */
	uint32_t stack_size;
	const void *stack; /* a copy from the stack pointer upwards, at any alignment */
};

#endif
