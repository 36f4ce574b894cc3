// SPDX-License-Identifier: GPL-2.0-only
#include "stack/space/late.h"

#define MAX_TICKETS_FOR_OBJECT 100000
/* Once the recording is over. */
#define FINAL_TIMEOUT (10 * PP_SEC)
#define FINAL_IDLE_TIMEOUT (3 * PP_SEC)

void pp_late_init(struct pp_late_sites *late, struct pp_stack_builder *builder,
		  struct pp_debuginfod *servers)
{
	late->builder = builder;
	late->servers = servers;
	late->waiting = g_hash_table_new_full(NULL, NULL, pp_object_unref,
					      (GDestroyNotify)g_hash_table_unref);
}

void pp_late_clear(struct pp_late_sites *late)
{
	g_hash_table_unref(late->waiting);
}

const struct pp_frame *pp_late_frame(struct pp_late_sites *late, const struct pp_site *site)
{
	GHashTable *tickets = g_hash_table_lookup(late->waiting, site->object);
	struct pp_frame frame = *site->frame;
	void *key = GSIZE_TO_POINTER(site->key);

	if (!tickets) {
		tickets = g_hash_table_new(NULL, NULL);
		g_hash_table_insert(late->waiting, pp_object_ref(site->object), tickets);
	}
	frame.ticket = GPOINTER_TO_UINT(g_hash_table_lookup(tickets, key));
	if (!frame.ticket && g_hash_table_size(tickets) < MAX_TICKETS_FOR_OBJECT) {
		frame.ticket = pp_builder_ticket(late->builder);
		g_hash_table_insert(tickets, key, GUINT_TO_POINTER(frame.ticket));
	}
	return pp_stacks_frame_of_interned(late->builder->stacks, &frame);
}

static void name_sites(struct pp_late_sites *late, struct pp_name_sink *sink,
		       struct pp_object *object, GHashTable *tickets)
{
	GHashTableIter iter;
	void *key, *ticket;

	g_hash_table_iter_init(&iter, tickets);
	while (g_hash_table_iter_next(&iter, &key, &ticket)) {
		struct pp_site *site = pp_site_at(object, GPOINTER_TO_SIZE(key));
		const struct pp_stack *stack;

		pp_site_name(late->builder, site);
		stack = pp_stacks_push(late->builder->stacks, NULL, site->frame);
		for (unsigned int i = site->nr_inlined; i--;)
			stack = pp_stacks_push(late->builder->stacks, stack, site->inlined[i]);
		sink->name(sink, GPOINTER_TO_UINT(ticket), stack);
	}
}

/* A debug file can refer to another, so an object may have to wait again. */
static void name_downloaded(struct pp_late_sites *late, struct pp_name_sink *sink)
{
	GHashTableIter iter;
	void *key, *tickets;

	g_hash_table_iter_init(&iter, late->waiting);
	while (g_hash_table_iter_next(&iter, &key, &tickets)) {
		struct pp_object *object = key;

		if (!object->download->over)
			continue;
		if (pp_object_reload(object) || object->binary->inlines)
			name_sites(late, sink, object, tickets);
		if (!object->download)
			g_hash_table_iter_remove(&iter);
	}
}

static void note_missing(struct pp_late_sites *late, struct pp_name_sink *sink)
{
	g_autoptr(GList) objects = g_hash_table_get_keys(late->waiting);
	const char *path = ((struct pp_object *)objects->data)->mapping.path;
	guint others = g_list_length(objects) - 1;
	g_autofree char *more = others ? g_strdup_printf(" and %u more", others) : NULL;
	g_autofree char *text = g_strdup_printf(
		"debuginfod was too slow, so names may be missing in %s%s. Run 'debuginfod-find debuginfo' on %s before recording, or unset DEBUGINFOD_URLS.",
		path, more ?: "", others ? "each" : "it");

	sink->note(sink, text);
	for (const GList *link = objects; link; link = link->next) {
		struct pp_object *object = link->data;

		if (object->binary->inlines)
			name_sites(late, sink, object, g_hash_table_lookup(late->waiting, object));
	}
}

void pp_late_put_names(struct pp_late_sites *late, struct pp_name_sink *sink, bool last)
{
	uint64_t deadline = pp_now() + FINAL_TIMEOUT;

	name_downloaded(late, sink);
	for (bool wait = last; wait && g_hash_table_size(late->waiting);) {
		wait = pp_debuginfod_wait(late->servers, deadline, FINAL_IDLE_TIMEOUT);
		name_downloaded(late, sink);
	}
	if (last && g_hash_table_size(late->waiting))
		note_missing(late, sink);
}
