/* SPDX-License-Identifier: GPL-2.0-only */
/* Writes the packets of a Perfetto trace. Text is made printable on the way. */
#ifndef PP_VIEW_EXPORT_PACKETS_H
#define PP_VIEW_EXPORT_PACKETS_H

#include <glib.h>
#include <stdio.h>

#include "base/stacks.h"
#include "perfetto.pb-c.h"

#define PP_MAX_ARGUMENTS 8

struct pp_packets {
	ProtobufCBuffer buffer; /* first, so that it leads to the rest */
	FILE *out;
	uint64_t t0, t1; /* times outside these are moved to them */
	GHashTable *stacks; /* those that the trace has defined */
};

/* An event in the making. Callers may set further fields of @message. */
struct pp_track_event {
	Perfetto__TrackEvent message;
	Perfetto__DebugAnnotation arguments[PP_MAX_ARGUMENTS], *pointers[PP_MAX_ARGUMENTS];
	const struct pp_stack *stack;
};

void pp_packets_start(struct pp_packets *packets, FILE *out, uint64_t t0, uint64_t t1);
void pp_packets_end(struct pp_packets *packets);

void pp_packets_put_track(struct pp_packets *packets, uint64_t uuid,
			  Perfetto__TrackDescriptor *track);
/* This also frees the event's strings. */
void pp_packets_put_event(struct pp_packets *packets, uint64_t track, uint64_t time,
			  struct pp_track_event *event);

/* @name may be NULL. */
void pp_track_event_start(struct pp_track_event *event, Perfetto__TrackEvent__Type type,
			  const char *name);
void pp_track_event_number(struct pp_track_event *event, const char *name, uint64_t value);
void pp_track_event_text(struct pp_track_event *event, const char *name, const char *text);
/* The argument "stack": one frame a line, the innermost first. An event has one at most. */
void pp_track_event_stack(struct pp_track_event *event, const struct pp_stack *stack);

#endif
