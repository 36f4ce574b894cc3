/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An ELF file that may be damaged, huge, or changed while we read it. Sections are copied in, never
 * mapped, and libelf and libdw see only those that we need and can afford.
 */
#ifndef PP_STACK_ELF_IMAGE_H
#define PP_STACK_ELF_IMAGE_H

#include <gelf.h>
#include <glib.h>

#include "stack/resolver.h"

/* The most that is read from one file for its symbols and unwind tables, and for its DWARF. */
#define PP_IMAGE_LIMIT (256UL << 20)

struct pp_image {
	Elf *elf;
	int fd; /* -1 once sealed */
	uint64_t file_size;
	GElf_Ehdr header;
	struct pp_build_id build_id;
	GArray *segments; /* the GElf_Phdr of each PT_LOAD */
	GElf_Phdr dynamic, eh_frame_hdr; /* zero if absent */
	bool has_sections, has_interpreter;
	GPtrArray *inflated; /* the sections that we unpacked for libelf */
	size_t table_bytes, dwarf_bytes; /* what reading the sections costs */
};

/* Takes over @fd, which may be -1. Returns NULL for anything but a little-endian ELF file. */
struct pp_image *pp_image_open(int fd);
struct pp_image *pp_image_from_memory(const void *bytes, size_t size);
/* Closes the file. What has been read stays available. */
void pp_image_seal(struct pp_image *image);
void pp_image_free(struct pp_image *image);

/* Only for the sections that image.c lists. NULL if absent, empty or too large. */
Elf_Scn *pp_image_section(const struct pp_image *image, const char *name, GElf_Shdr *header);
Elf_Data *pp_image_data(const struct pp_image *image, const char *name);
/* Counts @bytes of tables against the limit, unless they would exceed it. */
bool pp_image_afford(struct pp_image *image, uint64_t bytes);
/* Gives @size bytes from the linker's address @addr on, or NULL. They last as long as @image. */
Elf_Data *pp_image_bytes(struct pp_image *image, uint64_t addr, uint64_t size, Elf_Type type);
/* Unpacks the DWARF sections that libdw cannot. */
void pp_image_inflate(struct pp_image *image);
/* Makes a section look absent, to the libraries too. */
void pp_image_hide(Elf_Scn *section);

/* Translates an offset in the file to the address that the linker gave it. */
uint64_t pp_image_address(const struct pp_image *image, uint64_t offset);
/* The segment that loads @addr from the file, or NULL. */
const GElf_Phdr *pp_image_segment(const struct pp_image *image, uint64_t addr);

#endif
