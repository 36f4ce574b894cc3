// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "stack/elf/image.h"

#define MAX_SECTION_NAMES (1 << 20)
#define MAX_SEGMENTS 256
#define MAX_NOTES 4096
/* ELFCOMPRESS_ZSTD, which Debian 12's headers and libelf lack. */
#define COMPRESS_ZSTD 2

static const char *const table_sections[] = {
	".symtab",	     ".strtab",	       ".dynsym",  ".dynstr",  ".eh_frame",
	".eh_frame_hdr",     ".plt",	       ".plt.sec", ".plt.got", ".gnu_debuglink",
	".gnu_debugaltlink", ".gnu_debugdata", NULL,
};

/* Line numbers and variable locations are much of DWARF, and libdw would read them all. */
static const char *const dwarf_sections[] = {
	".debug_info", ".debug_abbrev", ".debug_str",	   ".debug_str_offsets", ".debug_line_str",
	".debug_addr", ".debug_ranges", ".debug_rnglists", ".debug_frame",	 NULL,
};

/* Makes a section look absent, to the libraries too. */
static void hide(Elf_Scn *section)
{
	GElf_Shdr header;

	if (!gelf_getshdr(section, &header))
		return;
	header.sh_type = SHT_NOBITS;
	header.sh_flags &= ~SHF_COMPRESSED;
	gelf_update_shdr(section, &header);
}

static void search_notes(struct pp_image *image, uint64_t offset, uint64_t size)
{
	char notes[MAX_NOTES];
	ssize_t got;

	if (image->build_id.size)
		return;
	got = pread(image->fd, notes, MIN(size, sizeof(notes)), offset);
	if (got > 0)
		pp_build_id_from_notes(notes, got, &image->build_id);
}

/* "-gz=zlib-gnu" marks a compressed section by its name alone: ".zdebug_info" for ".debug_info". */
static bool is_gnu_compressed(const char *name)
{
	return g_str_has_prefix(name, ".zdebug_");
}

static bool is_named(const char *actual, const char *wanted)
{
	if (!actual)
		return false;
	return is_gnu_compressed(actual) ? !strcmp(actual + 2, wanted + 1) :
					   !strcmp(actual, wanted);
}

static bool is_among(const char *name, const char *const *names)
{
	while (*names && !is_named(name, *names))
		names++;
	return *names;
}

/* The memory that a section takes once it is read and inflated. */
static uint64_t cost(const struct pp_image *image, const GElf_Shdr *header, const char *name)
{
	uint64_t size = MIN(header->sh_size, PP_IMAGE_LIMIT + 1), inflated;
	union {
		Elf32_Chdr narrow;
		Elf64_Chdr wide;
		struct {
			char magic[4];
			uint64_t size;
		} __attribute__((packed)) gnu;
	} start = {};

	if (!(header->sh_flags & SHF_COMPRESSED) && !is_gnu_compressed(name))
		return size;
	if (pread(image->fd, &start, sizeof(start), header->sh_offset) < 0 ||
	    (header->sh_flags & SHF_COMPRESSED && is_gnu_compressed(name)))
		return PP_IMAGE_LIMIT + 1;
	if (is_gnu_compressed(name))
		inflated = GUINT64_FROM_BE(start.gnu.size);
	else if (gelf_getclass(image->elf) == ELFCLASS64)
		inflated = start.wide.ch_size;
	else
		inflated = start.narrow.ch_size;
	return MAX(size, MIN(inflated, PP_IMAGE_LIMIT + 1));
}

bool pp_image_afford(struct pp_image *image, uint64_t bytes)
{
	if (bytes > PP_IMAGE_LIMIT - image->table_bytes)
		return false;
	image->table_bytes += bytes;
	return true;
}

static bool admit(struct pp_image *image, const GElf_Shdr *header, const char *name)
{
	if (!name || header->sh_type == SHT_NOBITS)
		return false;
	if (is_among(name, dwarf_sections)) {
		image->dwarf_bytes += cost(image, header, name);
		return image->dwarf_bytes <= PP_IMAGE_LIMIT;
	}
	return is_among(name, table_sections) && !(header->sh_flags & SHF_COMPRESSED) &&
	       pp_image_afford(image, header->sh_size);
}

static bool screen_sections(struct pp_image *image)
{
	size_t names = image->header.e_shstrndx;
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	if (!gelf_getshdr(elf_getscn(image->elf, names), &header))
		return !elf_nextscn(image->elf, NULL);
	if (header.sh_size > MAX_SECTION_NAMES || header.sh_flags & SHF_COMPRESSED)
		return false;
	while ((section = elf_nextscn(image->elf, section))) {
		if (!gelf_getshdr(section, &header))
			return false;
		if (header.sh_type == SHT_NOTE)
			search_notes(image, header.sh_offset, header.sh_size);
		if (elf_ndxscn(section) != names &&
		    !admit(image, &header, elf_strptr(image->elf, names, header.sh_name)))
			hide(section);
	}
	return true;
}

static void read_segments(struct pp_image *image)
{
	GElf_Phdr segment;

	image->segments = g_new(GElf_Phdr, MAX(image->header.e_phnum, 1));
	for (int i = 0; i < image->header.e_phnum && gelf_getphdr(image->elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD)
			image->segments[image->nr_segments++] = segment;
		else if (segment.p_type == PT_NOTE)
			search_notes(image, segment.p_offset, segment.p_filesz);
		else if (segment.p_type == PT_DYNAMIC)
			image->dynamic = segment;
		else if (segment.p_type == PT_GNU_EH_FRAME)
			image->eh_frame_hdr = segment;
		else if (segment.p_type == PT_INTERP)
			image->has_interpreter = true;
	}
}

/* libelf allocates for every section at once, and an extended count can claim billions. */
static bool plausible(int fd)
{
	union {
		Elf32_Ehdr narrow;
		Elf64_Ehdr wide;
	} start;

	if (pread(fd, &start, sizeof(start), 0) != sizeof(start) ||
	    memcmp(start.wide.e_ident, ELFMAG, SELFMAG) != 0 ||
	    start.wide.e_ident[EI_DATA] != ELFDATA2LSB)
		return false;
	if (start.wide.e_ident[EI_CLASS] == ELFCLASS64)
		return start.wide.e_shnum || !start.wide.e_shoff;
	return start.narrow.e_shnum || !start.narrow.e_shoff;
}

struct pp_image *pp_image_open(int fd)
{
	struct pp_image *image;
	struct stat st;

	if (fd < 0)
		return NULL;
	image = g_new0(struct pp_image, 1);
	image->fd = fd;
	image->inflated = g_ptr_array_new_with_free_func(g_free);
	if (fstat(fd, &st) || !plausible(fd))
		goto fail;
	image->file_size = st.st_size;
	elf_version(EV_CURRENT);
	image->elf = elf_begin(fd, ELF_C_READ, NULL);
	if (!gelf_getehdr(image->elf, &image->header) || image->header.e_phnum > MAX_SEGMENTS ||
	    !screen_sections(image))
		goto fail;
	read_segments(image);
	image->has_sections = elf_nextscn(image->elf, NULL);
	return image;

fail:
	pp_image_free(image);
	return NULL;
}

struct pp_image *pp_image_from_memory(const void *bytes, size_t size)
{
	int fd = memfd_create("parprof-image", MFD_CLOEXEC);

	if (fd >= 0 && write(fd, bytes, size) != (ssize_t)size) {
		close(fd);
		return NULL;
	}
	return pp_image_open(fd);
}

size_t pp_image_seal(struct pp_image *image)
{
	if (!image || image->fd < 0)
		return 0;
	elf_cntl(image->elf, ELF_C_FDDONE);
	close(image->fd);
	image->fd = -1;
	return image->table_bytes;
}

void pp_image_free(struct pp_image *image)
{
	if (!image)
		return;
	pp_image_seal(image);
	elf_end(image->elf);
	g_ptr_array_unref(image->inflated);
	g_free(image->segments);
	g_free(image);
}

Elf_Scn *pp_image_section(const struct pp_image *image, const char *name, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;
	GElf_Shdr unwanted;

	header = header ?: &unwanted;
	while (image && (section = elf_nextscn(image->elf, section))) {
		if (!gelf_getshdr(section, header) || header->sh_type == SHT_NOBITS ||
		    !header->sh_size)
			continue;
		if (is_named(elf_strptr(image->elf, image->header.e_shstrndx, header->sh_name),
			     name))
			return section;
	}
	return NULL;
}

Elf_Data *pp_image_data(const struct pp_image *image, const char *name)
{
	Elf_Data *data = elf_getdata(pp_image_section(image, name, NULL), NULL);

	return data && data->d_buf ? data : NULL;
}

Elf_Data *pp_image_bytes(struct pp_image *image, uint64_t addr, uint64_t size, Elf_Type type)
{
	const GElf_Phdr *segment = pp_image_segment(image, addr);

	if (!segment || !size || size > segment->p_filesz - (addr - segment->p_vaddr) ||
	    !pp_image_afford(image, size))
		return NULL;
	return elf_getdata_rawchunk(image->elf, addr - segment->p_vaddr + segment->p_offset, size,
				    type);
}

static void inflate_zstd(struct pp_image *image, Elf_Scn *section, GElf_Shdr *header, uint64_t size)
{
	size_t skip = gelf_fsize(image->elf, ELF_T_CHDR, 1, EV_CURRENT);
	Elf_Data *data = elf_getdata(section, NULL), *raw = elf_rawdata(section, NULL);
	char *bytes = g_malloc(size);

	g_ptr_array_add(image->inflated, bytes);
	if (!data || !raw || !size ||
	    ZSTD_decompress(bytes, size, (char *)raw->d_buf + skip, raw->d_size - skip) != size) {
		hide(section);
		return;
	}
	/* Which of the two libdw asks for depends on its version. */
	data->d_buf = raw->d_buf = bytes;
	data->d_size = raw->d_size = header->sh_size = size;
	data->d_type = raw->d_type = ELF_T_BYTE;
	header->sh_flags &= ~SHF_COMPRESSED;
	gelf_update_shdr(section, header);
}

uint64_t pp_image_dynamic(struct pp_image *image, int64_t tag)
{
	GElf_Dyn entry;

	if (!image->dynamic_entries)
		image->dynamic_entries = pp_image_bytes(image, image->dynamic.p_vaddr,
							image->dynamic.p_filesz, ELF_T_DYN);
	for (int i = 0; gelf_getdyn(image->dynamic_entries, i, &entry) && entry.d_tag != DT_NULL;
	     i++) {
		if (entry.d_tag == tag)
			return entry.d_un.d_val;
	}
	return 0;
}

Dwarf *pp_image_begin_dwarf(struct pp_image *image)
{
	static const char *const with_strings[] = { ".debug_str", ".debug_line_str",
						    ".debug_info" };
	GElf_Shdr header;
	GElf_Chdr packed;
	Dwarf *dwarf;

	/* Otherwise libdw opens the linked file itself, even if it is a FIFO. */
	for (Elf_Scn *link; (link = pp_image_section(image, ".gnu_debugaltlink", NULL));)
		hide(link);
	/* libdw cannot unpack zstd. Of what is compressed, only affordable DWARF is not hidden. */
	for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_COMPRESSED &&
		    gelf_getchdr(section, &packed) && packed.ch_type == COMPRESS_ZSTD &&
		    packed.ch_size <= image->dwarf_bytes)
			inflate_zstd(image, section, &header, packed.ch_size);
	}
	dwarf = dwarf_begin_elf(image->elf, DWARF_C_READ, NULL);
	/* libdw hands out strings that run off the end of a damaged section. */
	for (size_t i = 0; i < G_N_ELEMENTS(with_strings); i++) {
		Elf_Data *data = pp_image_data(image, with_strings[i]);

		if (data && data->d_size)
			((char *)data->d_buf)[data->d_size - 1] = '\0';
	}
	return dwarf;
}

const GElf_Phdr *pp_image_segment(const struct pp_image *image, uint64_t addr)
{
	pp_for_each_segment(segment, image) {
		if (addr - segment->p_vaddr < segment->p_filesz)
			return segment;
	}
	return NULL;
}

uint64_t pp_image_address(const struct pp_image *image, uint64_t offset)
{
	pp_for_each_segment(segment, image) {
		if (offset - segment->p_offset < segment->p_filesz)
			return offset - segment->p_offset + segment->p_vaddr;
	}
	return offset;
}
