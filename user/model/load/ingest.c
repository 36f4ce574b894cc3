// SPDX-License-Identifier: GPL-2.0-only
/* Files records under their threads, as they come. Nothing here believes a time or a clock. */
#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "base/diag.h"
#include "model/model.h"

#define BLOCK_SIZE (256 * 1024)
#define MAX_DAYS 400
#define MAX_ELAPSED (PP_SEC * 3600 * 24 * MAX_DAYS)
#define MAX_NOTES 64
/* An event with the slices and readings that it usually leads to. */
#define EVENT_BYTES (sizeof(struct pp_event) + 2 * sizeof(struct pp_slice) + 32)
#define TRACK_BYTES (sizeof(struct pp_track) + 512)

void *pp_model_keep(struct pp_model *model, const void *data, size_t size)
{
	void *copy;

	if (!size)
		return NULL;
	if (size > model->spare_size) {
		model->spare_size = MAX(size, BLOCK_SIZE);
		model->spare = g_malloc(model->spare_size);
		g_ptr_array_add(model->blocks, model->spare);
	}
	copy = memcpy(model->spare, data, size);
	model->spare += size;
	model->spare_size -= size;
	model->bytes += size;
	return copy;
}

static const char *intern(struct pp_model *model, const char *text)
{
	return text && *text ? pp_stacks_string(model->profile.stacks, text) : model->empty;
}

struct pp_track *pp_track_new(struct pp_model *model, uint32_t id)
{
	struct pp_track *track = g_new0(struct pp_track, 1);

	track->thread.id = id;
	track->events = g_array_new(FALSE, FALSE, sizeof(struct pp_event));
	track->identities = g_array_new(FALSE, FALSE, sizeof(struct pp_identity));
	g_ptr_array_add(model->tracks, track);
	model->bytes += TRACK_BYTES;
	return track;
}

void pp_track_free(void *data)
{
	struct pp_track *track = data;

	g_array_unref(track->identities);
	g_array_unref(track->events);
	g_free(track);
}

static struct pp_track *find_track(struct pp_model *model, uint32_t id)
{
	struct pp_track *track = g_hash_table_lookup(model->track_by_id, GUINT_TO_POINTER(id));

	if (!track) {
		track = pp_track_new(model, id);
		g_hash_table_insert(model->track_by_id, GUINT_TO_POINTER(id), track);
	}
	return track;
}

static void put_start(struct pp_model *model, const struct pp_record *record)
{
	struct pp_profile *profile = &model->profile;
	struct pp_start *start = &profile->start;

	*start = record->start;
	start->source = intern(model, start->source);
	start->event = intern(model, start->event);
	start->target = intern(model, start->target);
	start->safe_target = intern(model, start->safe_target);
	start->typed = NULL;
	start->kernel = intern(model, start->kernel);
	start->call_graph = intern(model, start->call_graph);
	start->period = MIN(start->period, MAX_ELAPSED);
	profile->t0 = MIN(record->time, PP_MAX_TOTAL);
	profile->t1 = profile->t0;
	model->started = true;
}

static void put_thread(struct pp_model *model, const struct pp_record *record)
{
	const struct pp_thread_info *info = &record->info;
	struct pp_track *track = find_track(model, record->thread);
	struct pp_identity who = {
		.thread = &track->thread,
		.comm = intern(model, info->comm),
		.cgroup = intern(model, info->cgroup),
		.pid = info->pid,
		.tid = info->tid,
		.since = record->time,
	};

	if (!track->named) {
		track->thread.t0 = info->born;
		track->thread.process = info->process;
		track->parent_id = info->parent;
		track->named = true;
	}
	track->thread.flags |= info->flags;
	g_array_append_val(track->identities, who);
	model->bytes += sizeof(who);
}

static void add_reading(struct pp_model *model, uint64_t time, uint64_t stall)
{
	struct pp_reading reading = { time, stall };

	if (model->profile.start.features & PP_HAS_SWITCHES)
		g_array_append_val(model->readings, reading);
}

static struct pp_track *add_event(struct pp_model *model, const struct pp_record *record,
				  struct pp_event *event)
{
	struct pp_track *track = find_track(model, record->thread);

	event->time = record->time;
	event->name = event->name ?: model->empty;
	g_array_append_val(track->events, *event);
	model->bytes += EVENT_BYTES;
	return track;
}

static void put_sample(struct pp_model *model, const struct pp_record *record)
{
	const struct pp_sample *sample = &record->sample;
	struct pp_value values[PP_MAX_VALUES];
	struct pp_event event = {
		.kind = sample->flags & PP_SAMPLE_SECONDARY ? PP_EVENT_SECONDARY : PP_EVENT_SAMPLE,
		.clocks = sample->clocks,
		.stack = sample->stack,
		.name = sample->event && *sample->event ? intern(model, sample->event) :
							  model->profile.start.event,
		.period = sample->period,
		.cpu = sample->cpu,
		.level = MIN(sample->level, PP_MAX_LEVEL),
	};

	for (uint32_t i = 0; i < MIN(sample->nr_values, PP_MAX_VALUES); i++) {
		values[i] = sample->values[i];
		values[i].name = intern(model, values[i].name);
		if (model->value_names->len < PP_MAX_VALUE_NAMES &&
		    !g_ptr_array_find(model->value_names, values[i].name, NULL))
			g_ptr_array_add(model->value_names, (void *)values[i].name);
		event.nr_values++;
	}
	event.values = pp_model_keep(model, values, event.nr_values * sizeof(*values));
	add_event(model, record, &event);
	if (event.kind == PP_EVENT_SAMPLE)
		add_reading(model, record->time, sample->stall);
	model->profile.nr_samples++;
}

static void add_wait(struct pp_model *model, const struct pp_record *record,
		     const struct pp_wait *wait)
{
	struct pp_pause pause = {
		.blocked = MIN(wait->times.blocked, MAX_ELAPSED),
		.runnable = MIN(wait->times.runnable, MAX_ELAPSED),
		.lock = wait->lock,
		.short_blocked = wait->short_blocked,
		.short_runnable = wait->short_runnable,
		.waker_name = intern(model, wait->waker_name),
		.waker_stack = wait->waker_stack,
		.waker_id = wait->waker,
		.waker_kind = wait->waker_kind,
		.class = wait->class < PP_WAIT_CLASSES ? wait->class : PP_WAIT_OTHER,
		.flags = wait->flags,
	};
	struct pp_event event = {
		.kind = PP_EVENT_WAIT,
		.clocks = wait->clocks,
		.stack = wait->stack,
		.period = pp_pause_ns(&pause),
		.pause = pp_model_keep(model, &pause, sizeof(pause)),
		.cpu = wait->cpu,
	};
	uint64_t stall = pp_less(wait->stall, wait->times.stall_runnable);

	add_event(model, record, &event);
	add_reading(model, record->time, wait->stall);
	/* A source need not follow the stall clock through a wait that it only samples. */
	if (pause.flags & PP_WAIT_SHORT)
		return;
	if (pause.runnable)
		add_reading(model, pp_less(record->time, pause.runnable), stall);
	if (pause.blocked)
		add_reading(model, pp_less(record->time, event.period),
			    pp_less(stall, wait->times.stall_blocked));
}

static void put_wait(struct pp_model *model, const struct pp_record *record)
{
	struct pp_wait wait = record->wait;

	wait.flags &= PP_WAIT_SHORT | PP_WAIT_CUT;
	add_wait(model, record, &wait);
}

static void put_state(struct pp_model *model, const struct pp_record *record)
{
	const struct pp_state *state = &record->state;
	struct pp_event event = { .kind = PP_EVENT_CLOCKS, .clocks = state->clocks };
	struct pp_wait wait = {
		.clocks = state->clocks,
		.stack = state->stack,
		.times = state->times,
		.stall = state->stall,
		.lock = state->lock,
		.class = state->class,
		.flags = PP_WAIT_OPEN | PP_WAIT_CUT,
	};

	if (state->state == PP_STATE_RUNNABLE && !state->times.blocked)
		wait.class = PP_WAIT_CPU;
	if (state->state != PP_STATE_RUNNING) {
		add_wait(model, record, &wait);
	} else {
		add_event(model, record, &event);
		add_reading(model, record->time, state->stall);
	}
}

static void put_exit(struct pp_model *model, const struct pp_record *record)
{
	struct pp_event event = { .kind = PP_EVENT_CLOCKS, .clocks = record->exit.clocks };
	struct pp_track *track = add_event(model, record, &event);

	track->thread.exited = true;
	track->thread.killed = record->exit.flags & PP_EXIT_KILLED;
	add_reading(model, record->time, record->exit.stall);
}

static void put_levels(struct pp_model *model, const struct pp_record *record)
{
	const struct pp_levels *levels = &record->levels;
	struct pp_interval interval = {
		.t0 = levels->from,
		.t1 = record->time,
		.levels =
			pp_model_keep(model, levels->levels, levels->nr * sizeof(*levels->levels)),
		.nr = levels->nr,
	};

	g_array_append_val(model->intervals, interval);
	model->bytes += sizeof(interval);
}

static void put_note(struct pp_model *model, const struct pp_record *record)
{
	const char *text = intern(model, record->note.text);

	if (*text && model->warnings->len < MAX_NOTES &&
	    !g_ptr_array_find(model->warnings, text, NULL))
		g_ptr_array_add(model->warnings, (void *)text);
}

static void put_name(struct pp_model *model, const struct pp_record *record)
{
	g_hash_table_insert(model->late_names, GUINT_TO_POINTER(record->name.ticket),
			    (void *)record->name.stack);
	model->bytes += sizeof(record->name);
}

static void put_checkpoint(struct pp_model *model, const struct pp_record *record)
{
	model->profile.totals = record->checkpoint;
	model->max_threshold = MAX(model->max_threshold, record->checkpoint.threshold);
}

static void put_end(struct pp_model *model, const struct pp_record *record)
{
	model->ended = true;
	model->profile.command_ran_on = record->end.flags & PP_END_COMMAND_RAN_ON;
	model->profile.t1 = MAX(record->time, model->profile.t0);
}

static void put_damage(struct pp_model *model, const struct pp_record *record)
{
	g_array_append_val(model->damage, model->profile.t1);
	model->bytes += sizeof(uint64_t);
}

int pp_ingest(struct pp_sink *sink, const struct pp_record *record)
{
	static const struct {
		void (*put)(struct pp_model *model, const struct pp_record *record);
		bool of_thread;
	} types[] = {
		[PP_REC_THREAD] = { put_thread, true },
		[PP_REC_SAMPLE] = { put_sample, true },
		[PP_REC_WAIT] = { put_wait, true },
		[PP_REC_STATE] = { put_state, true },
		[PP_REC_EXIT] = { put_exit, true },
		[PP_REC_LEVELS] = { put_levels },
		[PP_REC_NOTE] = { put_note },
		[PP_REC_CHECKPOINT] = { put_checkpoint },
		[PP_REC_END] = { put_end },
		[PP_REC_NAME] = { put_name },
		[PP_REC_DAMAGE] = { put_damage },
	};
	struct pp_model *model = (void *)((char *)sink - offsetof(struct pp_model, sink));
	struct pp_profile *profile = &model->profile;

	if (record->type == PP_REC_START && !model->started)
		put_start(model, record);
	if (!model->started || record->type >= G_N_ELEMENTS(types) || !types[record->type].put)
		return 0;
	if (record->time > profile->t0 + MAX_ELAPSED) {
		pp_error(
			"the recording lasts longer than the limit of %d days, so its times cannot be right; record again",
			MAX_DAYS);
		return -ERANGE;
	}
	if (model->ended || (types[record->type].of_thread && !record->thread)) {
		model->inconsistent++;
		return 0;
	}
	profile->t1 = MAX(profile->t1, record->time);
	types[record->type].put(model, record);
	if (model->bytes + pp_less(pp_stacks_bytes(profile->stacks),
				   pp_stacks_allowance(profile->stacks)) >
	    model->max_bytes) {
		pp_error(
			"the recording needs more than the limit of %zu MiB of memory; record for a shorter time or with a lower -F",
			model->max_bytes >> 20);
		return -ENOMEM;
	}
	return 0;
}
