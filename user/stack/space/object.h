/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The files that processes map. Processes share one object for a file, and a bounded number stay
 * loaded after their last process, because a build runs the same compiler thousands of times.
 */
#ifndef PP_STACK_SPACE_OBJECT_H
#define PP_STACK_SPACE_OBJECT_H

#include <sys/stat.h>

#include "stack/maps/mapping.h"
#include "stack/maps/ranges.h"
#include "stack/symbols/binary.h"

struct pp_objects {
	bool live;
	GHashTable *newest; /* by mapping: the object that a new mapping of a file may share */
	GHashTable *loaded;
	GQueue idle; /* least recently used first */
	GQueue open; /* those in use whose code is open, oldest first */
	size_t bytes, idle_bytes, references;
	unsigned int nr_pinned, max_pinned, max_open;
	struct pp_debuginfod *servers;
	struct pp_binary *libc; /* read in advance, until an object takes it; or NULL */
	struct stat libc_stat;
	unsigned int nr_sites; /* made since they were last forgotten */
};

/* What site.c has found out about one object. Its strings are those of a pp_stack_builder. */
struct pp_site_cache {
	GHashTable *by_key; /* or NULL */
	GHashTable *names; /* by the pointer to the symbol or inlined name, or else by the start */
	unsigned int generation; /* of the strings */
	const char *dso, *build_id;
};

struct pp_object {
	struct pp_mapping mapping; /* the first that named it */
	struct pp_binary *binary; /* see pp_object_load() */
	struct pp_build_id_text build_id;
	struct pp_site_cache sites;
	bool claimed; /* by a language runtime, which is then asked about its frames */
	struct pp_download *download; /* of a debug file that @binary lacks, or NULL */

	/* Private to object.c. */
	struct pp_objects *cache;
	unsigned int refs;
	bool loaded;
	struct pp_image *pinned; /* held open until it is read for good, in case it is deleted */
	struct pp_access access; /* while there is a @download */
	struct stat stat; /* of the file that was found */
	GList link; /* in the idle queue */
	bool code_lost; /* the file could not be opened again */
};

struct pp_objects *pp_objects_new(bool live);
/* Every reference must have been put. */
void pp_objects_free(struct pp_objects *cache);
/* Reads our own C library, if it has a debug file: most targets have the same. */
void pp_objects_preload(struct pp_objects *cache);
/* Drops the sites and rules of every object, to bound their memory. */
void pp_objects_forget_sites(struct pp_objects *cache);

/* Returns a reference. */
struct pp_object *pp_object_get(struct pp_objects *cache, const struct pp_mapping *mapping,
				const struct pp_access *access);
/* These take a struct pp_object, in the form that containers call. */
void *pp_object_ref(void *object);
void pp_object_unref(void *object);
/* Reads the file on first use. NULL if it cannot be had. @range is where @access has it mapped. */
struct pp_binary *pp_object_load(struct pp_object *object, const struct pp_range *range,
				 const struct pp_access *access);
/* Once its download is over: drops its sites and reads it again. Returns false if that failed. */
bool pp_object_reload(struct pp_object *object);
/* Whether its file was found, and is ELF. */
bool pp_object_is_elf(const struct pp_object *object);
/* Lets a loaded binary read its code, if the file can still be had. */
void pp_object_open_code(struct pp_object *object, const struct pp_range *range,
			 const struct pp_access *access);

#endif
