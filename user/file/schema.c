// SPDX-License-Identifier: GPL-2.0-only
/* The stored fields of each record. Add new ones at the end, and never remove or reorder any. */
#include "file/format.h"

#define FIELD(kind, member)                                                           \
	{                                                                             \
		.type = PP_FIELD_##kind, .offset = offsetof(struct pp_record, member) \
	}
#define BOUNDED(member, highest)                                                    \
	{                                                                           \
		.type = PP_FIELD_U32, .offset = offsetof(struct pp_record, member), \
		.max = (highest)                                                    \
	}

static const struct pp_record_field start_fields[] = {
	FIELD(TEXT, start.source),	FIELD(TEXT, start.event),
	FIELD(TEXT, start.target),	FIELD(TEXT, start.kernel),
	FIELD(TEXT, start.call_graph),	BOUNDED(start.target_kind, PP_TARGET_SYSTEM),
	FIELD(U32, start.features),	BOUNDED(start.cpus, PP_MAX_LEVEL),
	FIELD(U64, start.period),	FIELD(U64, start.realtime),
	FIELD(TEXT, start.safe_target), {},
};

static const struct pp_record_field thread_fields[] = {
	BOUNDED(info.change, PP_THREAD_REPEATED),
	FIELD(U32, info.flags),
	FIELD(U32, info.parent),
	FIELD(U32, info.process),
	FIELD(U32, info.pid),
	FIELD(U32, info.tid),
	FIELD(PAST, info.born),
	FIELD(TEXT, info.comm),
	FIELD(TEXT, info.cgroup),
	{},
};

static const struct pp_record_field sample_fields[] = {
	FIELD(CLOCKS, sample.clocks),	     FIELD(STACK, sample.stack),
	FIELD(STRING, sample.event),	     FIELD(U64, sample.period),
	FIELD(STALL, sample.stall),	     FIELD(U32, sample.cpu),
	BOUNDED(sample.level, PP_MAX_LEVEL), FIELD(U32, sample.flags),
	FIELD(VALUES, sample.values),	     {},
};

static const struct pp_record_field wait_fields[] = {
	FIELD(CLOCKS, wait.clocks),
	FIELD(STACK, wait.stack),
	FIELD(U64, wait.times.blocked),
	FIELD(U64, wait.times.runnable),
	FIELD(STALL, wait.stall),
	FIELD(U64, wait.times.stall_blocked),
	FIELD(U64, wait.times.stall_runnable),
	FIELD(U64, wait.lock),
	FIELD(U32, wait.cpu),
	BOUNDED(wait.class, PP_WAIT_CLASSES - 1),
	FIELD(U32, wait.flags),
	BOUNDED(wait.waker_kind, PP_WAKER_OUTSIDE),
	FIELD(U32, wait.waker),
	FIELD(STRING, wait.waker_name),
	FIELD(STACK, wait.waker_stack),
	FIELD(U64, wait.short_blocked.weight),
	FIELD(U64, wait.short_blocked.carry),
	FIELD(U64, wait.short_runnable.weight),
	FIELD(U64, wait.short_runnable.carry),
	{},
};

static const struct pp_record_field state_fields[] = {
	FIELD(CLOCKS, state.clocks),
	FIELD(STACK, state.stack),
	FIELD(U64, state.times.blocked),
	FIELD(U64, state.times.runnable),
	FIELD(STALL, state.stall),
	FIELD(U64, state.times.stall_blocked),
	FIELD(U64, state.times.stall_runnable),
	FIELD(U64, state.lock),
	BOUNDED(state.state, PP_STATE_BLOCKED),
	BOUNDED(state.class, PP_WAIT_CLASSES - 1),
	{},
};

static const struct pp_record_field exit_fields[] = {
	FIELD(CLOCKS, exit.clocks),
	FIELD(STALL, exit.stall),
	FIELD(U32, exit.flags),
	{},
};

static const struct pp_record_field levels_fields[] = {
	FIELD(PAST, levels.from),
	FIELD(LEVELS, levels.levels),
	{},
};

static const struct pp_record_field checkpoint_fields[] = {
	FIELD(U64, checkpoint.switches),
	FIELD(U64, checkpoint.lost),
	FIELD(U64, checkpoint.throttles),
	FIELD(U64, checkpoint.enabled),
	FIELD(U64, checkpoint.active),
	FIELD(U64, checkpoint.cgroup_throttled),
	FIELD(U64, checkpoint.threshold),
	FIELD(U64, checkpoint.recorder_cpu),
	{},
};

static const struct pp_record_field note_fields[] = {
	FIELD(TEXT, note.text),
	{},
};

static const struct pp_record_field end_fields[] = {
	FIELD(U32, end.flags),
	{},
};

static const struct pp_record_field name_fields[] = {
	FIELD(U32, name.ticket),
	FIELD(STACK, name.stack),
	{},
};

static const struct pp_record_field log_fields[] = {
	FIELD(LOG, log.waits),
	{},
};

const struct pp_record_field *pp_schema(uint64_t type)
{
	static const struct pp_record_field *const schemas[] = {
		[PP_REC_START] = start_fields,	 [PP_REC_THREAD] = thread_fields,
		[PP_REC_SAMPLE] = sample_fields, [PP_REC_WAIT] = wait_fields,
		[PP_REC_STATE] = state_fields,	 [PP_REC_EXIT] = exit_fields,
		[PP_REC_LEVELS] = levels_fields, [PP_REC_CHECKPOINT] = checkpoint_fields,
		[PP_REC_NOTE] = note_fields,	 [PP_REC_END] = end_fields,
		[PP_REC_NAME] = name_fields,	 [PP_REC_LOG] = log_fields,
	};

	return type <= PP_REC_LOG ? schemas[type] : NULL;
}
