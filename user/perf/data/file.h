/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The container: a header, the events, the features, and the records between them. Functions
 * return 0, or a negative errno after telling the user.
 */
#ifndef PP_PERF_DATA_FILE_H
#define PP_PERF_DATA_FILE_H

#include "base/diag.h"
#include "perf/data/evlist.h"

#define PP_PERF_MAGIC_SIZE 8
#define PP_PERF_MAGIC "PERFILE2"
#define PP_PERF_SWAPPED_MAGIC "2ELIFREP"
#define PP_PERF_OLD_MAGIC "PERFFILE" /* before perf 3.4, in either byte order */

/* The records that perf itself writes. */
enum pp_user_record {
	PP_USER_RECORD_FIRST = 64,
	PP_USER_RECORD_ATTR = 64,
	PP_USER_RECORD_TRACING_DATA = 66,
	PP_USER_RECORD_BUILD_ID = 67,
	PP_USER_RECORD_AUXTRACE = 71,
	PP_USER_RECORD_STAT_CONFIG = 75,
	PP_USER_RECORD_EVENT_UPDATE = 78,
	PP_USER_RECORD_FEATURE = 80,
	PP_USER_RECORD_COMPRESSED = 81,
	PP_USER_RECORD_COMPRESSED2 = 83,
	PP_USER_RECORD_LAST = 86,
};

struct pp_perf_file {
	const char *name;
	size_t size;
	struct pp_bytes records;
	struct pp_evlist evlist;

	GArray *build_ids; /* struct pp_mapping: only the path, which is owned, and the build id */
	char *release, *command, *safe_command;
	enum pp_arch arch;
	uint32_t cpus;
	uint64_t realtime, realtime_at; /* the wall clock at one time of the records, or 0 */
	bool all_cpus; /* perf was given -a */
	bool has_trace; /* a hardware trace, which we skip */

	bool cut, damaged;
	uint64_t spent; /* of the memory budget */
};

/* Call pp_perf_file_close() even if this fails. */
int pp_perf_file_open(struct pp_perf_file *file, const void *data, size_t size, const char *name);
void pp_perf_file_close(struct pp_perf_file *file);

/* In pipe mode, what a header would hold comes as records. @payload is what followed @record. */
int pp_perf_file_learn(struct pp_perf_file *file, const void *record, struct pp_bytes payload);
int pp_perf_file_add_event(struct pp_perf_file *file, struct pp_bytes attr, struct pp_bytes ids);
int pp_perf_file_read_feature(struct pp_perf_file *file, uint64_t feature, struct pp_bytes data);

/* Counts @bytes against what a file of this size may make us keep. */
int pp_perf_file_spend(struct pp_perf_file *file, uint64_t bytes);
int pp_perf_file_unsupported(const struct pp_perf_file *file, const char *feature,
			     const char *remedy);
int pp_perf_file_invalid(const struct pp_perf_file *file, const char *fault);

struct pp_perf_visitor {
	/* @record is whole. Unless it is @lasting, it is gone after the call. */
	int (*visit)(struct pp_perf_visitor *visitor, const void *record, bool lasting,
		     struct pp_bytes payload);
	const char *task; /* for the progress line */
};

/* Visits each record, decompressed, up to the end or to where the file is cut or damaged. */
int pp_perf_file_walk(struct pp_perf_file *file, struct pp_perf_visitor *visitor);

#endif
