// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "sym/demangle.h"
#include "sym/site.h"

/* About 12 MB. */
#define MAX_SITES 100000

struct pp_sites {
	GHashTable *by_key; /* the offset in the file, and in bit 0 whether a call returns there */

	/* Strings of the resolver's table. */
	unsigned int generation;
	const char *dso, *build_id;
	GHashTable *names; /* by the mangled name's pointer, or by the start if there is none */
};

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
	{ "runtime.mcall", PP_SITE_OUTERMOST },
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

static void free_site(gpointer site)
{
	g_free(((struct pp_site *)site)->inlined);
	g_free(site);
}

static struct pp_sites *sites_of(struct pp_object *object)
{
	if (!object->sites) {
		object->sites = g_new0(struct pp_sites, 1);
		object->sites->by_key = g_hash_table_new_full(NULL, NULL, NULL, free_site);
		object->sites->names = g_hash_table_new(NULL, NULL);
	}
	return object->sites;
}

void pp_sites_free(struct pp_sites *sites)
{
	if (!sites)
		return;
	g_hash_table_unref(sites->names);
	g_hash_table_unref(sites->by_key);
	g_free(sites);
}

static void describe(struct pp_sym *sym, struct pp_site *site, struct pp_binary *binary)
{
	int machine = sym->arch == PP_ARCH_ARM64 ? EM_AARCH64 : EM_X86_64;
	const struct pp_rule *rule = pp_cfi_rule(binary->cfi, site->inside);

	/* A signal handler returns to the very start of its trampoline, which never called it. */
	if (rule ? rule->signal :
		   role_of(binary, pp_binary_function(binary, site->addr, false)) ==
			    PP_SITE_SIGRETURN)
		site->inside = site->addr;
	site->function = pp_binary_function(binary, site->inside, rule);
	site->role = rule && rule->outermost ? PP_SITE_OUTERMOST : role_of(binary, site->function);
	/* The rules of a 32-bit program number its registers differently. */
	site->rule = binary->image->header.e_machine == machine ? rule : NULL;
}

struct pp_site *pp_site_at(struct pp_sym *sym, struct pp_object *object, uint64_t key)
{
	GHashTable *by_key = sites_of(object)->by_key;
	struct pp_site *site = g_hash_table_lookup(by_key, GSIZE_TO_POINTER(key));

	if (site)
		return site;
	site = g_new0(struct pp_site, 1);
	site->key = key;
	site->object = object;
	site->inside = pp_image_address(object->binary->image, key >> 1);
	site->addr = site->inside + (key & 1);
	describe(sym, site, object->binary);
	g_hash_table_insert(by_key, GSIZE_TO_POINTER(key), site);
	sym->nr_sites++;
	return site;
}

struct pp_site *pp_site_get(struct pp_sym *sym, struct pp_process *process, uint64_t pc,
			    bool returns, struct pp_site *callee)
{
	const struct pp_range *range = pp_process_find(process, pc - returns);
	uint64_t key;

	if (!range)
		return NULL;
	key = (pc - returns - range->origin) << 1 | returns;
	if (!callee || callee->object != range->value)
		return pp_site_at(sym, range->value, key);
	if (!callee->last_caller || callee->last_caller->key != key)
		callee->last_caller = pp_site_at(sym, range->value, key);
	return callee->last_caller;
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

/* @mangled is that of an inlined function, or NULL for the site's real one. */
static const char *interned_name(struct pp_sym *sym, const struct pp_site *site,
				 const char *mangled)
{
	GHashTable *names = site->object->sites->names;
	/* No string lies in the kernel's half of the address space. */
	gpointer key = (gpointer)(mangled ?: site->function.name) ?:
			       GSIZE_TO_POINTER(~site->function.start | 1ULL << 63);
	const char *name = g_hash_table_lookup(names, key);
	char text[PP_NAME_MAX];

	if (name)
		return name;
	name = pp_stacks_string(sym->stacks,
				mangled ? pp_demangle(mangled, text) : function_name(site, text));
	g_hash_table_insert(names, key, (gpointer)name);
	return name;
}

static void renew_strings(struct pp_sym *sym, const struct pp_object *object)
{
	struct pp_sites *sites = object->sites;

	if (sites->generation == sym->generation)
		return;
	sites->generation = sym->generation;
	sites->dso = pp_stacks_string(sym->stacks, object->mapping.path);
	sites->build_id = pp_stacks_string(sym->stacks, object->build_id.s);
	g_hash_table_remove_all(sites->names);
}

void pp_site_name(struct pp_sym *sym, struct pp_site *site)
{
	const struct pp_object *object = site->object;
	const char *names[PP_MAX_INLINES];
	struct pp_frame frame;

	if (site->generation == sym->generation)
		return;
	site->generation = sym->generation;
	renew_strings(sym, object);
	frame = (struct pp_frame){
		.sym = interned_name(sym, site, NULL),
		.dso = object->sites->dso,
		.build_id = object->sites->build_id,
		.addr = site->addr,
		.offset = site->function.start ? site->addr - site->function.start : 0,
	};
	site->frame = pp_stacks_frame_of_interned(sym->stacks, &frame);
	if (!object->binary->inlines)
		return;
	site->nr_inlined = pp_inlines_at(object->binary->inlines, site->inside, names);
	site->inlined = g_renew(const struct pp_frame *, site->inlined, site->nr_inlined);
	frame.flags = PP_FRAME_INLINED;
	for (unsigned int i = 0; i < site->nr_inlined; i++) {
		frame.sym = interned_name(sym, site, names[site->nr_inlined - 1 - i]);
		site->inlined[i] = pp_stacks_frame_of_interned(sym->stacks, &frame);
	}
}

void pp_sites_trim(struct pp_sym *sym)
{
	if (sym->nr_sites < MAX_SITES)
		return;
	pp_objects_forget_sites(sym->objects);
	sym->nr_sites = 0;
}
