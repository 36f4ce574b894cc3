/* SPDX-License-Identifier: GPL-2.0-only */
/* What a process has mapped, as the kernel or a profile reports it. */
#ifndef PP_STACK_MAPS_MAPPING_H
#define PP_STACK_MAPS_MAPPING_H

#include "stack/maps/buildid.h"

#define PP_VDSO "[vdso]"

/* An executable mapping. Leave what is unknown zero; what is given must match the file. */
struct pp_mapping {
	uint64_t start, len;
	uint64_t pgoff; /* in bytes */
	const char *path; /* or "[vdso]", "//anon" and the like; NULL or "" for no file */
	struct pp_build_id build_id;
	uint64_t inode, file_size;
	/*
	 * CLOCK_REALTIME at any moment at which it was mapped. Inode numbers are reused, so without
	 * a build id only this tells a file from the one that was written in its place later.
	 */
	uint64_t seen_ns;
	bool has_owner;
	uint32_t uid, gid; /* of the process, not of the file */
};

static inline bool pp_is_file_path(const char *path)
{
	return path[0] == '/' && path[1] != '/';
}

#endif
