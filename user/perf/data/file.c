// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>

#include "base/progress.h"
#include "perf/data/file.h"

#define PIPE_HEADER_SIZE 16
#define FEATURE_WORDS 4

#define BUDGET_BASE (64 << 20)
#define BUDGET_PER_BYTE 512
#define ID_COST 32

struct perf_file_section {
	uint64_t offset, size;
};

struct perf_file_header {
	char magic[PP_PERF_MAGIC_SIZE];
	uint64_t size, attr_size;
	struct perf_file_section attrs, data, event_types;
	uint64_t features[FEATURE_WORDS];
};

int pp_perf_file_unsupported(const struct pp_perf_file *file, const char *feature,
			     const char *remedy)
{
	pp_progress_clear();
	pp_error("%s uses %s, which parprof cannot read; %s", file->name, feature, remedy);
	return -ENOTSUP;
}

int pp_perf_file_invalid(const struct pp_perf_file *file, const char *fault)
{
	pp_progress_clear();
	pp_error("%s is not a usable perf.data file: %s; record or copy it again", file->name,
		 fault);
	return -EBADMSG;
}

int pp_perf_file_spend(struct pp_perf_file *file, uint64_t bytes)
{
	file->spent += bytes;
	if (file->spent <= BUDGET_BASE + BUDGET_PER_BYTE * file->size)
		return 0;
	return pp_perf_file_invalid(
		file, "it needs more memory than the limit of 64 MiB plus 512 times its size");
}

static int check_fields(const struct pp_perf_file *file, const struct perf_event_attr *attr)
{
	uint64_t fields = attr->sample_type & ~PP_PERF_KNOWN_SAMPLE_TYPES;
	uint64_t formats = attr->read_format & ~PP_PERF_KNOWN_READ_FORMATS;
	char feature[64];

	if (!fields && !(formats && (attr->sample_type & PERF_SAMPLE_READ)))
		return 0;
	g_snprintf(feature, sizeof(feature), "the newer %s bit %d",
		   fields ? "sample_type" : "read_format", __builtin_ctzll(fields ?: formats));
	return pp_perf_file_unsupported(file, feature, "record without it, or use a newer parprof");
}

int pp_perf_file_add_event(struct pp_perf_file *file, struct pp_bytes attr, struct pp_bytes ids)
{
	if (attr.left < PERF_ATTR_SIZE_VER0)
		return pp_perf_file_invalid(file, "the description of an event is too short");
	if (file->evlist.evsels->len == PP_MAX_EVENTS)
		return pp_perf_file_invalid(file, "it is over the limit of 4,096 events");
	return pp_perf_file_spend(file, ids.left / sizeof(uint64_t) * ID_COST) ?:
		       check_fields(file, &pp_evlist_add(&file->evlist, attr, ids)->attr);
}

static struct pp_bytes section_of(struct pp_bytes whole, struct perf_file_section section)
{
	pp_take_array(&whole, section.offset, 1);
	return pp_take_part(&whole, section.size);
}

static struct pp_bytes take_section(struct pp_bytes *table, struct pp_bytes whole)
{
	struct perf_file_section section;

	pp_take_into(table, &section, sizeof(section));
	whole.overrun |= table->overrun;
	return section_of(whole, section);
}

static int read_events(struct pp_perf_file *file, const struct perf_file_header *header,
		       struct pp_bytes whole)
{
	struct pp_bytes table = section_of(whole, header->attrs);
	int err = 0;

	if (!table.left)
		return pp_perf_file_invalid(file, "it is cut short or damaged before its events");
	while (!err && table.left) {
		struct pp_bytes attr =
			pp_take_part(&table, header->attr_size - sizeof(struct perf_file_section));
		struct pp_bytes ids = take_section(&table, whole);

		err = ids.overrun ? pp_perf_file_invalid(file, "its table of events is damaged") :
				    pp_perf_file_add_event(file, attr, ids);
	}
	return err;
}

/* A table of sections follows the records, one for each bit of the header. */
static int read_features(struct pp_perf_file *file, const struct perf_file_header *header,
			 struct pp_bytes table, struct pp_bytes whole)
{
	int err = 0;

	for (unsigned int bit = 0; !err && bit < 64 * FEATURE_WORDS; bit++) {
		struct pp_bytes data;

		if (!(header->features[bit / 64] >> (bit % 64) & 1))
			continue;
		data = take_section(&table, whole);
		file->cut |= data.overrun;
		err = pp_perf_file_read_feature(file, bit, data);
	}
	return err;
}

static int read_sections(struct pp_perf_file *file, const struct perf_file_header *header,
			 struct pp_bytes whole)
{
	struct pp_bytes rest = whole;
	int err = read_events(file, header, whole);

	if (err)
		return err;
	pp_take_array(&rest, header->data.offset, 1);
	file->records = rest;
	/* perf fills in the size as it ends, so one that was killed leaves 0 and no features. */
	if (!header->data.size || header->data.size > rest.left) {
		file->cut = true;
		rest.overrun = true;
	} else {
		file->records = pp_take_part(&rest, header->data.size);
	}
	return read_features(file, header, rest, whole);
}

int pp_perf_file_open(struct pp_perf_file *file, const void *data, size_t size, const char *name)
{
	struct pp_bytes whole = pp_bytes(data, size);
	struct perf_file_header header = {};

	*file = (struct pp_perf_file){ .name = name, .size = size };
	file->build_ids = g_array_new(false, false, sizeof(struct pp_mapping));
	pp_evlist_init(&file->evlist);
	memcpy(&header, data, MIN(size, sizeof(header)));
	if (!memcmp(header.magic, PP_PERF_SWAPPED_MAGIC, PP_PERF_MAGIC_SIZE) ||
	    (header.size && !(uint32_t)header.size))
		return pp_perf_file_unsupported(file, "big-endian byte order",
						"read it with perf report");
	if (size < PIPE_HEADER_SIZE || header.size > size)
		return pp_perf_file_invalid(file, "it is cut short within its header");
	if (header.size == PIPE_HEADER_SIZE) {
		file->records = whole;
		pp_take_array(&file->records, PIPE_HEADER_SIZE, 1);
		return 0;
	}
	if (header.size < offsetof(struct perf_file_header, features))
		return pp_perf_file_invalid(file, "its header is damaged");
	if (header.size < sizeof(header))
		memset(header.features, 0, sizeof(header.features));
	return read_sections(file, &header, whole);
}

void pp_perf_file_close(struct pp_perf_file *file)
{
	for (size_t i = 0; i < file->build_ids->len; i++)
		g_free((char *)g_array_index(file->build_ids, struct pp_mapping, i).path);
	g_array_unref(file->build_ids);
	pp_evlist_clear(&file->evlist);
	g_free(file->release);
	g_free(file->command);
	g_free(file->safe_command);
}
