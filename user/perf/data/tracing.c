// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>

#include "perf/data/tracing.h"

#define MAGIC "\027\010\104tracing"
#define MAX_FORMAT (64 << 10) /* the fields come long before this */
#define MAX_TRACEPOINTS 16384

GHashTable *pp_tracepoints_new(void)
{
	return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

static unsigned long number_after(const char *line, const char *key)
{
	const char *at = strstr(line, key);

	return at ? strtoul(at + strlen(key), NULL, 10) : 0;
}

/* "field:pid_t prev_pid;	offset:24;	size:4;	signed:1;" */
static void add_field(struct pp_tracepoint *tracepoint, char *line)
{
	unsigned long offset = number_after(line, "offset:"), size = number_after(line, "\tsize:");
	struct pp_trace_field field = {
		.offset = offset,
		.size = size,
		.is_signed = number_after(line, "signed:"),
	};
	const char *name;

	line[strcspn(line, ";")] = '\0';
	name = strrchr(line, ' ');
	if (!name || strchr(line, '[') || strstr(line, "_loc ") || offset > UINT16_MAX ||
	    (size != 1 && size != 2 && size != 4 && size != 8))
		return;
	name += strspn(name, " *");
	if (g_str_has_prefix(name, "common_") || tracepoint->nr_fields == PP_MAX_VALUES)
		return;
	g_strlcpy(field.name, name, sizeof(field.name));
	tracepoint->fields[tracepoint->nr_fields++] = field;
}

static void read_format(GHashTable *tracepoints, const char *system, struct pp_bytes format)
{
	g_autofree char *text = g_strndup(format.at, MIN(format.left, MAX_FORMAT));
	struct pp_tracepoint tracepoint = {};
	char *rest = text, *line;
	void *id = NULL;

	while ((line = strsep(&rest, "\n"))) {
		if (g_str_has_prefix(line, "name: "))
			g_snprintf(tracepoint.name, sizeof(tracepoint.name), "%.60s:%s", system,
				   line + strlen("name: "));
		else if (g_str_has_prefix(line, "ID: "))
			id = GSIZE_TO_POINTER(number_after(line, "ID: "));
		else if (g_str_has_prefix(line, "\tfield:"))
			add_field(&tracepoint, line);
	}
	if (*tracepoint.name && !g_hash_table_contains(tracepoints, id) &&
	    g_hash_table_size(tracepoints) < MAX_TRACEPOINTS)
		g_hash_table_insert(tracepoints, id, g_memdup2(&tracepoint, sizeof(tracepoint)));
}

static struct pp_bytes take_file(struct pp_bytes *data)
{
	return pp_take_part(data, pp_take_u64(data));
}

static void read_system(GHashTable *tracepoints, const char *system, struct pp_bytes *data)
{
	for (uint32_t nr = pp_take_u32(data); nr && !data->overrun; nr--)
		read_format(tracepoints, system, take_file(data));
}

void pp_tracepoints_read(GHashTable *tracepoints, struct pp_bytes data)
{
	const char *magic = pp_take_array(&data, strlen(MAGIC), 1);

	if (!magic || memcmp(magic, MAGIC, strlen(MAGIC)) != 0)
		return;
	pp_take_string(&data); /* version */
	pp_take_array(&data, 2 + sizeof(uint32_t), 1); /* byte order, sizes of a long and a page */
	for (int i = 0; i < 2; i++) { /* header_page, header_event */
		pp_take_string(&data);
		take_file(&data);
	}
	read_system(tracepoints, "ftrace", &data);
	for (uint32_t nr = pp_take_u32(&data); nr && !data.overrun; nr--)
		read_system(tracepoints, pp_take_string(&data), &data);
}

bool pp_field_read(const struct pp_trace_field *field, struct pp_bytes raw, uint64_t *value)
{
	unsigned int spare = 64 - 8 * field->size;

	*value = 0;
	pp_take_array(&raw, field->offset, 1);
	pp_take_into(&raw, value, field->size);
	if (field->is_signed)
		*value = (int64_t)(*value << spare) >> spare;
	return !raw.overrun;
}

bool pp_tracepoint_read(const struct pp_tracepoint *tracepoint, const char *field,
			struct pp_bytes raw, uint64_t *value)
{
	for (uint32_t i = 0; i < tracepoint->nr_fields; i++) {
		if (!strcmp(tracepoint->fields[i].name, field))
			return pp_field_read(&tracepoint->fields[i], raw, value);
	}
	return false;
}
