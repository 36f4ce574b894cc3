// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "analysis/keys.h"
#include "analysis/waits.h"

#define TEXT(value) ((struct pp_cell){ .text = (value) })
#define NUMBER(value) ((struct pp_cell){ .number = (value) })

static const char none[] = "";

static struct pp_cell comm_of(const struct pp_profile *profile, const struct pp_slice *slice)
{
	return TEXT(slice->who->comm);
}

static struct pp_cell pid_of(const struct pp_profile *profile, const struct pp_slice *slice)
{
	return NUMBER(slice->who->pid);
}

static struct pp_cell tid_of(const struct pp_profile *profile, const struct pp_slice *slice)
{
	return NUMBER(slice->who->tid);
}

static struct pp_cell dso_of(const struct pp_frame *frame)
{
	/* Files of one name in different directories are one row. */
	return TEXT(g_intern_string(pp_frame_dso(frame)));
}

static struct pp_cell sym_of(const struct pp_frame *frame)
{
	return TEXT(frame->sym);
}

static struct pp_cell level_of(const struct pp_profile *profile, const struct pp_slice *slice)
{
	return NUMBER(slice->level);
}

static struct pp_cell class_of(const struct pp_profile *profile, const struct pp_slice *slice)
{
	return TEXT(pp_slice_is_wait(slice) ? pp_wait_class_name(slice->class) : none);
}

static struct pp_cell cgroup_of(const struct pp_profile *profile, const struct pp_slice *slice)
{
	return TEXT(slice->who->cgroup);
}

static struct pp_cell waker_of(const struct pp_profile *profile, const struct pp_slice *slice)
{
	return TEXT(pp_has_wake_up(slice) ? pp_waker_label(profile, slice->event) : none);
}

static struct pp_cell lock_of(const struct pp_profile *profile, const struct pp_slice *slice)
{
	uint64_t lock = pp_has_wake_up(slice) ? slice->event->offcpu->lock : 0;

	return lock ? NUMBER(lock) : TEXT(none);
}

static const struct pp_key keys[] = {
	{ "comm", comm_of, .aliases = { "command" } },
	{ "pid", .of_slice = pid_of },
	{ "tid", .of_slice = tid_of },
	{ "dso", .of_frame = dso_of },
	{ "sym", .of_frame = sym_of, .aliases = { "symbol" } },
	{ "parallelism", level_of, .aliases = { "level" } },
	{ "class", class_of, .optional = true, .aliases = { "wait", "wait-class", "wait_class" } },
	{ "cgroup", cgroup_of, .optional = true },
	{ "waker", waker_of, .optional = true },
	{ "lock", lock_of, .optional = true, .address = true },
};

const char **pp_key_names(const struct pp_tables *tables)
{
	const char **names = g_new0(const char *, G_N_ELEMENTS(keys) + PP_MAX_VALUE_NAMES + 1);

	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
		names[i] = keys[i].name;
	for (size_t i = 0; tables && tables->value_names[i]; i++)
		names[G_N_ELEMENTS(keys) + i] = tables->value_names[i];
	return names;
}

bool pp_key_find(const struct pp_tables *tables, const char *name, struct pp_key *key)
{
	g_autofree const char **names = pp_key_names(tables);

	for (size_t i = 0; names[i]; i++) {
		if (!strcmp(name, names[i])) {
			*key = i < G_N_ELEMENTS(keys) ?
				       keys[i] :
				       (struct pp_key){ names[i], .optional = true };
			return true;
		}
	}
	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
		if (g_strv_contains(keys[i].aliases, name)) {
			*key = keys[i];
			return true;
		}
	}
	return false;
}

struct pp_cell pp_key_cell(const struct pp_key *key, const struct pp_profile *profile,
			   const struct pp_slice *slice)
{
	const struct pp_value *value;

	if (key->of_slice)
		return key->of_slice(profile, slice);
	value = key->of_frame ? NULL : pp_slice_value(slice, key->name);
	return !value ? TEXT(none) : value->known ? NUMBER(value->value) : TEXT("unknown");
}
