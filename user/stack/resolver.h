/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * From addresses and stack bytes to named stacks. The caller reports what each process maps, in
 * the order in which it happened; the process need not exist any more. A resolver belongs to one
 * thread at a time.
 */
#ifndef PP_STACK_RESOLVER_H
#define PP_STACK_RESOLVER_H

#include <stdbool.h>
#include <stdint.h>

#include "base/stacks.h"

#define PP_BUILD_ID_MAX 20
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

struct pp_resolver_options {
	/*
	 * The pids are this machine's, now, and so is the kernel. Otherwise a local file or kernel
	 * lends its names only to a mapping that has its build id, or its inode and @seen_ns.
	 */
	bool live;
	enum pp_arch arch;
};

struct pp_build_id {
	uint8_t size; /* 0 if unknown */
	uint8_t bytes[PP_BUILD_ID_MAX];
};

/* An executable mapping. Leave what is unknown zero; what is given must match the file. */
struct pp_mapping {
	uint64_t start, len;
	uint64_t pgoff; /* in bytes */
	const char *path; /* or "[vdso]", "//anon" and the like; NULL or "" for no file */
	struct pp_build_id build_id;
	uint64_t inode, file_size;
	/*
	 * CLOCK_REALTIME at any moment at which it was mapped. Inode numbers are reused, so without
	 * a build id only this tells a file from the one that was written in its place later.
	 */
	uint64_t seen_ns;
	bool has_owner;
	uint32_t uid, gid; /* of the process, not of the file */
};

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

/* Takes the names that become known after their frames were handed out. */
struct pp_name_sink {
	/* @stack replaces each frame that has @ticket. */
	void (*name)(struct pp_name_sink *namer, uint32_t ticket, const struct pp_stack *stack);
	/* Tells the user of names that did not come. */
	void (*note)(struct pp_name_sink *namer, const char *text);
};

struct pp_resolver;

struct pp_resolver *pp_resolver_new(struct pp_stacks *stacks,
				    const struct pp_resolver_options *options);
void pp_resolver_free(struct pp_resolver *resolver);
/* Interns in @stacks from now on. The old table may already be freed. */
void pp_resolver_set_stacks(struct pp_resolver *resolver, struct pp_stacks *stacks);
struct pp_stacks *pp_resolver_stacks(const struct pp_resolver *resolver);

/*
 * For a live resolver: what it is told and asked from now on is of the past @time, on the clock of
 * pp_now(). Until then, all is of the present.
 */
void pp_resolver_set_time(struct pp_resolver *resolver, uint64_t time);

void pp_resolver_map(struct pp_resolver *resolver, uint32_t pid, const struct pp_mapping *mapping);
/* For a new process, not a new thread. */
void pp_resolver_fork(struct pp_resolver *resolver, uint32_t parent, uint32_t child);
void pp_resolver_exec(struct pp_resolver *resolver, uint32_t pid);
/*
 * Whose process it is from now on, since files are read with its user's rights. Without this,
 * /proc is asked, which may be too late. Ignored for a process that is not known.
 */
void pp_resolver_set_owner(struct pp_resolver *resolver, uint32_t pid, uint32_t uid, uint32_t gid);
/* When the last thread has gone. */
void pp_resolver_exit(struct pp_resolver *resolver, uint32_t pid);
/* Takes the mappings of a running process from /proc. Returns 0 or a negative errno. */
int pp_resolver_scan(struct pp_resolver *resolver, uint32_t pid);
/* Mappings of @pid, or of any process if that is 0, went unreported up to the time @until. */
void pp_resolver_lose_mappings(struct pp_resolver *resolver, uint32_t pid, uint64_t until);
/* Some threads do not report their mappings, so keep looking in /proc. @count those found there. */
void pp_resolver_poll_mappings(struct pp_resolver *resolver, bool count);
uint64_t pp_resolver_unreported(const struct pp_resolver *resolver);

/* For imports: the build id of later mappings of @path that come without one. */
void pp_resolver_add_build_id(struct pp_resolver *resolver, const char *path,
			      const struct pp_build_id *id);
/*
 * For imports: a kernel mapping as perf writes it. The kernel itself is "[kernel.kallsyms]_text"
 * with that symbol's address in @pgoff; a module is "[name]" or the path of its file.
 */
void pp_resolver_map_kernel(struct pp_resolver *resolver, const struct pp_mapping *mapping);

/* Reads the kernel's symbols now rather than at the first kernel address. */
void pp_resolver_preload_kernel(struct pp_resolver *resolver);
/*
 * The kernel function that contains @addr, or NULL. Subtract one from a return address first.
 * The name lasts as long as @resolver.
 */
const char *pp_resolver_kernel_name(struct pp_resolver *resolver, uint64_t addr);

/*
 * User frames, then kernel frames; NULL if there are none. A stack that does not reach the root of
 * its thread starts with a PP_FRAME_TRUNCATED frame.
 */
const struct pp_stack *pp_resolver_stack(struct pp_resolver *resolver, uint32_t pid,
					 const struct pp_raw_stack *raw);
/* The @last call waits a little for debug files that are on their way. */
void pp_resolver_put_names(struct pp_resolver *resolver, struct pp_name_sink *namer, bool last);

#endif
