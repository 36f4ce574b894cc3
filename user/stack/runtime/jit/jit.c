// SPDX-License-Identifier: GPL-2.0-only
#include "base/clock.h"
#include "stack/runtime/jit/jit.h"
#include "stack/runtime/jit/program.h"

#define MAX_PENDING (1 << 18)
/* Checking that pending code is still there takes about 1% of the time. */
#define CHECK_INTERVAL(cost) (100 * (cost))

/* A frame that was written with a ticket. */
struct pending_frame {
	struct pp_jit *jit;
	uint64_t pc;
	bool returns;
	uint32_t unflushed; /* not 0 if it has a name, which a buffered line may correct */

	uint32_t ticket;
	uint64_t time; /* of the first stack that it stands for */
	/* A line that comes late describes the code that is there then, which must still be this. */
	bool has_code, not_inherited;
	uint64_t code, replaced; /* when we last found other code in its place */
};

struct jit_runtime {
	struct pp_stack_builder *builder;
	struct pp_jit_watcher *watcher; /* or NULL */
	GHashTable *pending;
	uint64_t next_check;
};

/* Only @jit outlives the program, for its children and its pending frames. */
struct jit_process {
	struct jit_runtime *runtime;
	struct pp_address_space *space;
	struct pp_jit *jit;
};

static guint hash_pending(gconstpointer key)
{
	const struct pending_frame *pending = key;

	return g_int64_hash(&pending->pc) ^ g_direct_hash(pending->jit) ^ pending->unflushed << 16;
}

static gboolean same_pending(gconstpointer left, gconstpointer right)
{
	const struct pending_frame *a = left, *b = right;

	return a->jit == b->jit && a->pc == b->pc && a->returns == b->returns &&
	       a->unflushed == b->unflushed;
}

static void free_pending(void *pending)
{
	pp_jit_put(((struct pending_frame *)pending)->jit);
	g_free(pending);
}

/* The frames that have the old ticket keep no name. */
static void check_code(void *key, void *unused, void *builder)
{
	struct pending_frame *pending = key;
	uint64_t code;

	if (pending->unflushed || !pp_jit_read_code(pending->jit, pending->pc, &code) ||
	    (pending->has_code && code == pending->code))
		return;
	if (pending->has_code) {
		pending->ticket = pp_builder_ticket(builder);
		pending->time = pending->replaced = pp_now();
	}
	pending->has_code = true;
	pending->code = code;
	pending->not_inherited = pp_jit_parent_differs(pending->jit, pending->pc, code);
}

static void check_all_code(struct jit_runtime *runtime)
{
	uint64_t now = pp_now(), start = pp_thread_cpu_time();

	g_hash_table_foreach(runtime->pending, check_code, runtime->builder);
	runtime->next_check = now + CHECK_INTERVAL(pp_thread_cpu_time() - start);
}

static uint32_t ticket_for(struct jit_runtime *runtime, const struct pending_frame *key)
{
	GHashTable *table = runtime->pending;
	struct pending_frame *pending;

	if (key->time > runtime->next_check)
		check_all_code(runtime);
	pending = g_hash_table_lookup(table, key);
	if (pending)
		return key->time >= pending->replaced ? pending->ticket : 0;
	if (g_hash_table_size(table) >= MAX_PENDING)
		return 0;
	pending = g_memdup2(key, sizeof(*key));
	pending->jit = pp_jit_get(key->jit);
	pending->ticket = pp_builder_ticket(runtime->builder);
	check_code(pending, NULL, runtime->builder);
	g_hash_table_add(table, pending);
	return pending->ticket;
}

static struct pp_frame named_frame(uint64_t pc, const struct pp_jit_answer *answer)
{
	return (struct pp_frame){
		.sym = answer->function.name,
		.dso = answer->path,
		.addr = pc,
		.offset = pc - answer->function.start,
	};
}

/* Never cached, since a JIT compiler reuses its memory. */
static bool jit_name(void *program, const struct pp_native_frame *native)
{
	struct jit_process *process = program;
	struct pp_stack_builder *builder = process->runtime->builder;
	const struct pp_machine *machine = process->space->machine;
	struct pending_frame key = { process->jit, native->pc, native->returns,
				     .time = pp_space_time(process->space) };
	struct pp_jit_answer answer;
	struct pp_frame frame;
	bool named;

	if (native->site)
		return false;
	/* A map in /tmp says nothing about a process of another machine. */
	if (machine->live)
		pp_jit_update(key.jit, key.time);
	else if (machine->runs_our_kernel)
		pp_jit_finish(key.jit);
	pp_jit_find(key.jit, key.pc - key.returns, key.time, &answer);
	named = answer.path && !(machine->live && answer.inherited && answer.function.late);
	/* A recording's frame needs a ticket even so, as its line may be yet to come. */
	if (!named && !machine->live)
		return false;
	frame = named ? named_frame(key.pc, &answer) :
			pp_unknown_frame(process->space, key.pc, key.returns);
	key.unflushed = named ? answer.unflushed : 0;
	if (machine->live && (!named || key.unflushed))
		frame.ticket = ticket_for(process->runtime, &key);
	pp_builder_add(builder, pp_stacks_frame(builder->stacks, &frame));
	return true;
}

/* Returns whether there is nothing more to wait for. */
static bool name_pending(const struct pending_frame *pending, struct pp_stacks *stacks,
			 struct pp_name_sink *sink)
{
	struct pp_jit_answer answer;
	struct pp_frame frame;

	pp_jit_find(pending->jit, pending->pc - pending->returns, pending->time, &answer);
	if (!answer.path || (answer.inherited && answer.function.late && pending->not_inherited))
		return pp_jit_is_final(pending->jit);
	if (answer.unflushed && pending->unflushed)
		return false;
	frame = named_frame(pending->pc, &answer);
	sink->name(sink, pending->ticket,
		   pp_stacks_push(stacks, NULL, pp_stacks_frame(stacks, &frame)));
	return true;
}

static void jit_put_names(void *shared, struct pp_name_sink *sink, bool last)
{
	struct jit_runtime *runtime = shared;
	uint64_t now = pp_now();
	struct pending_frame *pending;
	GHashTableIter iter;

	if (last || now > runtime->next_check)
		check_all_code(runtime);
	g_hash_table_iter_init(&iter, runtime->pending);
	while (g_hash_table_iter_next(&iter, (void **)&pending, NULL)) {
		if (last)
			pp_jit_finish(pending->jit);
		pp_jit_update(pending->jit, now);
		if (name_pending(pending, runtime->builder->stacks, sink))
			g_hash_table_iter_remove(&iter);
	}
}

/* A perf map has no frame sizes. */
static bool jit_step(void *program, const struct pp_native_frame *frame, struct pp_cursor *cursor)
{
	return !frame->site && pp_cursor_step_frame_pointer(cursor);
}

static bool jit_has_code(void *program, uint64_t addr)
{
	return pp_jit_covers(((struct jit_process *)program)->jit, addr);
}

static bool jit_map(void *program, const struct pp_range *range)
{
	struct jit_process *process = program;
	bool generated = pp_space_is_generated(process->space, range->value);

	/* A container's /tmp goes with its last process, which may be before we see its stacks. */
	if (generated && process->space->access.root)
		pp_jit_update(process->jit, pp_space_time(process->space));
	return generated;
}

static void *jit_start(void *shared, struct pp_address_space *space, uint64_t time, void *parent)
{
	struct pp_jit *inherited =
		parent && space->generated ? ((struct jit_process *)parent)->jit : NULL;
	struct jit_process *process = g_new(struct jit_process, 1);

	process->runtime = shared;
	process->space = space;
	process->jit = pp_jit_new(process->runtime->watcher, &space->access, time, inherited);
	return process;
}

static void jit_end(void *program)
{
	struct jit_process *process = program;

	pp_jit_end(process->jit, process->space->machine->time);
	g_free(process);
}

static void *jit_open(const struct pp_machine *machine, struct pp_stack_builder *builder)
{
	struct jit_runtime *runtime = g_new0(struct jit_runtime, 1);

	runtime->builder = builder;
	runtime->watcher = machine->live ? pp_jit_watcher_new() : NULL;
	runtime->pending = g_hash_table_new_full(hash_pending, same_pending, free_pending, NULL);
	return runtime;
}

static void jit_close(void *shared)
{
	struct jit_runtime *runtime = shared;

	g_hash_table_unref(runtime->pending);
	pp_jit_watcher_free(runtime->watcher);
	g_free(runtime);
}

const struct pp_runtime pp_jit_runtime = {
	.open = jit_open,
	.close = jit_close,
	.start = jit_start,
	.end = jit_end,
	.map = jit_map,
	.has_code = jit_has_code,
	.step = jit_step,
	.name = jit_name,
	.put_names = jit_put_names,
};
