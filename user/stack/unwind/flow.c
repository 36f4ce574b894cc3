// SPDX-License-Identifier: GPL-2.0-only
/*
 * A function's frame has the same shape at an address on every path to it, so any one path from
 * the function's start, or to a return, gives the rule. The danger is a call that never returns:
 * what follows it is other code. Paths are therefore tried by how far they depend on calls.
 */
#include "stack/unwind/flow.h"
#include "stack/unwind/symbolic.h"

/* Instructions followed for one rule, for one search, and to see whether a callee returns. */
#define MAX_RULE_STEPS 32768
#define MAX_SEARCH_STEPS 8192
#define MAX_CALLEE_STEPS 512
#define MAX_PENDING 256
/* How far back the start of a function without a symbol is sought. */
#define MAX_LOOK_BACK 4096
/* Of a loop that touches each page of a large frame. */
#define MAX_PROBE_LOOP 32
/* At every call, on all three architectures. */
#define STACK_ALIGNMENT 16

/* The cost of a step that is more likely wrong than right. */
#define UNLIKELY 1000

struct callee_summary {
	enum {
		RETURNS,
		MAY_RETURN,
		NEVER_RETURNS
	} outcome;
	uint16_t popped;
};

/* All the searches for one rule. */
struct derivation {
	struct pp_code *code;
	int steps_left;
};

struct code_path {
	uint64_t addr;
	unsigned int cost;
	struct pp_term call_sp; /* the highest at a call that is not known to return */
	struct pp_symbolic state;
};

struct path_search {
	struct derivation *flow;
	struct pp_bounds bounds;
	bool confined; /* to @bounds */
	bool shallow; /* does not look into callees */
	bool incomplete; /* some code could not be followed */
	int steps_left;
	GArray *pending; /* paths */
	GHashTable *seen; /* the offset of the stack pointer, by address */

	struct code_path path; /* the current one, which is about to execute @insn */
	struct pp_insn insn;
	bool running;
};

static void postpone(struct path_search *search, const struct code_path *path)
{
	if (search->pending->len < MAX_PENDING)
		g_array_append_vals(search->pending, path, 1);
	else
		search->incomplete = true;
}

static struct code_path path_at(const struct derivation *flow, uint64_t addr)
{
	struct code_path path = { .addr = addr };

	pp_symbolic_init(&path.state, flow->code->abi);
	return path;
}

static struct path_search *search_new(struct derivation *flow, const struct code_path *from,
				      struct pp_bounds bounds)
{
	struct path_search *search = g_new0(struct path_search, 1);

	search->flow = flow;
	search->bounds = bounds;
	search->steps_left = MAX_SEARCH_STEPS;
	search->pending = g_array_new(false, false, sizeof(struct code_path));
	search->seen = g_hash_table_new(NULL, NULL);
	postpone(search, from);
	return search;
}

static void search_free(struct path_search *search)
{
	g_hash_table_unref(search->seen);
	g_array_unref(search->pending);
	g_free(search);
}

static struct pp_term *sp_of(struct code_path *path)
{
	return &path->state.regs[path->state.abi->sp];
}

static struct callee_summary callee_at(struct derivation *flow, uint64_t addr);

static void note_open_call(struct code_path *path)
{
	struct pp_term sp = *sp_of(path);

	if (sp.kind != path->call_sp.kind || sp.base != path->call_sp.base ||
	    sp.offset > path->call_sp.offset)
		path->call_sp = sp;
}

/* @path is at the return address of a call to @target, or 0. Returns whether it can go on. */
static bool resume(struct path_search *search, struct code_path *path, uint64_t target)
{
	struct callee_summary callee = callee_at(search->flow, search->shallow ? 0 : target);
	uint64_t next;

	path->cost++;
	if (callee.popped)
		pp_symbolic_pop(&path->state, callee.popped);
	if (callee.outcome == RETURNS)
		return true;
	note_open_call(path);
	next = pp_code_skip_padding(search->flow->code, path->addr);
	if (callee.outcome == NEVER_RETURNS || next != path->addr)
		path->cost += UNLIKELY;
	return path->addr > search->bounds.high || next < search->bounds.high;
}

static void branch(struct path_search *search)
{
	struct code_path *path = &search->path;
	uint64_t from = path->addr, to = search->insn.target;
	gpointer offset;

	if (!g_hash_table_lookup_extended(search->seen, GSIZE_TO_POINTER(to), NULL, &offset)) {
		path->addr = to;
		postpone(search, path);
		path->addr = from;
	} else if (from - to <= MAX_PROBE_LOOP && GPOINTER_TO_INT(offset) != sp_of(path)->offset) {
		*sp_of(path) = (struct pp_term){};
	}
}

/* Executes the current instruction. Returns whether the path goes straight on. */
static bool execute(struct path_search *search)
{
	const struct pp_insn *insn = &search->insn;
	struct code_path *path = &search->path;

	pp_symbolic_execute(&path->state, insn);
	path->addr += insn->length;
	switch (insn->kind) {
	case PP_INSN_BRANCH:
		branch(search);
		return true;
	case PP_INSN_JUMP:
		path->addr = insn->target;
		return true;
	case PP_INSN_CALL:
		if (resume(search, path, insn->target))
			postpone(search, path);
		return false;
	case PP_INSN_COMPUTED_JUMP:
		search->incomplete = true;
		return false;
	case PP_INSN_RETURN:
	case PP_INSN_LINKED_JUMP:
	case PP_INSN_TRAP:
		return false;
	default:
		return true;
	}
}

static bool take_cheapest(struct path_search *search)
{
	const struct code_path *paths = (const struct code_path *)search->pending->data;
	guint best = 0;

	if (!search->pending->len)
		return false;
	for (guint i = 1; i < search->pending->len; i++) {
		if (paths[i].cost <= paths[best].cost)
			best = i;
	}
	search->path = paths[best];
	g_array_remove_index_fast(search->pending, best);
	return true;
}

static bool enter(struct path_search *search)
{
	uint64_t addr = search->path.addr;

	if ((search->confined && (addr < search->bounds.low || addr >= search->bounds.high)) ||
	    g_hash_table_contains(search->seen, GSIZE_TO_POINTER(addr)))
		return false;
	g_hash_table_insert(search->seen, GSIZE_TO_POINTER(addr),
			    GINT_TO_POINTER(sp_of(&search->path)->offset));
	if (pp_code_decode(search->flow->code, addr, &search->insn))
		return true;
	search->incomplete = true;
	return false;
}

/* Moves to an instruction that has not been seen yet. */
static bool advance(struct path_search *search)
{
	if (search->steps_left-- <= 0 || search->flow->steps_left-- <= 0) {
		search->incomplete = true;
		return false;
	}
	if (search->running && execute(search) && enter(search))
		return true;
	search->running = true;
	while (take_cheapest(search)) {
		if (enter(search))
			return true;
	}
	return false;
}

/*
 * A function makes a frame before it makes a call. A return that pops nothing since the call is
 * that of the next function, into which the path has fallen.
 */
static bool rule_to_return(struct code_path *path, union pp_rule_draft *draft)
{
	struct pp_term sp = *sp_of(path), call = path->call_sp;

	*draft = (union pp_rule_draft){};
	return !(call.kind == sp.kind && call.base == sp.base && sp.offset <= call.offset) &&
	       pp_symbolic_rule_to_return(&path->state, draft);
}

static bool is_exit(const struct pp_insn *insn)
{
	return insn->kind == PP_INSN_RETURN || insn->kind == PP_INSN_LINKED_JUMP;
}

static struct callee_summary follow_callee(struct derivation *flow, uint64_t addr)
{
	struct code_path start = path_at(flow, addr);
	struct path_search *search = search_new(flow, &start, (struct pp_bounds){});
	struct callee_summary callee = { .outcome = NEVER_RETURNS };
	union pp_rule_draft draft;

	search->shallow = true;
	search->steps_left = MAX_CALLEE_STEPS;
	while (callee.outcome != RETURNS && advance(search) && search->path.cost < UNLIKELY) {
		if (is_exit(&search->insn) && rule_to_return(&search->path, &draft) &&
		    draft.rule.cfa.offset == flow->code->abi->pushed) {
			callee.outcome = search->insn.kind == PP_INSN_RETURN ? RETURNS : MAY_RETURN;
			callee.popped = search->insn.popped;
		}
	}
	if (callee.outcome == NEVER_RETURNS && search->incomplete)
		callee.outcome = MAY_RETURN;
	search_free(search);
	return callee;
}

static struct callee_summary callee_at(struct derivation *flow, uint64_t addr)
{
	struct callee_summary *known =
		g_hash_table_lookup(flow->code->callees, GSIZE_TO_POINTER(addr));

	if (!addr)
		return (struct callee_summary){ .outcome = MAY_RETURN };
	if (!known) {
		struct callee_summary callee = follow_callee(flow, addr);

		known = g_memdup2(&callee, sizeof(callee));
		g_hash_table_insert(flow->code->callees, GSIZE_TO_POINTER(addr), known);
	}
	return *known;
}

/* The target of the direct call that returns to @addr, or 0. */
static uint64_t callee_before(struct pp_code *code, uint64_t addr)
{
	unsigned int length = code->abi == &pp_abi_arm64 ? 4 : 5;
	struct pp_insn insn;

	if (!pp_code_decode(code, addr - length, &insn) || insn.length != length ||
	    insn.kind != PP_INSN_CALL)
		return 0;
	return insn.target;
}

/* A computed jump is a tail call if an epilogue leads to it. */
static bool is_tail_call(struct path_search *search)
{
	struct pp_term sp = *sp_of(&search->path);

	return search->insn.kind == PP_INSN_COMPUTED_JUMP && sp.kind == PP_TERM_SUM &&
	       sp.offset > 0;
}

/* Returns the cost of the path that gave the result, or UINT_MAX without one. */
static unsigned int follow_to_return(struct derivation *flow, uint64_t addr, bool returns,
				     struct pp_bounds bounds, union pp_rule_draft *draft)
{
	struct code_path start = path_at(flow, addr);
	struct path_search *search = search_new(flow, &start, bounds);
	unsigned int cost = UINT_MAX;
	union pp_rule_draft found;

	if (returns) {
		struct code_path *path = &g_array_index(search->pending, struct code_path, 0);

		pp_symbolic_return_from_call(&path->state);
		if (!resume(search, path, callee_before(flow->code, addr)))
			search->steps_left = 0;
	}
	while (advance(search) && search->path.cost < cost) {
		if ((!is_exit(&search->insn) && !is_tail_call(search)) ||
		    !rule_to_return(&search->path, &found))
			continue;
		*draft = found;
		cost = search->path.cost + (is_exit(&search->insn) ? 0 : UNLIKELY);
	}
	search_free(search);
	return cost;
}

static bool is_call(const struct pp_insn *insn)
{
	return insn->kind == PP_INSN_CALL || insn->kind == PP_INSN_SYSTEM_CALL;
}

/* Takes @path to @addr, or to the end of a call that returns there. */
static bool reach(struct derivation *flow, struct code_path *path, uint64_t addr, bool returns,
		  struct pp_bounds bounds)
{
	struct path_search *search = search_new(flow, path, bounds);
	bool found = false;

	search->confined = true;
	while (!found && advance(search)) {
		found = returns ? is_call(&search->insn) &&
					  search->path.addr + search->insn.length == addr :
				  search->path.addr == addr;
	}
	*path = search->path;
	search_free(search);
	return found;
}

static bool rule_from_start(struct code_path *path, bool calling, union pp_rule_draft *draft)
{
	if (calling)
		pp_symbolic_return_from_call(&path->state);
	*draft = (union pp_rule_draft){};
	return pp_symbolic_rule_from_start(&path->state, draft);
}

/*
 * Whether a path that began at a supposed start has made a whole frame by its next call. From the
 * middle of a function, it would lack the word that aligns the stack, or on arm64 the saved x30.
 */
static bool has_whole_frame(struct derivation *flow, const struct code_path *path,
			    struct pp_bounds bounds)
{
	struct path_search *search = search_new(flow, path, bounds);
	union pp_rule_draft draft;
	bool calling = false, whole;

	search->confined = true;
	while (!calling && advance(search))
		calling = search->insn.kind == PP_INSN_CALL;
	whole = calling && rule_from_start(&search->path, true, &draft) &&
		(draft.rule.cfa.base == flow->code->abi->fp ||
		 draft.rule.cfa.offset % STACK_ALIGNMENT == 0);
	search_free(search);
	return whole;
}

static bool ends_block(const struct pp_insn *insn)
{
	return is_exit(insn) || insn->kind == PP_INSN_JUMP || insn->kind == PP_INSN_CALL ||
	       insn->kind == PP_INSN_COMPUTED_JUMP || insn->kind == PP_INSN_TRAP;
}

/* Where a function could start, up to @addr. Decoding x86 from any byte soon falls into step. */
static GArray *possible_starts(struct derivation *flow, uint64_t low, uint64_t addr)
{
	GArray *starts = g_array_new(false, false, sizeof(uint64_t));
	bool after_block = addr - low <= MAX_LOOK_BACK;
	struct pp_insn insn;

	for (uint64_t at = after_block ? low : addr - MAX_LOOK_BACK; at <= addr;) {
		/* Zeros fill the space between sections. */
		if ((after_block && flow->code->abi->pushed &&
		     pp_code_matches(flow->code, at, "", 1)) ||
		    !pp_code_decode(flow->code, at, &insn)) {
			at++;
			continue;
		}
		if (insn.kind != PP_INSN_PADDING) {
			if (after_block)
				g_array_append_val(starts, at);
			after_block = ends_block(&insn);
		}
		at += insn.length;
	}
	return starts;
}

/* For a stripped function that never returns, such as the one that calls main(). */
static bool follow_from_nearest_start(struct derivation *flow, uint64_t addr, bool returns,
				      struct pp_bounds bounds, union pp_rule_draft *draft)
{
	g_autoptr(GArray) starts = possible_starts(flow, bounds.low, addr - returns);

	for (guint i = starts->len; i--;) {
		struct code_path path;

		bounds.low = g_array_index(starts, uint64_t, i);
		if (callee_at(flow, callee_before(flow->code, bounds.low)).outcome == RETURNS)
			continue;
		path = path_at(flow, bounds.low);
		if (reach(flow, &path, addr, returns, bounds) && path.cost < UNLIKELY &&
		    has_whole_frame(flow, &path, bounds))
			return rule_from_start(&path, returns, draft);
	}
	return false;
}

bool pp_flow_rule(struct pp_code *code, uint64_t addr, bool returns, struct pp_bounds bounds,
		  union pp_rule_draft *draft)
{
	struct derivation *flow = &(struct derivation){ code, MAX_RULE_STEPS };
	union pp_rule_draft other;
	unsigned int cost;

	if (!code->abi)
		return false;
	if (bounds.exact) {
		struct code_path path = path_at(flow, bounds.low);

		if (reach(flow, &path, addr, returns, bounds) &&
		    rule_from_start(&path, returns, draft))
			return true;
	}
	cost = follow_to_return(flow, addr, returns, bounds, draft);
	if (cost < UNLIKELY)
		return true;
	if (!bounds.exact && follow_from_nearest_start(flow, addr, returns, bounds, &other)) {
		*draft = other;
		return true;
	}
	return cost != UINT_MAX;
}
