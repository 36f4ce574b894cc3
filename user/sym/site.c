// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "sym/demangle.h"
#include "sym/site.h"

/* About 30 MB. */
#define MAX_SITES 100000

static const struct {
	const char *name;
	enum pp_site_role role;
} roles[] = {
	{ "_start", PP_SITE_OUTERMOST },
	{ "_dl_start_user", PP_SITE_OUTERMOST },
	{ "__start_context", PP_SITE_OUTERMOST },
	{ "runtime.goexit", PP_SITE_OUTERMOST },
	{ "runtime.goexit.abi0", PP_SITE_OUTERMOST },
	{ "runtime.mstart.abi0", PP_SITE_OUTERMOST },
	{ "main", PP_SITE_STARTUP },
	{ "__libc_start_call_main", PP_SITE_STARTUP },
	{ "__libc_start_main", PP_SITE_STARTUP },
	{ "start_thread", PP_SITE_STARTUP },
	{ "__kernel_rt_sigreturn", PP_SITE_SIGRETURN },
};

static enum pp_site_role role_of(const struct pp_binary *binary, struct pp_function function)
{
	const char *name = function.name;

	for (size_t i = 0; name && i < G_N_ELEMENTS(roles); i++) {
		size_t length = strlen(roles[i].name);

		if (!strncmp(name, roles[i].name, length) && (!name[length] || name[length] == '@'))
			return roles[i].role;
	}
	if (function.start && function.start == binary->image->header.e_entry)
		return PP_SITE_OUTERMOST;
	return PP_SITE_PLAIN;
}

static void free_site(gpointer data)
{
	struct pp_site *site = data;

	g_free(site->frames);
	g_free(site->rule);
	g_free(site);
}

static void describe(struct pp_site *site, struct pp_binary *binary)
{
	site->rule = pp_cfi_rule(binary->cfi, site->inside);
	/* A signal handler returns to the very start of its trampoline, which never called it. */
	if (site->inside != site->addr && (!site->rule || site->rule->signal)) {
		struct pp_function next = pp_binary_function(binary, site->addr, site->rule);

		if (site->rule || role_of(binary, next) == PP_SITE_SIGRETURN)
			site->inside = site->addr;
	}
	site->function = pp_binary_function(binary, site->inside, site->rule);
	site->role = role_of(binary, site->function);
}

struct pp_site *pp_site_get(struct pp_sym *sym, struct pp_process *process, uint64_t pc,
			    bool returns)
{
	const struct pp_range *range = pp_ranges_find(process->maps, pc - returns);
	struct pp_object *object = range ? range->value : NULL;
	struct pp_binary *binary = object ? pp_object_load(object, range, &process->access) : NULL;
	struct pp_site *site;
	uint64_t offset, key;

	if (!binary)
		return NULL;
	offset = pc - returns - range->origin;
	key = offset << 1 | returns;
	if (!object->sites)
		object->sites = g_hash_table_new_full(g_int64_hash, g_int64_equal, free_site, NULL);
	site = g_hash_table_lookup(object->sites, &key);
	if (site)
		return site;

	site = g_new0(struct pp_site, 1);
	site->key = key;
	site->object = object;
	site->inside = pp_image_address(binary->image, offset);
	site->addr = site->inside + returns;
	describe(site, binary);
	g_hash_table_add(object->sites, site);
	sym->nr_sites++;
	return site;
}

static const char *function_name(const struct pp_site *site, char text[PP_NAME_MAX])
{
	const char *path = site->object->mapping.path, *slash = strrchr(path, '/');

	if (site->function.name)
		return pp_demangle(site->function.name, text);
	if (!site->function.start)
		return PP_UNKNOWN;
	snprintf(text, PP_NAME_MAX, "%s+0x%" PRIx64, slash ? slash + 1 : path,
		 site->function.start);
	return text;
}

void pp_site_name(struct pp_sym *sym, struct pp_site *site)
{
	struct pp_inlines *inlines = site->object->binary->inlines;
	struct pp_frame frame = {
		.dso = site->object->mapping.path,
		.build_id = site->object->build_id.s,
		.addr = site->addr,
		.offset = site->function.start ? site->addr - site->function.start : 0,
	};
	const char *names[PP_MAX_INLINES];
	char text[PP_NAME_MAX];
	unsigned int count;

	if (site->generation == sym->generation)
		return;
	count = inlines ? pp_inlines_at(inlines, site->inside, names) : 0;
	site->generation = sym->generation;
	site->nr_frames = count + 1;
	site->frames = g_renew(const struct pp_frame *, site->frames, site->nr_frames);
	frame.sym = function_name(site, text);
	site->frames[count] = pp_stacks_frame(sym->stacks, &frame);
	frame.flags = PP_FRAME_INLINED;
	for (unsigned int i = 0; i < count; i++) {
		frame.sym = pp_demangle(names[i], text);
		site->frames[count - 1 - i] = pp_stacks_frame(sym->stacks, &frame);
	}
}

void pp_sites_trim(struct pp_sym *sym)
{
	if (sym->nr_sites < MAX_SITES)
		return;
	pp_objects_forget_sites(sym->objects);
	sym->nr_sites = 0;
}
