// SPDX-License-Identifier: GPL-2.0-only
#include <glib.h>

#include "perf/abi/event.h"

#define WORD sizeof(uint64_t)
#define BRANCH_WORDS 3
#define REGS_ABI_SIMD 4

/* What ends every record but a sample, under sample_id_all. */
#define TRAILER_FIELDS                                                                 \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

static unsigned int count_bits(uint64_t bits)
{
	return __builtin_popcountll(bits);
}

static uint64_t take_if(struct pp_bytes *input, uint64_t present)
{
	return present ? pp_take_u64(input) : 0;
}

static void skip_fields(struct pp_bytes *input, uint64_t present)
{
	pp_take_array(input, count_bits(present), WORD);
}

static struct pp_words take_some_words(struct pp_bytes *input, uint64_t nr)
{
	const char *at = pp_take_array(input, nr, WORD);

	return (struct pp_words){ at, at ? nr : 0 };
}

struct pp_words pp_take_words(struct pp_bytes *input)
{
	return take_some_words(input, pp_take_u64(input));
}

static void take_thread(struct pp_bytes *input, struct pp_perf_event *event)
{
	event->pid = pp_take_u32(input);
	event->tid = pp_take_u32(input);
}

/* Samples and trailers have these in the same order, but for a sample's address. */
static void take_common(struct pp_bytes *input, uint64_t type, struct pp_perf_event *event)
{
	if (type & PERF_SAMPLE_TID)
		take_thread(input, event);
	event->time = take_if(input, type & PERF_SAMPLE_TIME);
	if (type & PERF_SAMPLE_ADDR)
		event->sample.addr = pp_take_u64(input);
	skip_fields(input, type & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID));
	if (type & PERF_SAMPLE_CPU)
		event->cpu = pp_take_u64(input);
}

static size_t words_per_count(uint64_t format)
{
	return 1 + count_bits(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));
}

static void take_counts(struct pp_bytes *input, uint64_t format, struct pp_perf_sample *sample)
{
	uint64_t nr = take_if(input, format & PERF_FORMAT_GROUP);

	skip_fields(input,
		    format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
	if (!(format & PERF_FORMAT_GROUP)) {
		pp_take_array(input, words_per_count(format), WORD);
		return;
	}
	sample->counts = pp_take_array(input, nr, words_per_count(format) * WORD);
	sample->nr_counts = nr;
}

struct pp_perf_count pp_perf_count(const struct pp_perf_event *event, uint32_t index)
{
	uint64_t format = event->attr->read_format;
	size_t word = index * words_per_count(format);

	return (struct pp_perf_count){
		.value = pp_word_at(event->sample.counts, word),
		.id = format & PERF_FORMAT_ID ? pp_word_at(event->sample.counts, word + 1) : 0,
	};
}

static void take_branches(struct pp_bytes *input, uint64_t type, struct pp_perf_sample *sample)
{
	uint64_t nr = pp_take_u64(input);

	skip_fields(input, type & PERF_SAMPLE_BRANCH_HW_INDEX);
	sample->branches = pp_take_array(input, nr, BRANCH_WORDS * WORD);
	sample->nr_branches = nr;
	if (type & PP_PERF_BRANCH_COUNTERS)
		pp_take_array(input, nr, WORD);
}

static void skip_matrix(struct pp_bytes *input, uint64_t rows, uint64_t columns)
{
	pp_take_array(input, MIN(rows, UINT32_MAX) * MIN(columns, UINT32_MAX), WORD);
}

static struct pp_words take_regs(struct pp_bytes *input, uint64_t mask, bool *is_64_bit)
{
	uint64_t abi = pp_take_u64(input), simd[4];
	struct pp_words regs = take_some_words(input, abi ? count_bits(mask) : 0);

	if (abi & REGS_ABI_SIMD) {
		pp_take_into(input, simd, sizeof(simd));
		skip_matrix(input, simd[0], simd[1]);
		skip_matrix(input, simd[2], simd[3]);
	}
	*is_64_bit = abi & PERF_SAMPLE_REGS_ABI_64;
	return regs;
}

static struct pp_bytes take_stack(struct pp_bytes *input)
{
	struct pp_bytes room = pp_take_part(input, pp_take_u64(input));
	uint64_t used = take_if(input, room.left);

	input->overrun |= used > room.left;
	return pp_take_part(&room, used);
}

static void take_sample(struct pp_bytes *input, struct pp_perf_event *event)
{
	const struct perf_event_attr *attr = event->attr;
	struct pp_perf_sample *sample = &event->sample;
	uint64_t type = attr->sample_type;
	bool unused;

	skip_fields(input, type & PERF_SAMPLE_IDENTIFIER);
	sample->ip = take_if(input, type & PERF_SAMPLE_IP);
	take_common(input, type, event);
	if (type & PERF_SAMPLE_PERIOD)
		sample->period = pp_take_u64(input);
	else
		sample->period = attr->freq ? 1 : attr->sample_period;
	if (type & PERF_SAMPLE_READ)
		take_counts(input, attr->read_format, sample);
	if (type & PERF_SAMPLE_CALLCHAIN)
		sample->chain = pp_take_words(input);
	if (type & PERF_SAMPLE_RAW)
		sample->raw = pp_take_part(input, pp_take_u32(input));
	if (type & PERF_SAMPLE_BRANCH_STACK)
		take_branches(input, attr->branch_sample_type, sample);
	if (type & PERF_SAMPLE_REGS_USER)
		sample->regs = take_regs(input, attr->sample_regs_user, &sample->regs_64_bit);
	if (type & PERF_SAMPLE_STACK_USER)
		sample->stack = take_stack(input);
	if (!(type & PERF_SAMPLE_CGROUP))
		return;
	take_if(input, type & PERF_SAMPLE_WEIGHT_TYPE);
	skip_fields(input, type & (PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_TRANSACTION));
	if (type & PERF_SAMPLE_REGS_INTR)
		take_regs(input, attr->sample_regs_intr, &unused);
	skip_fields(input, type & PERF_SAMPLE_PHYS_ADDR);
	sample->cgroup = pp_take_u64(input);
}

static void take_file_identity(struct pp_bytes *input, struct pp_perf_event *event)
{
	struct pp_mapping *mapping = &event->mapping;

	if (event->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		uint8_t size = pp_take_u32(input);

		mapping->build_id.size = MIN(size, PP_BUILD_ID_MAX);
		pp_take_into(input, mapping->build_id.bytes, PP_BUILD_ID_MAX);
	} else {
		pp_take_u64(input); /* device */
		mapping->inode = pp_take_u64(input);
		pp_take_u64(input); /* generation */
	}
	pp_take_u64(input); /* protection and flags */
}

static void take_mapping(struct pp_bytes *input, struct pp_perf_event *event)
{
	take_thread(input, event);
	event->mapping.start = pp_take_u64(input);
	event->mapping.len = pp_take_u64(input);
	event->mapping.pgoff = pp_take_u64(input);
	if (event->header.type == PERF_RECORD_MMAP2)
		take_file_identity(input, event);
	event->mapping.path = pp_take_string(input);
}

static void take_task(struct pp_bytes *input, struct pp_perf_event *event)
{
	uint64_t time;

	event->pid = pp_take_u32(input);
	event->parent.pid = pp_take_u32(input);
	event->tid = pp_take_u32(input);
	event->parent.tid = pp_take_u32(input);
	time = pp_take_u64(input);
	if (!event->attr->sample_id_all && (event->attr->sample_type & PERF_SAMPLE_TIME))
		event->time = time;
}

static void take_body(struct pp_bytes *input, struct pp_perf_event *event)
{
	switch (event->header.type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		take_mapping(input, event);
		break;
	case PERF_RECORD_COMM:
		take_thread(input, event);
		event->comm = pp_take_string(input);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		take_task(input, event);
		break;
	case PERF_RECORD_LOST:
		pp_take_u64(input); /* the event's id */
		event->lost = pp_take_u64(input);
		break;
	case PERF_RECORD_LOST_SAMPLES:
		event->lost = pp_take_u64(input);
		break;
	case PERF_RECORD_CGROUP:
		event->cgroup.id = pp_take_u64(input);
		event->cgroup.path = pp_take_string(input);
		break;
	case PP_PERF_RECORD_CALLCHAIN_DEFERRED:
		event->deferred.cookie = pp_take_u64(input);
		event->deferred.chain = pp_take_words(input);
		break;
	default:
		break;
	}
}

static struct pp_bytes body_of(const void *record)
{
	struct pp_bytes input = pp_bytes(record, pp_perf_header(record).size);

	pp_take_array(&input, 1, sizeof(struct perf_event_header));
	return input;
}

/* The last of @input's words, one for each bit of @fields. */
static struct pp_bytes tail_of(struct pp_bytes input, uint64_t fields)
{
	pp_take_array(&input, input.left - count_bits(fields) * WORD, 1);
	return input;
}

bool pp_perf_parse(const void *record, const struct perf_event_attr *attr,
		   struct pp_perf_event *event)
{
	struct pp_bytes input = body_of(record), trailer;
	uint64_t fields = attr->sample_type & TRAILER_FIELDS;

	memset(event, 0, sizeof(*event));
	event->attr = attr;
	event->data = record;
	event->header = pp_perf_header(record);
	event->pid = event->tid = event->cpu = PP_PERF_NONE;
	if (event->header.type == PERF_RECORD_SAMPLE) {
		take_sample(&input, event);
		return !input.overrun;
	}
	trailer = tail_of(input, fields);
	take_body(&input, event);
	/* Some records that perf makes up itself have no trailer. */
	if (attr->sample_id_all && !trailer.overrun && trailer.left <= input.left) {
		bool own_thread = event->tid != PP_PERF_NONE || event->pid != PP_PERF_NONE;

		if (own_thread)
			skip_fields(&trailer, fields & PERF_SAMPLE_TID);
		take_common(&trailer, own_thread ? fields & ~PERF_SAMPLE_TID : fields, event);
	}
	return !input.overrun;
}

uint64_t pp_perf_record_id(const void *record, const struct perf_event_attr *attr)
{
	struct pp_bytes input = body_of(record);
	uint64_t type = attr->sample_type;
	bool fixed = type & PERF_SAMPLE_IDENTIFIER;

	if (!fixed && !(type & PERF_SAMPLE_ID))
		return 0;
	if (pp_perf_header(record).type == PERF_RECORD_SAMPLE) {
		if (!fixed)
			skip_fields(&input, type & (PERF_SAMPLE_IP | PERF_SAMPLE_TID |
						    PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR));
		return pp_take_u64(&input);
	}
	if (!attr->sample_id_all)
		return 0;
	type &= fixed ? PERF_SAMPLE_IDENTIFIER :
			PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
	input = tail_of(input, type);
	return pp_take_u64(&input);
}
