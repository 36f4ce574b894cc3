/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An ELF file that may be damaged, huge, or changed while we read it. Sections are copied in, never
 * mapped, and libelf and libdw see only those that we need and can afford.
 */
#ifndef PP_STACK_ELF_IMAGE_H
#define PP_STACK_ELF_IMAGE_H

#include <elfutils/libdw.h>
#include <gelf.h>
#include <glib.h>

#include "stack/maps/buildid.h"

/* The most that is read from one file for its symbols and unwind tables, and for its DWARF. */
#define PP_IMAGE_LIMIT (256UL << 20)

struct pp_image {
	Elf *elf;
	int fd; /* -1 once sealed */
	uint64_t file_size;
	GElf_Ehdr header;
	struct pp_build_id build_id;
	GElf_Phdr *segments; /* each PT_LOAD; never NULL */
	unsigned int nr_segments;
	GElf_Phdr dynamic, eh_frame_hdr; /* zero if absent */
	bool has_sections, has_interpreter;
	Elf_Data *dynamic_entries; /* once they are read */
	GPtrArray *inflated; /* the sections that we unpacked for libelf */
	size_t table_bytes, dwarf_bytes; /* what reading the sections costs */
};

#define pp_for_each_segment(segment, image)                  \
	for (const GElf_Phdr *(segment) = (image)->segments; \
	     (segment) < (image)->segments + (image)->nr_segments; (segment)++)

/* Takes over @fd, which may be -1. Returns NULL for anything but a little-endian ELF file. */
struct pp_image *pp_image_open(int fd);
struct pp_image *pp_image_from_memory(const void *bytes, size_t size);
/* Closes the file, if any. What has been read stays available; returns the bytes of its tables. */
size_t pp_image_seal(struct pp_image *image);
void pp_image_free(struct pp_image *image);

/* Only for the sections that image.c lists. NULL if absent, empty or too large. */
Elf_Scn *pp_image_section(const struct pp_image *image, const char *name, GElf_Shdr *header);
Elf_Data *pp_image_data(const struct pp_image *image, const char *name);
/* Counts @bytes of tables against the limit, unless they would exceed it. */
bool pp_image_afford(struct pp_image *image, uint64_t bytes);
/* Gives @size bytes from the linker's address @addr on, or NULL. They last as long as @image. */
Elf_Data *pp_image_bytes(struct pp_image *image, uint64_t addr, uint64_t size, Elf_Type type);
/* The value of a DT_ entry, which is there even without section headers; or 0. */
uint64_t pp_image_dynamic(struct pp_image *image, int64_t tag);
/* Returns NULL if there is none. It refers to no other file until dwarf_setalt(). */
Dwarf *pp_image_begin_dwarf(struct pp_image *image);

/* Translates an offset in the file to the address that the linker gave it. */
uint64_t pp_image_address(const struct pp_image *image, uint64_t offset);
/* The segment that loads @addr from the file, or NULL. */
const GElf_Phdr *pp_image_segment(const struct pp_image *image, uint64_t addr);

#endif
