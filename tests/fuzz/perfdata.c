// SPDX-License-Identifier: GPL-2.0-only
/* Whatever a perf.data file holds, the importer's records keep the promises of file/records.h. */
#include <assert.h>

#include "perf/data/import.h"
#include "model/load/loader.h"
#include "model/profile.h"

struct checker {
	struct pp_sink sink, *next;
	uint32_t nr_threads;
	bool started, ended;
};

static void check_stack(const struct pp_stack *stack)
{
	assert(!stack || stack->depth <= PP_MAX_DEPTH);
}

static int check(struct pp_sink *sink, const struct pp_record *record)
{
	struct checker *checker = (struct checker *)sink;

	assert(checker->started == (record->type != PP_REC_START) && !checker->ended);
	checker->started = true;
	checker->ended = record->type == PP_REC_END;
	if (record->type == PP_REC_THREAD && record->thread == checker->nr_threads + 1)
		checker->nr_threads++;
	assert(record->thread <= checker->nr_threads);
	if (record->type == PP_REC_SAMPLE) {
		assert(record->thread && record->sample.level <= PP_MAX_LEVEL);
		assert(record->sample.nr_values <= PP_MAX_VALUES);
		check_stack(record->sample.stack);
	} else if (record->type == PP_REC_WAIT) {
		assert(record->thread && record->wait.class < PP_WAIT_CLASSES);
		check_stack(record->wait.stack);
	} else if (record->type == PP_REC_LEVELS) {
		uint64_t sum = 0;

		for (uint32_t i = 0; i < record->levels.nr; i++)
			sum += record->levels.levels[i].ns;
		assert(sum == record->time - record->levels.from);
	}
	return pp_sink_put(checker->next, record);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct pp_loader *loader;
	struct checker checker = { .sink.put = check };
	uint64_t nr_samples;

	if (!pp_is_perf_data(data, size))
		return 0;
	loader = pp_loader_new(SIZE_MAX);
	checker.next = pp_loader_sink(loader);
	if (!pp_import_perf_data(data, size, "input", pp_loader_stacks(loader), &checker.sink,
				 &nr_samples))
		pp_profile_free(pp_profile_new(pp_loader_finish(loader)));
	else
		pp_loader_abandon(loader);
	return 0;
}
