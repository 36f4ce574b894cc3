// SPDX-License-Identifier: GPL-2.0-only
/* What a file says about its machine and events: in sections, or in pipe mode as records. */
#include "file/argv.h"
#include "perf/data/file.h"

#define MAX_TEXT 4096
#define MISC_BUILD_ID_SIZE (1 << 15)
#define COMPRESSION_ZSTD 1
#define UPDATE_NAME 2

enum feature {
	FEATURE_TRACING_DATA = 1,
	FEATURE_BUILD_ID = 2,
	FEATURE_OSRELEASE = 4,
	FEATURE_ARCH = 6,
	FEATURE_NRCPUS = 7,
	FEATURE_CMDLINE = 11,
	FEATURE_EVENT_DESC = 12,
	FEATURE_PMU_MAPPINGS = 16,
	FEATURE_STAT = 19,
	FEATURE_DIR_FORMAT = 24,
	FEATURE_COMPRESSED = 27,
	FEATURE_CLOCK_DATA = 29,
};

/* A length, and a string that is padded to it. */
static const char *take_text(struct pp_bytes *data)
{
	struct pp_bytes text = pp_take_part(data, pp_take_u32(data));

	return pp_take_string(&text);
}

static void keep_text(char **field, const char *text)
{
	g_free(*field);
	*field = g_strndup(text, strnlen(text, MAX_TEXT));
}

static int take_build_id(struct pp_perf_file *file, struct pp_bytes *data)
{
	struct perf_event_header header;
	struct pp_mapping entry = {};
	struct pp_bytes body;
	uint8_t size;

	pp_take_into(data, &header, sizeof(header));
	body = pp_take_part(data, header.size - sizeof(header));
	pp_take_u32(&body); /* the machine's pid */
	pp_take_into(&body, entry.build_id.bytes, PP_BUILD_ID_MAX);
	size = pp_take_u32(&body);
	entry.path = pp_take_string(&body);
	if (body.overrun || (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) > PERF_RECORD_MISC_USER)
		return 0;
	entry.build_id.size =
		header.misc & MISC_BUILD_ID_SIZE ? MIN(size, PP_BUILD_ID_MAX) : PP_BUILD_ID_MAX;
	entry.path = g_strdup(entry.path);
	g_array_append_val(file->build_ids, entry);
	return pp_perf_file_spend(file, 2 * (sizeof(entry) + header.size));
}

static enum pp_arch arch_named(const char *name)
{
	if (!strcmp(name, "x86_64"))
		return PP_ARCH_X86_64;
	if (!strcmp(name, "aarch64") || !strcmp(name, "arm64"))
		return PP_ARCH_ARM64;
	return *name ? PP_ARCH_OTHER : PP_ARCH_HOST;
}

/* Keeps the profiled command if "--" sets it apart, and otherwise perf's whole line. */
static void read_command(struct pp_perf_file *file, struct pp_bytes data)
{
	g_autoptr(GString) line = g_string_new("");
	g_autoptr(GPtrArray) words = g_ptr_array_new();
	g_autofree char *safe = NULL;
	bool perfs_own = true;

	for (uint32_t nr = pp_take_u32(&data); nr && !data.overrun; nr--) {
		const char *word = take_text(&data);

		if (perfs_own && (!strcmp(word, "-a") || !strcmp(word, "--all-cpus")))
			file->all_cpus = true;
		if (perfs_own && !file->all_cpus && !strcmp(word, "--")) {
			g_string_truncate(line, 0);
			g_ptr_array_set_size(words, 0);
			perfs_own = false;
		} else if (line->len < MAX_TEXT) {
			g_string_append_printf(line, "%s%s", line->len ? " " : "", word);
			g_ptr_array_add(words, (char *)word);
		}
	}
	/* Some versions of perf write only their own path. */
	if (perfs_own && !strchr(line->str, ' '))
		return;
	g_ptr_array_add(words, NULL);
	safe = pp_argv_safe((char **)words->pdata);
	keep_text(&file->command, line->str);
	keep_text(&file->safe_command, safe);
}

static void read_names(struct pp_evlist *evlist, struct pp_bytes data)
{
	uint32_t nr = pp_take_u32(&data), attr_size = pp_take_u32(&data);

	for (uint32_t i = 0; i < nr && !data.overrun; i++) {
		struct pp_evsel *evsel = NULL;
		const char *name, *ids;
		uint32_t nr_ids;

		pp_take_array(&data, attr_size, 1);
		nr_ids = pp_take_u32(&data);
		name = take_text(&data);
		ids = pp_take_array(&data, nr_ids, sizeof(uint64_t));
		if (ids && nr_ids)
			evsel = pp_evlist_find(evlist, pp_word_at(ids, 0));
		if (!evsel && i < evlist->evsels->len)
			evsel = evlist->evsels->pdata[i];
		if (evsel)
			pp_evsel_set_name(evsel, name);
	}
}

static void read_pmus(struct pp_evlist *evlist, struct pp_bytes data)
{
	for (uint32_t nr = pp_take_u32(&data); nr && !data.overrun; nr--) {
		uint32_t type = pp_take_u32(&data);

		if (!strcmp(take_text(&data), PARPROF_PMU_NAME))
			evlist->our_type = type;
	}
}

static int refuse_counts(const struct pp_perf_file *file)
{
	return pp_perf_file_unsupported(file, "the counts of perf stat record",
					"read it with perf stat report, or use perf record");
}

int pp_perf_file_read_feature(struct pp_perf_file *file, uint64_t feature, struct pp_bytes data)
{
	int err = 0;

	switch (feature) {
	case FEATURE_TRACING_DATA:
		pp_tracepoints_read(file->evlist.tracepoints, data);
		break;
	case FEATURE_BUILD_ID:
		while (!err && data.left)
			err = take_build_id(file, &data);
		break;
	case FEATURE_OSRELEASE:
		keep_text(&file->release, take_text(&data));
		break;
	case FEATURE_ARCH:
		file->arch = arch_named(take_text(&data));
		break;
	case FEATURE_NRCPUS:
		pp_take_u32(&data); /* those that are present; those online follow */
		file->cpus = pp_take_u32(&data);
		break;
	case FEATURE_CMDLINE:
		read_command(file, data);
		break;
	case FEATURE_EVENT_DESC:
		read_names(&file->evlist, data);
		break;
	case FEATURE_PMU_MAPPINGS:
		read_pmus(&file->evlist, data);
		break;
	case FEATURE_STAT:
		return data.overrun ? 0 : refuse_counts(file);
	case FEATURE_DIR_FORMAT:
		if (data.overrun)
			break;
		return pp_perf_file_unsupported(file,
						"the directory format of perf record --threads",
						"record without --threads");
	case FEATURE_COMPRESSED:
		pp_take_u32(&data); /* version */
		if (pp_take_u32(&data) > COMPRESSION_ZSTD)
			return pp_perf_file_unsupported(file, "a compression other than zstd",
							"record without -z");
		break;
	case FEATURE_CLOCK_DATA:
		pp_take_u64(&data); /* version and clock id */
		file->realtime = pp_take_u64(&data);
		file->realtime_at = pp_take_u64(&data);
		break;
	default:
		break;
	}
	return err;
}

static int learn_event(struct pp_perf_file *file, struct pp_bytes body)
{
	struct pp_bytes peek = body, attr;

	pp_take_u32(&peek); /* attr.type; attr.size follows */
	attr = pp_take_part(&body, pp_take_u32(&peek) ?: PERF_ATTR_SIZE_VER0);
	return pp_perf_file_add_event(file, attr, body);
}

static void learn_name(struct pp_evlist *evlist, struct pp_bytes body)
{
	uint64_t kind = pp_take_u64(&body);
	struct pp_evsel *evsel = pp_evlist_find(evlist, pp_take_u64(&body));

	if (evsel && kind == UPDATE_NAME)
		pp_evsel_set_name(evsel, pp_take_string(&body));
}

int pp_perf_file_learn(struct pp_perf_file *file, const void *record, struct pp_bytes payload)
{
	struct perf_event_header header = pp_perf_header(record);
	struct pp_bytes whole = pp_bytes(record, header.size), body = whole;
	uint64_t feature;

	pp_take_array(&body, sizeof(header), 1);
	switch (header.type) {
	case PP_USER_RECORD_ATTR:
		return learn_event(file, body);
	case PP_USER_RECORD_TRACING_DATA:
		return pp_perf_file_read_feature(file, FEATURE_TRACING_DATA, payload);
	case PP_USER_RECORD_BUILD_ID:
		return take_build_id(file, &whole);
	case PP_USER_RECORD_AUXTRACE:
		file->has_trace = true;
		return 0;
	case PP_USER_RECORD_STAT_CONFIG:
		return refuse_counts(file);
	case PP_USER_RECORD_EVENT_UPDATE:
		learn_name(&file->evlist, body);
		return 0;
	case PP_USER_RECORD_FEATURE:
		feature = pp_take_u64(&body);
		return pp_perf_file_read_feature(file, feature, body);
	default:
		return 0;
	}
}
