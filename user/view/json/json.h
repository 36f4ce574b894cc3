/* SPDX-License-Identifier: GPL-2.0-only */
/* What the JSON outputs share. */
#ifndef PP_VIEW_JSON_JSON_H
#define PP_VIEW_JSON_JSON_H

#include <jansson.h>
#include <stdint.h>
#include <stdio.h>

#include "analysis/warnings.h"

#define PP_JSON_VERSION 1

/* For the "I" of json_pack(). */
#define PP_INT(value) ((json_int_t)(value))

struct pp_json_member {
	const char *key;
	json_t *value;
};

/* Gives @object the @members up to an empty one, in order, and returns it. It takes the values. */
json_t *pp_json_add(json_t *object, const struct pp_json_member *members);

/* As in PP_OBJECT({ "pid", json_integer(pid) }, ...). The values are evaluated in any order. */
#define PP_ADD(object, ...) pp_json_add(object, (struct pp_json_member[]){ __VA_ARGS__, {} })
#define PP_OBJECT(...) PP_ADD(json_object(), __VA_ARGS__)
#define PP_APPEND(array, ...) json_array_append_new(array, PP_OBJECT(__VA_ARGS__))

/* Text that is not UTF-8 is spelled as on a terminal. NULL gives null. */
json_t *pp_json_text(const char *text);

/* @text as a terminal would be given it: a picture cannot show control characters either. */
json_t *pp_json_printable(const char *text);

/* A number of 2^63 or more becomes a string of digits, since few readers could hold it. */
json_t *pp_json_count(uint64_t value);

/* "0x7f3a...". 0 gives null. */
json_t *pp_json_address(uint64_t address);

/* @spell is one of the two functions for text. */
json_t *pp_json_warnings(const struct pp_selection *selection, enum pp_metric metric,
			 json_t *(*spell)(const char *text));

/* Sets PREFIXwall_ns, PREFIXcpu_ns, PREFIXwait_ns, PREFIXthread_ns and PREFIXcritical_ns. */
void pp_json_set_metrics(json_t *object, const char *prefix, const uint64_t ns[PP_METRICS]);

/* json_decref(), for a container of GLib to call. */
void pp_json_release(void *value);

/* Writes @value and a newline, and frees it. @flags are Jansson's. */
void pp_json_write(FILE *out, json_t *value, size_t flags);

#endif
