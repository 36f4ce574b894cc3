// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>
#include <sys/stat.h>

#include "analysis/waits.h"
#include "base/clock.h"
#include "base/progress.h"
#include "base/text.h"
#include "view/json/json.h"
#include "view/print.h"
#include "view/text/script.h"

#define PROGRESS_EVERY 1024

struct script_printer {
	FILE *out;
	const struct pp_profile *profile;
	GHashTable *frames; /* each frame's text, which is costly to make safe and often needed */
};

static bool is_short(const struct pp_event *event)
{
	return event->kind == PP_EVENT_WAIT && event->offcpu->flags & PP_WAIT_SHORT;
}

static const char *name_of(const struct pp_event *event)
{
	if (event->kind != PP_EVENT_WAIT)
		return event->name;
	return is_short(event) ? "offcpu-short" : "offcpu-time";
}

/* A sampled wait stands for many, as a sample does. */
static uint64_t period_of(const struct pp_event *event)
{
	if (!is_short(event))
		return event->period;
	return event->offcpu->short_blocked.weight + event->offcpu->short_runnable.weight;
}

static void print_text(struct script_printer *printer, const struct pp_event *event)
{
	FILE *out = printer->out;

	pp_print(out, "%s %u [%03u] %llu.%06llu: %" PRIu64 " %s:", event->who->comm,
		 event->who->tid, event->cpu, event->time / PP_SEC, event->time % PP_SEC / PP_USEC,
		 period_of(event), name_of(event));
	for (unsigned int i = 0; i < event->nr_values; i++) {
		const struct pp_value *value = &event->values[i];

		if (value->known)
			pp_print(out, " %s=%" PRIu64, value->name, value->value);
		else
			pp_print(out, " %s=unknown", value->name);
	}
	fputc('\n', out);
	for (const struct pp_stack *stack = event->stack; stack; stack = stack->caller) {
		const struct pp_frame *frame = stack->frame;
		char *text = g_hash_table_lookup(printer->frames, frame);

		if (!text) {
			g_autofree char *offset = g_strdup_printf("+0x%x", frame->offset);
			g_autofree char *line = g_strdup_printf(
				"%16" PRIx64 " %s%s (%s)", frame->addr, frame->sym,
				frame->sym[0] == '[' || frame->flags & PP_FRAME_INLINED ? "" :
											  offset,
				frame->flags & PP_FRAME_INLINED ? "inlined" : frame->dso);

			text = pp_text_printable(line);
			g_hash_table_insert(printer->frames, (void *)frame, text);
		}
		fprintf(out, "\t%s\n", text);
	}
	fputc('\n', out);
}

static json_t *stack_json(struct script_printer *printer, const struct pp_stack *stack)
{
	json_t *frames = json_array();

	for (; stack; stack = stack->caller) {
		const struct pp_frame *frame = stack->frame;
		json_t *object = g_hash_table_lookup(printer->frames, frame);

		if (!object) {
			object = PP_OBJECT(
				{ "sym", pp_json_text(frame->sym) },
				{ "dso", pp_json_text(frame->dso) },
				{ "addr", pp_json_address(frame->addr) },
				{ "offset", json_integer(frame->offset) },
				{ "kernel", json_boolean(frame->flags & PP_FRAME_KERNEL) },
				{ "inlined", json_boolean(frame->flags & PP_FRAME_INLINED) });
			g_hash_table_insert(printer->frames, (void *)frame, object);
		}
		json_array_append(frames, object);
	}
	return frames;
}

static json_t *waker_json(struct script_printer *printer, const struct pp_event *event)
{
	const struct pp_offcpu_wait *offcpu = event->offcpu;
	const struct pp_identity *who = pp_waker_of(printer->profile, event);

	return PP_OBJECT({ "kind", json_string(pp_waker_kind_name(offcpu)) },
			 { "name", pp_json_text(who ? who->comm : offcpu->waker_name) },
			 { "tid", who ? json_integer(who->tid) : json_null() },
			 { "stack", stack_json(printer, offcpu->waker_stack) });
}

static json_t *wait_json(struct script_printer *printer, const struct pp_event *event)
{
	const struct pp_offcpu_wait *offcpu = event->offcpu;

	return PP_OBJECT({ "class", json_string(pp_wait_class_name(offcpu->class)) },
			 { "blocked_ns", json_integer(offcpu->blocked) },
			 { "runnable_ns", json_integer(offcpu->runnable) },
			 { "lock", pp_json_address(offcpu->lock) },
			 { "waker", waker_json(printer, event) });
}

static json_t *sample_json(const struct pp_event *event)
{
	json_t *values = json_object();

	for (unsigned int i = 0; i < event->nr_values; i++) {
		const struct pp_value *value = &event->values[i];
		g_autofree char *name = pp_text_printable(value->name);

		json_object_set_new(values, name,
				    value->known ? pp_json_count(value->value) : json_null());
	}
	return PP_OBJECT({ "parallelism", event->level ? json_integer(event->level) : json_null() },
			 { "values", values });
}

static void print_json(struct script_printer *printer, const struct pp_event *event)
{
	json_t *object = PP_OBJECT(
		{ "time_ns", json_integer(event->time) },
		{ "comm", pp_json_text(event->who->comm) },
		{ "pid", json_integer(event->who->pid) }, { "tid", json_integer(event->who->tid) },
		{ "cpu", json_integer(event->cpu) }, { "event", pp_json_text(name_of(event)) },
		{ "period", pp_json_count(period_of(event)) });

	json_object_update_new(object, event->kind == PP_EVENT_WAIT ? wait_json(printer, event) :
								      sample_json(event));
	json_object_set_new(object, "stack", stack_json(printer, event->stack));
	pp_json_write(printer->out, object, JSON_COMPACT);
}

size_t pp_write_script(FILE *out, const struct pp_selection *selection, bool json)
{
	g_autoptr(GHashTable) frames =
		g_hash_table_new_full(NULL, NULL, NULL, json ? pp_json_release : g_free);
	g_autoptr(GPtrArray) events = pp_selected_events(selection);
	struct script_printer printer = { out, selection->profile, frames };
	struct stat status;
	/* A pipe may lead to a pager, whose screen a progress line would spoil. */
	bool to_file = !fstat(fileno(out), &status) && S_ISREG(status.st_mode);

	for (size_t i = 0; i < events->len && !ferror(out); i++) {
		if (to_file && !(i % PROGRESS_EVERY))
			pp_progress("writing", i, events->len);
		(json ? print_json : print_text)(&printer, events->pdata[i]);
	}
	return events->len;
}
