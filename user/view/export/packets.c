// SPDX-License-Identifier: GPL-2.0-only
#include <stdbool.h>

#include "base/text.h"
#include "view/export/packets.h"

/* A sequence's interned strings are its "incremental state". */
#define STATE_CLEARED 1
#define NEEDS_STATE 2

static void append(ProtobufCBuffer *buffer, size_t size, const uint8_t *data)
{
	fwrite_unlocked(data, 1, size, ((struct pp_packets *)buffer)->out);
}

static void put_packet(struct pp_packets *packets, Perfetto__TracePacket *packet, uint32_t flags)
{
	Perfetto__Trace part = PERFETTO__TRACE__INIT;

	packet->has_trusted_packet_sequence_id = true;
	packet->trusted_packet_sequence_id = 1;
	packet->has_sequence_flags = flags != 0;
	packet->sequence_flags = flags;
	part.n_packet = 1;
	part.packet = &packet;
	perfetto__trace__pack_to_buffer(&part, &packets->buffer);
}

void pp_packets_start(struct pp_packets *packets, FILE *out, uint64_t t0, uint64_t t1)
{
	Perfetto__TracePacket first = PERFETTO__TRACE_PACKET__INIT;

	*packets = (struct pp_packets){ { append }, out, t0, t1, g_hash_table_new(NULL, NULL) };
	put_packet(packets, &first, STATE_CLEARED);
}

void pp_packets_end(struct pp_packets *packets)
{
	g_hash_table_unref(packets->stacks);
}

void pp_packets_put_track(struct pp_packets *packets, uint64_t uuid,
			  Perfetto__TrackDescriptor *track)
{
	Perfetto__TracePacket packet = PERFETTO__TRACE_PACKET__INIT;

	track->has_uuid = true;
	track->uuid = uuid;
	packet.track_descriptor = track;
	put_packet(packets, &packet, 0);
}

static char *stack_text(const struct pp_stack *stack)
{
	GString *lines = g_string_new(NULL);

	for (; stack; stack = stack->caller) {
		g_autofree char *name = pp_text_printable(stack->frame->sym);

		g_string_append(lines, name);
		if (stack->caller)
			g_string_append_c(lines, '\n');
	}
	return g_string_free(lines, false);
}

void pp_packets_put_event(struct pp_packets *packets, uint64_t track, uint64_t time,
			  struct pp_track_event *event)
{
	Perfetto__InternedString stack = PERFETTO__INTERNED_STRING__INIT, *stacks = &stack;
	Perfetto__InternedData interned = PERFETTO__INTERNED_DATA__INIT;
	Perfetto__TracePacket packet = PERFETTO__TRACE_PACKET__INIT;

	if (event->stack && g_hash_table_add(packets->stacks, (void *)event->stack)) {
		stack.has_iid = true;
		stack.iid = event->stack->id;
		stack.str = stack_text(event->stack);
		interned.n_debug_annotation_string_values = 1;
		interned.debug_annotation_string_values = &stacks;
		packet.interned_data = &interned;
	}
	event->message.has_track_uuid = true;
	event->message.track_uuid = track;
	packet.has_timestamp = true;
	packet.timestamp = CLAMP(time, packets->t0, packets->t1);
	packet.track_event = &event->message;
	put_packet(packets, &packet, event->stack ? NEEDS_STATE : 0);

	for (size_t i = 0; i < event->message.n_debug_annotations; i++)
		g_free(event->arguments[i].string_value);
	g_free(event->message.name);
	g_free(stack.str);
}

void pp_track_event_start(struct pp_track_event *event, Perfetto__TrackEvent__Type type,
			  const char *name)
{
	perfetto__track_event__init(&event->message);
	event->message.has_type = true;
	event->message.type = type;
	event->message.name = name ? pp_text_printable(name) : NULL;
	event->message.debug_annotations = event->pointers;
	event->stack = NULL;
}

static Perfetto__DebugAnnotation *add_argument(struct pp_track_event *event, const char *name)
{
	size_t i = event->message.n_debug_annotations++;

	g_assert(i < PP_MAX_ARGUMENTS);
	event->pointers[i] = &event->arguments[i];
	perfetto__debug_annotation__init(event->pointers[i]);
	event->arguments[i].name = (char *)name;
	return event->pointers[i];
}

void pp_track_event_number(struct pp_track_event *event, const char *name, uint64_t value)
{
	Perfetto__DebugAnnotation *argument = add_argument(event, name);

	argument->has_uint_value = true;
	argument->uint_value = value;
}

void pp_track_event_text(struct pp_track_event *event, const char *name, const char *text)
{
	add_argument(event, name)->string_value = pp_text_printable(text);
}

void pp_track_event_stack(struct pp_track_event *event, const struct pp_stack *stack)
{
	Perfetto__DebugAnnotation *argument = add_argument(event, "stack");

	argument->has_string_value_iid = true;
	argument->string_value_iid = stack->id;
	event->stack = stack;
}
