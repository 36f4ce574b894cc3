/* SPDX-License-Identifier: GPL-2.0-only */
/* The records that the kernel writes into a perf ring buffer, and perf copies into its files. */
#ifndef PP_PERF_ABI_EVENT_H
#define PP_PERF_ABI_EVENT_H

#include <linux/perf_event.h>

#include "perf/abi/bytes.h"
#include "stack/resolver.h"

/* These are newer than the oldest kernel headers that we build with. */
#define PP_PERF_RECORD_CALLCHAIN_DEFERRED 22
#define PP_PERF_CONTEXT_USER_DEFERRED ((uint64_t)-640)
#define PP_PERF_BRANCH_COUNTERS (1ULL << 19)

#define PP_PERF_KNOWN_SAMPLE_TYPES (PERF_SAMPLE_WEIGHT_STRUCT * 2ULL - 1)
#define PP_PERF_KNOWN_READ_FORMATS (PERF_FORMAT_LOST * 2ULL - 1)

/* A pid, tid or CPU that the record does not give. */
#define PP_PERF_NONE UINT32_MAX

/* An array of 64-bit words inside a record. Read it with pp_word_at(). */
struct pp_words {
	const char *at;
	uint32_t nr;
};

struct pp_perf_sample {
	uint64_t ip, addr, period, cgroup;
	struct pp_words chain; /* with the context markers */
	struct pp_words deferred; /* the user part of @chain, if a later record brought it */
	struct pp_words regs;
	bool regs_64_bit;
	struct pp_bytes raw, stack;
	const char *branches, *counts;
	uint32_t nr_branches, nr_counts;
};

/* Pointers lead into the record's own bytes. */
struct pp_perf_event {
	const struct perf_event_attr *attr;
	const void *data;
	struct perf_event_header header;
	uint32_t pid, tid; /* of the thread that the record is about */
	uint32_t cpu;
	uint64_t time; /* or 0 */
	union {
		struct pp_perf_sample sample;
		struct pp_mapping mapping; /* MMAP, MMAP2 */
		const char *comm;
		struct {
			uint32_t pid, tid;
		} parent; /* FORK */
		uint64_t lost; /* LOST, LOST_SAMPLES */
		struct {
			uint64_t id;
			const char *path;
		} cgroup;
		struct {
			uint64_t cookie;
			struct pp_words chain;
		} deferred;
	};
};

/* A counter that a sample read. */
struct pp_perf_count {
	uint64_t id, value;
};

static inline struct perf_event_header pp_perf_header(const void *record)
{
	struct perf_event_header header;

	memcpy(&header, record, sizeof(header));
	return header;
}

static inline unsigned int pp_perf_cpumode(const struct pp_perf_event *event)
{
	return event->header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
}

/*
 * @record has as many bytes as its header says, and was written by an event like @attr. Returns
 * false if its fields do not fit in it. Of an unknown type, only the common fields are set.
 */
bool pp_perf_parse(const void *record, const struct perf_event_attr *attr,
		   struct pp_perf_event *event);

/* The id of the event that wrote @record, or 0. Any @attr of the same file tells where it is. */
uint64_t pp_perf_record_id(const void *record, const struct perf_event_attr *attr);

struct pp_perf_count pp_perf_count(const struct pp_perf_event *event, uint32_t index);

/* A count, and then that many words. */
struct pp_words pp_take_words(struct pp_bytes *input);

#endif
