// SPDX-License-Identifier: GPL-2.0-only
/*
 * Merges a thread's wait records with its log, and gives each wait a type. A logged wait has no
 * stack, and cannot tell a waker from a thread that an interrupt met. A recorded wait at the same
 * site speaks for it.
 */
#include <string.h>

#include "base/dict.h"
#include "model/infer/rules.h"

/* From the closest to the widest. */
enum site_likeness {
	SAME_THREAD_AND_LENGTH,
	SAME_THREAD,
	SAME_PROCESS,
	SITE_LIKENESSES
};

struct site_example {
	uint64_t owner, site, magnitude;
	const struct pp_event *event;
};

struct pause_lister {
	struct pp_draft *draft;
	GHashTable *thread_by_id;
	GHashTable *types; /* of a wait for a thread, by stack */
	struct pp_dict *examples;
};

static const struct pp_event **example_for(struct pause_lister *lister,
					   const struct pp_thread *thread,
					   const struct pp_logged_wait *logged,
					   enum site_likeness likeness)
{
	struct site_example *example,
		key = { likeness == SAME_PROCESS ? thread->process : thread->id, logged->site,
			.magnitude = likeness };

	if (likeness == SAME_THREAD_AND_LENGTH)
		key.magnitude = SITE_LIKENESSES + g_bit_storage(logged->blocked);
	example = pp_dict_get(lister->examples, &key);
	return &example->event;
}

/* One that knows its waker is better. Without @latest, the first such stays. */
static void offer_example(struct pause_lister *lister, const struct pp_logged_wait *logged,
			  const struct pp_event *event, bool latest)
{
	for (int likeness = 0; logged->blocked && event->stack && likeness < SITE_LIKENESSES;
	     likeness++) {
		const struct pp_event **example =
			example_for(lister, event->who->thread, logged, likeness);

		if (!*example || !(*example)->offcpu->waker_kind ||
		    (latest && event->offcpu->waker_kind))
			*example = event;
	}
}

static const struct pp_event *find_example(struct pause_lister *lister,
					   const struct pp_thread *thread,
					   const struct pp_logged_wait *logged)
{
	const struct pp_event *found = NULL;

	for (int likeness = 0; likeness < SITE_LIKENESSES; likeness++) {
		const struct pp_event *example = *example_for(lister, thread, logged, likeness);

		if (example && example->offcpu->waker_kind)
			return example;
		found = found ?: example;
	}
	return found;
}

/* Whether @word is in @name, other than as the end of "block", "clock" or "unlock". */
static bool has_word(const char *name, const char *word)
{
	for (const char *at = name; (at = strstr(at, word)); at++)
		if (at == name || strcmp(word, "lock") != 0 || !strchr("bcn", at[-1]))
			return true;
	return false;
}

static bool has_any_word(const char *name, const char *const *words)
{
	while (*words && !has_word(name, *words))
		words++;
	return *words;
}

/* A futex may be a lock or a signal. The innermost function whose name tells decides. */
static enum pp_pause_type type_by_names(const struct pp_stack *stack)
{
	static const char *const locks[] = { "lock", "mutex", "rwsem", "alloc", NULL };
	static const char *const signals[] = { "cond", "sem_", "join", "barrier", "park", NULL };
	const struct pp_stack *end = pp_stack_site(stack)->caller;

	for (; stack != end; stack = stack->caller) {
		const char *sym = stack->frame->sym;
		g_autofree char *name = g_ascii_strdown(sym, strcspn(sym, "(<"));

		if (has_any_word(name, locks))
			return PP_PAUSE_TURN;
		if (has_any_word(name, signals))
			break;
	}
	return PP_PAUSE_DEPENDENCY;
}

static enum pp_pause_type type_of(struct pause_lister *lister, const struct pp_pause *pause)
{
	enum pp_pause_type type;

	if (pause->woken == pause->began)
		return PP_PAUSE_PREEMPTED;
	if (!pause->waker)
		return PP_PAUSE_DELAY;
	if (pp_pause_class(pause) != PP_WAIT_LOCK)
		return PP_PAUSE_DEPENDENCY;
	type = GPOINTER_TO_UINT(g_hash_table_lookup(lister->types, pause->stack));
	if (!type) {
		type = type_by_names(pause->stack);
		g_hash_table_insert(lister->types, (void *)pause->stack, GUINT_TO_POINTER(type));
	}
	return type;
}

static void add_pause(struct pause_lister *lister, struct pp_pause pause)
{
	const struct pp_thread *thread = pause.thread, *waker = pause.waker;
	GArray *pauses = pp_life_of(lister->draft, thread)->pauses;
	struct pp_pause last = { .resumed = thread->t0 };

	if (pauses->len)
		last = g_array_index(pauses, struct pp_pause, pauses->len - 1);
	pause.began = pause.arrived = MAX(pause.began, last.resumed);
	if (pause.resumed <= pause.began || pause.resumed > thread->t1)
		return;
	pause.woken = MAX(pause.woken, pause.began);
	pause.busy = last.busy + pause.began - last.resumed;
	if (waker && (pause.woken == pause.began || waker == thread || waker->t0 >= pause.woken ||
		      waker->t1 <= pause.began))
		pause.waker = NULL;
	pause.stack = pp_functions_of(lister->draft->tables->functions,
				      pause.event ? pause.event->stack : NULL);
	pause.type = type_of(lister, &pause);
	g_array_append_val(pauses, pause);
}

static const struct pp_thread *thread_of(const struct pause_lister *lister, uint32_t id)
{
	return g_hash_table_lookup(lister->thread_by_id, GUINT_TO_POINTER(id));
}

/* @own is the wait's record, if it has one. */
static void add_logged(struct pause_lister *lister, const struct pp_thread *thread,
		       const struct pp_logged_wait *logged, const struct pp_event *own)
{
	const struct pp_event *like = logged->blocked ? find_example(lister, thread, logged) : NULL;
	struct pp_pause pause = {
		.began = pp_less(logged->time, (uint64_t)logged->runnable + logged->blocked),
		.woken = pp_less(logged->time, logged->runnable),
		.resumed = logged->time,
		.thread = thread,
		.event = own && own->stack ? own : like,
	};

	if (like && like->offcpu->waker_kind == PP_WAKER_THREAD)
		pause.waker = thread_of(lister, logged->waker);
	if (like && like->offcpu->lock)
		pause.object = logged->object;
	add_pause(lister, pause);
}

static void add_recorded(struct pause_lister *lister, const struct pp_thread *thread,
			 const struct pp_event *event, const struct pp_thread *waker)
{
	add_pause(lister, (struct pp_pause){ pp_wait_began(event), pp_wait_woken(event),
					     event->time, .thread = thread, .waker = waker,
					     .event = event, .object = event->offcpu->lock });
}

/* The first pass, without @waits, only collects the examples. */
static void merge(struct pause_lister *lister, const struct pp_thread *thread,
		  struct pp_dependency *waits)
{
	size_t next = 0;

	for (size_t i = 0; i < thread->nr_events; i++) {
		const struct pp_event *event = &thread->events[i];
		const struct pp_logged_wait *same = NULL;
		const struct pp_thread *waker = NULL;

		for (; next < thread->nr_logged && thread->logged[next].time <= event->time; next++)
			if (event->kind == PP_EVENT_WAIT &&
			    thread->logged[next].time == event->time)
				same = &thread->logged[next];
			else if (waits)
				add_logged(lister, thread, &thread->logged[next], NULL);
		if (same)
			offer_example(lister, same, event, waits);
		if (!waits || event->kind != PP_EVENT_WAIT)
			continue;
		if (event->offcpu->waker_kind == PP_WAKER_THREAD)
			waker = thread_of(lister, event->offcpu->waker_id);
		waits[event->index].waker = waker == thread ? NULL : waker;
		/* A wait that was sampled for its runnable part has no record of its waker. */
		if (same && !pp_is_long_wait(event) && !event->offcpu->waker_kind)
			add_logged(lister, thread, same, event);
		else
			add_recorded(lister, thread, event, waker);
	}
}

void pp_list_pauses(struct pp_draft *draft, struct pp_dependency *waits)
{
	g_autoptr(GHashTable) by_id = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) types = g_hash_table_new(NULL, NULL);
	struct pause_lister lister = { draft, by_id, types,
				       pp_dict_new(struct site_example, event) };

	pp_for_each_thread(thread, draft) {
		g_hash_table_insert(by_id, GUINT_TO_POINTER(thread->id), (void *)thread);
		if (thread->nr_logged)
			merge(&lister, thread, NULL);
	}
	pp_for_each_thread(thread, draft)
		merge(&lister, thread, waits);
	pp_dict_free(lister.examples);
}
