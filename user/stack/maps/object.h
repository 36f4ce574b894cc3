/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The files that processes map. Processes share one object for a file, and a bounded number stay
 * loaded after their last process, because a build runs the same compiler thousands of times.
 */
#ifndef PP_STACK_MAPS_OBJECT_H
#define PP_STACK_MAPS_OBJECT_H

#include <sys/stat.h>

#include "stack/symbols/binary.h"
#include "stack/elf/buildid.h"
#include "stack/elf/ranges.h"

struct pp_sites;

/* In site.c. */
void pp_sites_free(struct pp_sites *sites);

struct pp_object {
	struct pp_mapping mapping; /* the first that named it */
	struct pp_binary *binary; /* see pp_object_load() */
	struct pp_build_id_text build_id;
	struct pp_sites *sites; /* or NULL */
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

/* For ranges whose values are objects. */
extern const struct pp_range_ops pp_object_ops;

struct pp_objects *pp_objects_new(bool live);
/* Every reference must have been put. */
void pp_objects_free(struct pp_objects *cache);
size_t pp_objects_references(const struct pp_objects *cache);
struct pp_debuginfod *pp_objects_servers(const struct pp_objects *cache);
/* Drops the sites and rules of every object, to bound their memory. */
void pp_objects_forget_sites(struct pp_objects *cache);

/* Returns a reference. */
struct pp_object *pp_object_get(struct pp_objects *cache, const struct pp_mapping *mapping,
				const struct pp_access *access);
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
