// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>
#include <string.h>

#include "analysis/changes.h"
#include "base/dict.h"
#include "base/text.h"

const char *const pp_subject_prefixes[PP_SUBJECTS] = { "", "comm:", "class:", "resource:" };

enum pp_subject pp_subject_of(const char *name)
{
	enum pp_subject subject = PP_SUBJECTS - 1;

	/* "comm::send" is a function. */
	while (subject && (!g_str_has_prefix(name, pp_subject_prefixes[subject]) ||
			   name[strlen(pp_subject_prefixes[subject])] == ':'))
		subject--;
	return subject;
}

bool pp_names_match(const char *typed, const char *name)
{
	static const char *const suffixes[] = { "(",	  " [clone ", ".isra.", ".constprop.",
						".part.", ".cold",    ".llvm.", ".lto_priv.",
						"@@",	  NULL };
	size_t length = strlen(typed);

	if (strncmp(typed, name, length) != 0)
		return false;
	return !name[length] ||
	       (!pp_subject_of(typed) && pp_text_has_prefix(name + length, suffixes));
}

/* The memo has 1 for no and 2 for yes. */
static bool is_under(const struct pp_stack *stack, const char *name, GHashTable *memo)
{
	const struct pp_stack *at = stack;
	size_t answer = 0;

	for (; at && !answer; at = at->caller)
		answer = pp_names_match(name, at->frame->sym) ?
				 2 :
				 GPOINTER_TO_SIZE(g_hash_table_lookup(memo, at));
	for (; stack != at; stack = stack->caller)
		g_hash_table_insert(memo, (void *)stack, GSIZE_TO_POINTER(answer ?: 1));
	return answer == 2;
}

/* A lock by its address, and a device or another process by its name. Free it with g_free(). */
static char *resource_of(const struct pp_activity *activity)
{
	if (activity->address)
		return g_strdup_printf("0x%" PRIx64, activity->address);
	return activity->waker_name && *activity->waker_name ? g_strdup(activity->waker_name) :
							       NULL;
}

const char *pp_activity_class(const struct pp_activity *activity)
{
	const struct pp_frame *frame = activity->stack->frame;

	return frame->flags & PP_FRAME_WAIT ? pp_wait_class_name(frame->offset) : NULL;
}

bool pp_is_named(const struct pp_activity *activity, const char *name, GHashTable *memo)
{
	enum pp_subject subject = pp_subject_of(name);
	g_autofree char *resource = NULL;

	name += strlen(pp_subject_prefixes[subject]);
	switch (subject) {
	case PP_SUBJECT_FUNCTION:
		return is_under(activity->stack, name, memo);
	case PP_SUBJECT_COMM:
		return !strcmp(activity->comm, name);
	case PP_SUBJECT_CLASS:
		return !g_strcmp0(pp_activity_class(activity), name);
	default:
		resource = resource_of(activity);
		return !g_strcmp0(resource, name);
	}
}

struct pp_activity pp_activity_of_slice(const struct pp_slice *slice)
{
	struct pp_activity activity = { slice->who->comm, .stack = slice->stack };

	if (slice->state == PP_STATE_BLOCKED && slice->event) {
		activity.waker_name = slice->event->offcpu->waker_name;
		activity.address = slice->event->offcpu->lock;
	}
	return activity;
}

struct activity_total {
	struct pp_activity activity;
	uint64_t ns;
};

static void add_name(GPtrArray *names, GHashTable *seen, enum pp_subject subject, const char *name)
{
	char *whole;

	if (!name)
		return;
	whole = g_strconcat(pp_subject_prefixes[subject], name, NULL);
	if (g_hash_table_contains(seen, whole)) {
		g_free(whole);
		return;
	}
	g_hash_table_add(seen, whole);
	g_ptr_array_add(names, whole);
}

GPtrArray *pp_list_names(const struct pp_profile *profile, enum pp_subject subject)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) visited = g_hash_table_new(NULL, NULL);
	struct pp_dict *dict = pp_dict_new(struct activity_total, ns);
	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GArray) totals = NULL;

	pp_for_each_slice(slice, profile) {
		struct activity_total *total, key = { .activity = pp_activity_of_slice(slice) };

		key.activity.stack = subject == PP_SUBJECT_COMM ? NULL : slice->stack;
		key.activity.waker_name =
			subject == PP_SUBJECT_RESOURCE ? key.activity.waker_name : NULL;
		key.activity.address = subject == PP_SUBJECT_RESOURCE ? key.activity.address : 0;
		total = pp_dict_get(dict, &key);
		total->ns += pp_slice_ns(&profile->blame, slice, PP_METRIC_WALL);
	}
	totals = pp_dict_finish(dict);
	pp_sort_descending(totals, struct activity_total, ns);
	pp_for_each(const struct activity_total, total, totals) {
		g_autofree char *resource = resource_of(&total->activity);

		if (subject == PP_SUBJECT_COMM || subject == PP_SUBJECT_RESOURCE)
			add_name(names, seen, subject,
				 subject == PP_SUBJECT_COMM ? total->activity.comm : resource);
		for (const struct pp_stack *at = total->activity.stack;
		     !subject && at && g_hash_table_add(visited, (void *)at); at = at->caller)
			if (g_hash_table_add(visited, (void *)at->frame))
				add_name(names, seen, subject, at->frame->sym);
	}
	for (int class = 0; subject == PP_SUBJECT_CLASS && class < PP_WAIT_CLASSES; class ++)
		add_name(names, seen, subject, pp_wait_class_name(class));
	g_ptr_array_add(names, NULL);
	return names;
}
