/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * From addresses and stack bytes to named stacks. The caller reports what each process maps, in
 * the order in which it happened; the process need not exist any more. A resolver belongs to one
 * thread at a time.
 */
#ifndef PP_STACK_RESOLVER_H
#define PP_STACK_RESOLVER_H

#include "stack/maps/mapping.h"
#include "stack/symbols/sink.h"
#include "stack/unwind/capture.h"

struct pp_resolver_options {
	/*
	 * The pids are this machine's, now, and so is the kernel. Otherwise a local file or kernel
	 * lends its names only to a mapping that has its build id, or its inode and @seen_ns.
	 */
	bool live;
	enum pp_arch arch;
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

/* Reads the kernel's symbols and the C library now, rather than while the target needs the CPU. */
void pp_resolver_preload(struct pp_resolver *resolver);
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
void pp_resolver_put_names(struct pp_resolver *resolver, struct pp_name_sink *sink, bool last);

#endif
