// SPDX-License-Identifier: GPL-2.0-only
#include "base/clock.h"
#include "stack/fileless.h"

#define MAX_PENDING (1 << 18)
/* Checking that pending code is still there takes about 1% of the time. */
#define CHECK_INTERVAL(cost) (100 * (cost))

/* A frame that was written with a ticket. */
struct pending {
	struct pp_jit *jit;
	uint64_t pc;
	bool returns;
	uint32_t held_back; /* not 0 if it has a name, which a buffered line may correct */

	uint32_t ticket;
	uint64_t time; /* of the first stack that it stands for */
	/* A line that comes late describes the code that is there then, which must still be this. */
	bool has_code, not_inherited;
	uint64_t code, replaced; /* when we last found other code in its place */
};

struct pp_fileless {
	GHashTable *pending;
	uint64_t next_check;
};

static guint hash_pending(gconstpointer key)
{
	const struct pending *pending = key;

	return g_int64_hash(&pending->pc) ^ g_direct_hash(pending->jit) ^ pending->held_back << 16;
}

static gboolean same_pending(gconstpointer left, gconstpointer right)
{
	const struct pending *a = left, *b = right;

	return a->jit == b->jit && a->pc == b->pc && a->returns == b->returns &&
	       a->held_back == b->held_back;
}

static void free_pending(void *pending)
{
	pp_jit_put(((struct pending *)pending)->jit);
	g_free(pending);
}

struct pp_fileless *pp_fileless_new(void)
{
	struct pp_fileless *fileless = g_new0(struct pp_fileless, 1);

	fileless->pending = g_hash_table_new_full(hash_pending, same_pending, free_pending, NULL);
	return fileless;
}

void pp_fileless_free(struct pp_fileless *fileless)
{
	g_hash_table_unref(fileless->pending);
	g_free(fileless);
}

/* The frames that have the old ticket keep no name. */
static void check_code(void *key, void *unused, void *resolver)
{
	struct pending *pending = key;
	uint64_t code;

	if (pending->held_back || !pp_jit_read_code(pending->jit, pending->pc, &code) ||
	    (pending->has_code && code == pending->code))
		return;
	if (pending->has_code) {
		pending->ticket = pp_late_ticket(resolver);
		pending->time = pending->replaced = pp_now();
	}
	pending->has_code = true;
	pending->code = code;
	pending->not_inherited = pp_jit_parent_differs(pending->jit, pending->pc, code);
}

static void check_all_code(struct pp_resolver *resolver)
{
	uint64_t now = pp_now(), start = pp_thread_cpu_time();

	g_hash_table_foreach(resolver->fileless->pending, check_code, resolver);
	resolver->fileless->next_check = now + CHECK_INTERVAL(pp_thread_cpu_time() - start);
}

static uint32_t ticket_for(struct pp_resolver *resolver, const struct pending *key)
{
	GHashTable *table = resolver->fileless->pending;
	struct pending *pending;

	if (key->time > resolver->fileless->next_check)
		check_all_code(resolver);
	pending = g_hash_table_lookup(table, key);
	if (pending)
		return key->time >= pending->replaced ? pending->ticket : 0;
	if (g_hash_table_size(table) >= MAX_PENDING)
		return 0;
	pending = g_memdup2(key, sizeof(*key));
	pending->jit = pp_jit_get(key->jit);
	pending->ticket = pp_late_ticket(resolver);
	check_code(pending, NULL, resolver);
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

static struct pp_frame nameless_frame(struct pp_process *process, const struct pp_step *step)
{
	const struct pp_range *range = pp_ranges_find(process->maps, step->pc - step->returns);
	struct pp_frame frame = { .sym = PP_UNKNOWN, .dso = PP_UNKNOWN, .addr = step->pc };

	if (range) {
		const struct pp_object *object = range->value;

		frame.dso = object->mapping.path;
		frame.build_id = object->build_id.s;
		frame.addr -= range->origin;
	}
	return frame;
}

/* Never cached, since a JIT compiler reuses its memory. */
const struct pp_frame *pp_fileless_frame(struct pp_resolver *resolver, struct pp_process *process,
					 const struct pp_step *step)
{
	struct pending key = { process->jit, step->pc, step->returns,
			       .time = pp_resolver_time(resolver) };
	struct pp_jit_answer answer;
	struct pp_frame frame;
	bool named;

	/* A map in /tmp says nothing about a process of another machine. */
	if (!resolver->live && pp_kernel_is_ours(resolver->kernel))
		pp_jit_finish(process->jit);
	else if (resolver->live)
		pp_jit_update(process->jit, key.time);
	pp_jit_find(process->jit, step->pc - step->returns, key.time, &answer);
	named = answer.path && !(resolver->live && answer.inherited && answer.function.late);
	frame = named ? named_frame(step->pc, &answer) : nameless_frame(process, step);
	key.held_back = named ? answer.held_back : 0;
	if (resolver->live && (!named || key.held_back))
		frame.ticket = ticket_for(resolver, &key);
	return pp_stacks_frame(resolver->stacks, &frame);
}

struct settling {
	struct pp_resolver *resolver;
	struct pp_name_sink *namer;
	uint64_t now;
	bool last;
};

static gboolean settle(void *key, void *unused, void *data)
{
	const struct settling *settling = data;
	struct pp_stacks *stacks = settling->resolver->stacks;
	struct pending *pending = key;
	struct pp_jit_answer answer;
	struct pp_frame frame;

	if (settling->last)
		pp_jit_finish(pending->jit);
	pp_jit_update(pending->jit, settling->now);
	pp_jit_find(pending->jit, pending->pc - pending->returns, pending->time, &answer);
	if (!answer.path || (answer.inherited && answer.function.late && pending->not_inherited))
		return pp_jit_is_final(pending->jit);
	if (answer.held_back && pending->held_back)
		return false;
	frame = named_frame(pending->pc, &answer);
	settling->namer->name(settling->namer, pending->ticket,
			      pp_stacks_push(stacks, NULL, pp_stacks_frame(stacks, &frame)));
	return true;
}

void pp_fileless_settle(struct pp_resolver *resolver, struct pp_name_sink *namer, bool last)
{
	struct settling settling = { resolver, namer, pp_now(), last };

	if (last || settling.now > resolver->fileless->next_check)
		check_all_code(resolver);
	g_hash_table_foreach_remove(resolver->fileless->pending, settle, &settling);
}
