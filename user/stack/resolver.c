// SPDX-License-Identifier: GPL-2.0-only
#include "stack/resolver.h"
#include "stack/runtimes.h"
#include "stack/space/late.h"
#include "stack/space/scan.h"
#include "stack/symbols/kernel.h"
#include "stack/walk.h"

struct known_process {
	struct pp_address_space space; /* first, for tell_runtimes() */
	struct pp_scan scan;
	void *programs[PP_NR_RUNTIMES];
};

struct pp_resolver {
	struct pp_machine machine;
	struct pp_scanner scanner;
	GHashTable *processes; /* by pid */
	GHashTable *build_ids; /* by path */
	struct pp_kernel *kernel;
	void *runtimes[PP_NR_RUNTIMES];
	struct pp_late_sites late;
	struct pp_stack_walk walk;
	struct pp_stack_builder builder;
};

static void start_program(struct pp_resolver *resolver, struct known_process *process,
			  uint64_t time, const struct known_process *parent)
{
	for (size_t i = 0; i < PP_NR_RUNTIMES; i++)
		process->programs[i] =
			pp_runtimes[i]->start(resolver->runtimes[i], &process->space, time,
					      parent ? parent->programs[i] : NULL);
}

static void end_program(struct known_process *process)
{
	for (size_t i = 0; i < PP_NR_RUNTIMES; i++)
		pp_runtimes[i]->end(process->programs[i]);
	pp_scan_reset(&process->scan);
}

static void tell_runtimes(struct pp_address_space *space, const struct pp_range *range)
{
	struct known_process *process = (struct known_process *)space;
	struct pp_object *object = range->value;

	for (size_t i = 0; i < PP_NR_RUNTIMES; i++)
		object->claimed |= pp_runtimes[i]->map(process->programs[i], range);
}

/* A copy of @parent, or an empty one if that is NULL. @started is 0 if it is not new. */
static struct known_process *new_process(struct pp_resolver *resolver, uint32_t pid,
					 uint64_t started, const struct known_process *parent)
{
	struct known_process *process = g_new0(struct known_process, 1);

	pp_space_init(&process->space, &resolver->machine, pid, parent ? &parent->space : NULL);
	pp_scan_init(&process->scan, &resolver->scanner, &process->space, started,
		     parent ? &parent->scan : NULL);
	start_program(resolver, process, started, parent);
	return process;
}

static void free_process(void *data)
{
	struct known_process *process = data;

	end_program(process);
	pp_space_clear(&process->space);
	g_free(process);
}

struct pp_resolver *pp_resolver_new(struct pp_stacks *stacks,
				    const struct pp_resolver_options *options)
{
	struct pp_resolver *resolver = g_new0(struct pp_resolver, 1);

	resolver->machine = (struct pp_machine){
		.live = options->live,
		.runs_our_kernel = options->live,
		.arch = options->arch == PP_ARCH_HOST ? PP_ARCH_NATIVE : options->arch,
		.objects = pp_objects_new(options->live),
		.mapped = tell_runtimes,
	};
	resolver->processes = g_hash_table_new_full(NULL, NULL, NULL, free_process);
	resolver->build_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	resolver->kernel = pp_kernel_new(options->live);
	pp_builder_set_stacks(&resolver->builder, stacks);
	pp_late_init(&resolver->late, &resolver->builder, resolver->machine.objects->servers);
	for (size_t i = 0; i < PP_NR_RUNTIMES; i++)
		resolver->runtimes[i] =
			pp_runtimes[i]->open(&resolver->machine, &resolver->builder);
	return resolver;
}

void pp_resolver_free(struct pp_resolver *resolver)
{
	if (!resolver)
		return;
	pp_late_clear(&resolver->late);
	g_hash_table_unref(resolver->processes);
	for (size_t i = 0; i < PP_NR_RUNTIMES; i++)
		pp_runtimes[i]->close(resolver->runtimes[i]);
	g_hash_table_unref(resolver->build_ids);
	pp_objects_free(resolver->machine.objects);
	pp_kernel_free(resolver->kernel);
	g_free(resolver);
}

void pp_resolver_set_stacks(struct pp_resolver *resolver, struct pp_stacks *stacks)
{
	pp_builder_set_stacks(&resolver->builder, stacks);
}

struct pp_stacks *pp_resolver_stacks(const struct pp_resolver *resolver)
{
	return resolver->builder.stacks;
}

void pp_resolver_set_time(struct pp_resolver *resolver, uint64_t time)
{
	resolver->machine.time = time;
}

static struct known_process *find(struct pp_resolver *resolver, uint32_t pid)
{
	return g_hash_table_lookup(resolver->processes, GUINT_TO_POINTER(pid));
}

static struct known_process *add(struct pp_resolver *resolver, uint32_t pid, uint64_t started,
				 const struct known_process *parent)
{
	struct known_process *process = new_process(resolver, pid, started, parent);

	g_hash_table_insert(resolver->processes, GUINT_TO_POINTER(pid), process);
	return process;
}

static struct pp_mapping with_build_id(struct pp_resolver *resolver,
				       const struct pp_mapping *mapping, const char *name)
{
	const struct pp_build_id *id = name ? g_hash_table_lookup(resolver->build_ids, name) : NULL;
	struct pp_mapping copy = *mapping;

	if (id && !copy.build_id.size)
		copy.build_id = *id;
	return copy;
}

void pp_resolver_map(struct pp_resolver *resolver, uint32_t pid, const struct pp_mapping *mapping)
{
	struct pp_mapping known = with_build_id(resolver, mapping, mapping->path);
	struct known_process *process = find(resolver, pid) ?: add(resolver, pid, 0, NULL);

	pp_scan_note_reported(&process->scan, &known);
	pp_space_map(&process->space, &known);
}

void pp_resolver_fork(struct pp_resolver *resolver, uint32_t parent, uint32_t child)
{
	if (parent != child)
		add(resolver, child, resolver->machine.time, find(resolver, parent));
}

void pp_resolver_exec(struct pp_resolver *resolver, uint32_t pid)
{
	struct known_process *process = find(resolver, pid);

	if (process) {
		end_program(process);
		pp_space_exec(&process->space);
		start_program(resolver, process, resolver->machine.time, NULL);
	} else if (resolver->machine.live) {
		add(resolver, pid, resolver->machine.time, NULL);
	}
}

void pp_resolver_set_owner(struct pp_resolver *resolver, uint32_t pid, uint32_t uid, uint32_t gid)
{
	struct known_process *process = find(resolver, pid);

	if (process)
		pp_space_set_owner(&process->space, uid, gid);
}

void pp_resolver_exit(struct pp_resolver *resolver, uint32_t pid)
{
	g_hash_table_remove(resolver->processes, GUINT_TO_POINTER(pid));
}

int pp_resolver_scan(struct pp_resolver *resolver, uint32_t pid)
{
	struct known_process *known = find(resolver, pid);
	int err = pp_scan_now(&(known ?: add(resolver, pid, 0, NULL))->scan);

	if (err && !known)
		pp_resolver_exit(resolver, pid);
	return err;
}

void pp_resolver_lose_mappings(struct pp_resolver *resolver, uint32_t pid, uint64_t until)
{
	struct known_process *process = find(resolver, pid);

	if (!pid)
		resolver->scanner.lost_until = MAX(resolver->scanner.lost_until, until);
	else if (process)
		process->scan.lost_until = MAX(process->scan.lost_until, until);
}

void pp_resolver_poll_mappings(struct pp_resolver *resolver, bool count)
{
	resolver->scanner.polls = true;
	resolver->scanner.counts |= count;
}

uint64_t pp_resolver_unreported(const struct pp_resolver *resolver)
{
	return resolver->scanner.nr_unreported;
}

void pp_resolver_add_build_id(struct pp_resolver *resolver, const char *path,
			      const struct pp_build_id *id)
{
	g_hash_table_insert(resolver->build_ids, g_strdup(path), g_memdup2(id, sizeof(*id)));
}

void pp_resolver_map_kernel(struct pp_resolver *resolver, const struct pp_mapping *mapping)
{
	bool core = mapping->path && g_str_has_prefix(mapping->path, PP_KERNEL_DSO);
	struct pp_mapping known =
		with_build_id(resolver, mapping, core ? PP_KERNEL_DSO : mapping->path);

	pp_kernel_map(resolver->kernel, &known);
	resolver->machine.runs_our_kernel = pp_kernel_is_ours(resolver->kernel);
}

void pp_resolver_preload(struct pp_resolver *resolver)
{
	pp_kernel_load(resolver->kernel);
	pp_objects_preload(resolver->machine.objects);
}

const char *pp_resolver_kernel_name(struct pp_resolver *resolver, uint64_t addr)
{
	return pp_kernel_name(resolver->kernel, addr);
}

static void name_frame(struct pp_resolver *resolver, struct known_process *process,
		       const struct pp_native_frame *native)
{
	struct pp_stack_builder *builder = &resolver->builder;
	struct pp_site *site = native->site;

	for (size_t i = 0; pp_runtimes_may_own(native) && i < PP_NR_RUNTIMES; i++) {
		if (pp_runtimes[i]->name(process->programs[i], native))
			return;
	}
	if (!site) {
		struct pp_frame frame =
			pp_unknown_frame(&process->space, native->pc, native->returns);

		pp_builder_add(builder, pp_stacks_frame(builder->stacks, &frame));
		return;
	}
	pp_site_name(builder, site);
	if (site->object->download) {
		pp_builder_add(builder, pp_late_frame(&resolver->late, site));
		return;
	}
	for (unsigned int i = 0; i < site->nr_inlined; i++)
		pp_builder_add(builder, site->inlined[i]);
	pp_builder_add(builder, site->frame);
}

/* Returns whether they reach the root of the thread. */
static bool add_user_frames(struct pp_resolver *resolver, uint32_t pid,
			    const struct pp_raw_stack *raw)
{
	struct known_process *known = find(resolver, pid);
	/* Keeping a process for a sample that came after its exit would leak it. */
	struct known_process *process = known ?: new_process(resolver, pid, 0, NULL);
	struct pp_stack_walk *walk = &resolver->walk;
	bool whole;

	if (known)
		pp_scan_if_due(&process->scan);
	walk->space = &process->space;
	walk->programs = process->programs;
	whole = pp_walk_stack(walk, raw);
	for (unsigned int i = 0; i < walk->depth && !resolver->builder.full; i++)
		name_frame(resolver, process, &walk->frames[i]);
	if (!known)
		free_process(process);
	return whole;
}

const struct pp_stack *pp_resolver_stack(struct pp_resolver *resolver, uint32_t pid,
					 const struct pp_raw_stack *raw)
{
	struct pp_stack_builder *builder = &resolver->builder;
	bool whole = true;

	if (resolver->machine.objects->nr_sites >= PP_MAX_SITES)
		pp_objects_forget_sites(resolver->machine.objects);
	pp_kernel_add_frames(resolver->kernel, raw, builder);
	if (!builder->full && raw->user != PP_USER_NONE)
		whole = add_user_frames(resolver, pid, raw);
	return pp_builder_finish(builder, pid,
				 (!whole || builder->full) && !(raw->flags & PP_RAW_NO_CALL_GRAPH));
}

void pp_resolver_put_names(struct pp_resolver *resolver, struct pp_name_sink *sink, bool last)
{
	for (size_t i = 0; i < PP_NR_RUNTIMES; i++)
		pp_runtimes[i]->put_names(resolver->runtimes[i], sink, last);
	pp_late_put_names(&resolver->late, sink, last);
}
