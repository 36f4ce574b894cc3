// SPDX-License-Identifier: GPL-2.0-only
#include "base/clock.h"
#include "stack/fileless.h"

#define MAX_TICKETS_FOR_OBJECT 100000
/* Once the recording is over. */
#define PATIENCE (10 * PP_SEC)
#define SILENCE (3 * PP_SEC)

struct pp_late {
	GHashTable *waiting; /* by object, which it holds: a table of tickets by the sites' keys */
	uint32_t last_ticket;
};

static void free_tickets(void *tickets)
{
	g_hash_table_unref(tickets);
}

struct pp_late *pp_late_new(void)
{
	struct pp_late *late = g_new0(struct pp_late, 1);

	late->waiting = g_hash_table_new_full(NULL, NULL, pp_object_ops.put, free_tickets);
	return late;
}

void pp_late_free(struct pp_late *late)
{
	g_hash_table_unref(late->waiting);
	g_free(late);
}

uint32_t pp_late_ticket(struct pp_resolver *resolver)
{
	return resolver->late->last_ticket < UINT32_MAX ? ++resolver->late->last_ticket : 0;
}

const struct pp_frame *pp_late_site_frame(struct pp_resolver *resolver, const struct pp_site *site)
{
	GHashTable *tickets = g_hash_table_lookup(resolver->late->waiting, site->object);
	struct pp_frame frame = *site->frame;
	void *key = GSIZE_TO_POINTER(site->key);

	if (!tickets) {
		tickets = g_hash_table_new(NULL, NULL);
		pp_object_ops.get(site->object);
		g_hash_table_insert(resolver->late->waiting, site->object, tickets);
	}
	frame.ticket = GPOINTER_TO_UINT(g_hash_table_lookup(tickets, key));
	if (!frame.ticket && g_hash_table_size(tickets) < MAX_TICKETS_FOR_OBJECT) {
		frame.ticket = pp_late_ticket(resolver);
		g_hash_table_insert(tickets, key, GUINT_TO_POINTER(frame.ticket));
	}
	return pp_stacks_frame_of_interned(resolver->stacks, &frame);
}

static void name_sites(struct pp_resolver *resolver, struct pp_name_sink *namer,
		       struct pp_object *object, GHashTable *tickets)
{
	GHashTableIter iter;
	void *key, *ticket;

	g_hash_table_iter_init(&iter, tickets);
	while (g_hash_table_iter_next(&iter, &key, &ticket)) {
		struct pp_site *site = pp_site_at(resolver, object, GPOINTER_TO_SIZE(key));
		const struct pp_stack *stack;

		pp_site_name(resolver, site);
		stack = pp_stacks_push(resolver->stacks, NULL, site->frame);
		for (unsigned int i = site->nr_inlined; i--;)
			stack = pp_stacks_push(resolver->stacks, stack, site->inlined[i]);
		namer->name(namer, GPOINTER_TO_UINT(ticket), stack);
	}
}

/* A debug file can refer to another, so an object may have to wait again. */
static void settle_downloads(struct pp_resolver *resolver, struct pp_name_sink *namer)
{
	GHashTableIter iter;
	void *key, *tickets;

	g_hash_table_iter_init(&iter, resolver->late->waiting);
	while (g_hash_table_iter_next(&iter, &key, &tickets)) {
		struct pp_object *object = key;

		if (!pp_download_is_over(object->download))
			continue;
		if (pp_object_reload(object) || object->binary->inlines)
			name_sites(resolver, namer, object, tickets);
		if (!object->download)
			g_hash_table_iter_remove(&iter);
	}
}

static void note_missing(struct pp_resolver *resolver, struct pp_name_sink *namer)
{
	g_autoptr(GList) objects = g_hash_table_get_keys(resolver->late->waiting);
	const char *path = ((struct pp_object *)objects->data)->mapping.path;
	guint others = g_list_length(objects) - 1;
	g_autofree char *more = others ? g_strdup_printf(" and %u more", others) : NULL;
	g_autofree char *text = g_strdup_printf(
		"debuginfod was too slow, so names may be missing in %s%s. Run 'debuginfod-find debuginfo' on %s before recording, or unset DEBUGINFOD_URLS.",
		path, more ?: "", others ? "each" : "it");

	namer->note(namer, text);
	for (const GList *link = objects; link; link = link->next) {
		struct pp_object *object = link->data;

		if (object->binary->inlines)
			name_sites(resolver, namer, object,
				   g_hash_table_lookup(resolver->late->waiting, object));
	}
}

void pp_resolver_put_names(struct pp_resolver *resolver, struct pp_name_sink *namer, bool last)
{
	uint64_t deadline = pp_now() + PATIENCE;

	pp_fileless_settle(resolver, namer, last);
	settle_downloads(resolver, namer);
	for (bool patient = last; patient && g_hash_table_size(resolver->late->waiting);) {
		patient = pp_debuginfod_wait(pp_objects_servers(resolver->objects), deadline,
					     SILENCE);
		settle_downloads(resolver, namer);
	}
	if (last && g_hash_table_size(resolver->late->waiting))
		note_missing(resolver, namer);
}
