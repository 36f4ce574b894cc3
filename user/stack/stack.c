// SPDX-License-Identifier: GPL-2.0-only
/* Gives the frames of a stack their names, and interns it. */
#include "stack/fileless.h"
#include "stack/scan.h"
#include "stack/walk.h"

/* The call to a tracer ends here at the latest: after ENDBR or BTI, and arm64's saving of x30. */
#define MAX_FENTRY_OFFSET 12

/* Leaves room for the mark of truncation. */
static bool add_frame(struct pp_resolver *resolver, const struct pp_frame *frame)
{
	if (resolver->nr_frames == PP_MAX_DEPTH - 1)
		return false;
	resolver->frames[resolver->nr_frames++] = frame;
	return true;
}

static const struct pp_frame *kernel_frame(struct pp_resolver *resolver,
					   struct pp_kernel_site *site, bool returns)
{
	if (site->generations[returns] != resolver->generation) {
		struct pp_frame frame = {
			.sym = site->name ?: PP_UNKNOWN,
			.dso = site->dso,
			.build_id = site->build_id,
			.addr = site->addr + returns,
			.offset = site->name ? site->addr + returns - site->start : 0,
			.flags = PP_FRAME_KERNEL,
		};

		site->frames[returns] = pp_stacks_frame(resolver->stacks, &frame);
		site->generations[returns] = resolver->generation;
	}
	return site->frames[returns];
}

/* Whether frame @i of @raw is the call to a tracer with which a hooked function begins. */
static bool calls_tracer(struct pp_resolver *resolver, const struct pp_raw_stack *raw, uint32_t i)
{
	const struct pp_kernel_site *site;

	if (i == raw->nr_kernel)
		return false;
	site = pp_kernel_site(resolver->kernel, raw->kernel[i] - 1);
	return site->name && raw->kernel[i] - site->start <= MAX_FENTRY_OFFSET;
}

/*
 * To run a program when a function returns, BPF calls a trampoline from the function's first
 * instructions, which then calls the rest of it. That reads "schedule;[unknown];schedule". Frame
 * pointers skip the trampoline while the function sets up or removes its frame, so the trampoline
 * and the second copy are each left out on their own evidence.
 */
static bool add_kernel_frames(struct pp_resolver *resolver, const struct pp_raw_stack *raw)
{
	bool trimming = raw->flags & PP_RAW_TRIM_TRACING, interrupted = true;
	uint64_t callee = 0;

	for (uint32_t i = 0; i < raw->nr_kernel; i++) {
		bool returns = !interrupted;
		struct pp_kernel_site *site =
			pp_kernel_site(resolver->kernel, raw->kernel[i] - returns);

		interrupted = site->entry;
		trimming &= site->tracing;
		if (trimming)
			continue;
		if (!site->name) {
			if (calls_tracer(resolver, raw, i + 1))
				continue;
			/* A site lasts only until the next look-up. */
			site = pp_kernel_site(resolver->kernel, raw->kernel[i] - returns);
		} else if (site->start == callee && calls_tracer(resolver, raw, i)) {
			continue;
		}
		callee = site->start;
		if (!add_frame(resolver, kernel_frame(resolver, site, returns)))
			return false;
	}
	return true;
}

static bool add_user_frames(struct pp_resolver *resolver, struct pp_process *process)
{
	for (unsigned int i = 0; i < resolver->nr_steps; i++) {
		struct pp_site *site = resolver->steps[i].site;

		if (!site) {
			if (!add_frame(resolver,
				       pp_fileless_frame(resolver, process, &resolver->steps[i])))
				return false;
			continue;
		}
		pp_site_name(resolver, site);
		if (site->object->download) {
			if (!add_frame(resolver, pp_late_site_frame(resolver, site)))
				return false;
			continue;
		}
		for (unsigned int j = 0; j < site->nr_inlined; j++) {
			if (!add_frame(resolver, site->inlined[j]))
				return false;
		}
		if (!add_frame(resolver, site->frame))
			return false;
	}
	return true;
}

static bool add_user_stack(struct pp_resolver *resolver, uint32_t pid,
			   const struct pp_raw_stack *raw)
{
	struct pp_process *known = g_hash_table_lookup(resolver->processes, GUINT_TO_POINTER(pid));
	/* Keeping a process for a sample that came after its exit would leak it. */
	struct pp_process *process = known ?: pp_process_new(resolver, pid, 0, NULL);
	bool whole;

	if (known)
		pp_scan_if_due(process);
	whole = pp_walk(resolver, process, raw);
	whole &= add_user_frames(resolver, process);
	if (!known)
		pp_process_free(process);
	return whole;
}

/* A process's stacks differ mostly near the leaf, so the rest is taken from its last one. */
static const struct pp_stack *intern(struct pp_resolver *resolver, uint32_t pid)
{
	struct pp_trail *trail = &resolver->trails[pid % PP_NR_TRAILS];
	const struct pp_stack *stack = NULL;

	for (unsigned int depth = 0; depth < resolver->nr_frames; depth++) {
		const struct pp_frame *frame = resolver->frames[resolver->nr_frames - 1 - depth];

		if (depth < trail->depth && trail->steps[depth].frame == frame) {
			stack = trail->steps[depth].stack;
			continue;
		}
		stack = pp_stacks_push(resolver->stacks, stack, frame);
		if (depth < PP_TRAIL_DEPTH) {
			trail->steps[depth].frame = frame;
			trail->steps[depth].stack = stack;
			trail->depth = depth + 1;
		}
	}
	return stack;
}

const struct pp_stack *pp_resolver_stack(struct pp_resolver *resolver, uint32_t pid,
					 const struct pp_raw_stack *raw)
{
	bool whole;

	pp_sites_trim(resolver);
	resolver->nr_frames = 0;
	whole = add_kernel_frames(resolver, raw);
	if (whole && raw->user != PP_USER_NONE)
		whole = add_user_stack(resolver, pid, raw);
	if (!whole && resolver->nr_frames && !(raw->flags & PP_RAW_NO_CALL_GRAPH))
		resolver->frames[resolver->nr_frames++] =
			pp_stacks_marker(resolver->stacks, "[truncated]", PP_FRAME_TRUNCATED)
				->frame;
	return intern(resolver, pid);
}
