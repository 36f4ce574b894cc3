// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "stack/maps/ranges.h"
#include "stack/runtime/jit/jitmap.h"

#define MAX_READ (256UL << 20)
#define MAX_MEMORY (64UL << 20)
/* What a function costs besides its name. */
#define ENTRY_OVERHEAD 192
/* How many functions remember what they replaced, and how far back one address is followed. */
#define MAX_HISTORY 65536
#define MAX_STEPS 4096
#define MAX_NAMES_SHOWN 3
#define BLOCK_SIZE 65536
/* The smallest usual buffer, less room for a line that did not fit. */
#define BUFFER_SIZE 4096
#define NEARLY_A_BUFFER (BUFFER_SIZE - 256)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct jit_symbol {
	struct pp_jitmap *map;
	unsigned int refs;
	uint32_t write;
	uint64_t start;
	uint64_t earliest, latest; /* when it took its place */
	uint64_t written; /* its line, at the earliest */
	GArray *replaced; /* the struct pp_range that it covered, in order, or NULL */
	bool history_lost; /* @replaced was dropped to save memory */
	char name[];
};

struct pp_jitmap {
	int fd;
	uint64_t since;
	uint64_t offset, total_read;
	uint64_t tail; /* the bytes before @offset, which change if the file is written anew */
	bool full, finished;

	uint32_t nr_writes;
	struct pp_timed_write write; /* the last */
	uint64_t previous; /* the earliest time of the one before */
	bool buffered; /* @write may hold lines that were made long before */

	struct pp_ranges *functions;
	GQueue history; /* the functions that have @replaced, oldest first */
	size_t bytes;
	size_t length; /* of @line, whose end has not been read yet */
	char line[PP_NAME_MAX];
};

static void *get_function(void *function)
{
	((struct jit_symbol *)function)->refs++;
	return function;
}

static void put_function(void *data)
{
	struct jit_symbol *function = data;

	if (--function->refs)
		return;
	function->map->bytes -= strlen(function->name) + ENTRY_OVERHEAD;
	g_free(function);
}

static void forget_oldest(struct pp_jitmap *map)
{
	struct jit_symbol *function = g_queue_pop_head(&map->history);
	g_autoptr(GArray) replaced = g_steal_pointer(&function->replaced);

	for (guint i = 0; i < replaced->len; i++)
		put_function(g_array_index(replaced, struct pp_range, i).value);
	function->history_lost = true;
	put_function(function);
}

struct pp_jitmap *pp_jitmap_new(uint64_t since)
{
	struct pp_jitmap *map = g_new0(struct pp_jitmap, 1);

	map->fd = -1;
	map->since = since;
	map->functions = pp_ranges_new(get_function, put_function);
	return map;
}

void pp_jitmap_free(struct pp_jitmap *map)
{
	if (!map)
		return;
	while (map->history.length)
		forget_oldest(map);
	pp_ranges_free(map->functions);
	g_free(map);
}

void pp_jitmap_set_file(struct pp_jitmap *map, int fd)
{
	map->fd = fd;
	map->offset = map->length = 0;
}

static void add_function(struct pp_jitmap *map, const struct pp_range *range)
{
	struct jit_symbol *function = range->value;

	pp_for_each_overlap(old, map->functions, range->start, range->end) {
		if (!function->replaced) {
			function->replaced = g_array_new(false, false, sizeof(*old));
			g_queue_push_tail(&map->history, get_function(function));
		}
		get_function(old->value);
		g_array_append_vals(function->replaced, old, 1);
	}
	pp_ranges_add(map->functions, range);
	while (map->history.length > MAX_HISTORY ||
	       (map->history.length && map->bytes > MAX_MEMORY))
		forget_oldest(map);
}

/* Reads a hexadecimal number and the blanks after it. Returns what follows, or NULL. */
static const char *parse_field(const char *at, uint64_t *value)
{
	char *end;

	/* The conversion would also take a sign. */
	if (!g_ascii_isxdigit(*at))
		return NULL;
	errno = 0;
	*value = g_ascii_strtoull(at, &end, 16);
	return !errno && (*end == ' ' || *end == '\t') ? end + strspn(end, " \t") : NULL;
}

/* Only the @last line of a write is known to be as new as the write. */
static void parse_line(struct pp_jitmap *map, bool last)
{
	const char *at = map->line;
	struct jit_symbol *function;
	struct pp_range range = {};
	uint64_t size = 0;
	size_t length;

	map->line[map->length] = '\0';
	map->length = 0;
	if (g_str_has_prefix(at, BYTE_ORDER_MARK))
		at += strlen(BYTE_ORDER_MARK);
	at = parse_field(at + strspn(at, " \t"), &range.start);
	at = at ? parse_field(at, &size) : NULL;
	if (!at || !size || __builtin_add_overflow(range.start, size, &range.end))
		return;
	for (length = strlen(at); length && g_ascii_isspace(at[length - 1]);)
		length--;
	if (!length)
		return;
	function = g_malloc0(sizeof(*function) + length + 1);
	function->map = map;
	function->refs = 1;
	function->write = map->nr_writes;
	function->start = range.start;
	function->earliest = last && !map->buffered ? map->write.earliest : map->previous;
	function->written = map->write.earliest;
	function->latest = map->write.latest;
	memcpy(function->name, at, length);
	map->bytes += length + ENTRY_OVERHEAD;
	range.value = function;
	add_function(map, &range);
}

static void parse_block(struct pp_jitmap *map, const char *block, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		if (block[i] == '\n' || block[i] == '\r')
			parse_line(map, map->offset + i + strlen("\r\n") >= map->write.size);
		else if (block[i] && map->length < sizeof(map->line) - 1)
			map->line[map->length++] = block[i];
	}
}

static uint64_t read_tail(const struct pp_jitmap *map)
{
	size_t size = MIN(map->offset, sizeof(map->tail));
	uint64_t bytes = 0;

	return pread(map->fd, &bytes, size, map->offset - size) < 0 ? 0 : bytes;
}

static bool starts_line(const struct pp_jitmap *map)
{
	char before = '\n';

	return pread(map->fd, &before, 1, map->offset - 1) < 0 || before == '\n';
}

/* Some runtimes write the whole file anew, and a new process may do either with an old file. */
static bool is_appended(const struct pp_jitmap *map, const struct pp_timed_write *write)
{
	if (!map->offset || write->size < map->offset)
		return false;
	if (map->nr_writes)
		return read_tail(map) == map->tail;
	return write->size > map->offset && starts_line(map);
}

static void read_write(struct pp_jitmap *map, const struct pp_timed_write *write)
{
	char block[BLOCK_SIZE];
	ssize_t got;

	if (!is_appended(map, write))
		map->offset = map->length = 0;
	if (write->size == map->offset)
		return;
	map->buffered =
		(!map->offset && map->nr_writes) || write->size - map->offset >= NEARLY_A_BUFFER;
	map->previous = map->write.earliest;
	map->write = *write;
	map->nr_writes++;
	while (!map->full &&
	       (got = pread(map->fd, block, MIN(BLOCK_SIZE, write->size - map->offset),
			    map->offset)) > 0) {
		parse_block(map, block, got);
		map->offset += got;
		map->total_read += got;
		map->full = map->total_read > MAX_READ || map->bytes > MAX_MEMORY;
	}
	map->tail = read_tail(map);
}

bool pp_jitmap_read(struct pp_jitmap *map, const struct pp_timed_write *writes, size_t nr,
		    uint64_t until)
{
	size_t first = 0;

	if (map->full || !nr)
		return true;
	/* What the file held before it shrank can no longer be read. */
	for (size_t i = 1; i < nr; i++) {
		if (writes[i].size < writes[i - 1].size)
			first = i;
	}
	if (first)
		map->offset = map->length = 0;
	for (size_t i = first; i < nr && writes[i].earliest < until && !map->full; i++) {
		if (writes[i].latest < map->since && !map->nr_writes)
			map->offset = writes[i].size;
		else
			read_write(map, &writes[i]);
	}
	return !map->full;
}

void pp_jitmap_finish(struct pp_jitmap *map)
{
	/* A writer that was killed leaves whole buffers, and with them half a name. */
	if (!map->full && map->offset % BUFFER_SIZE)
		parse_line(map, true);
	map->finished = true;
}

bool pp_jitmap_covers(struct pp_jitmap *map, uint64_t addr)
{
	return pp_ranges_find(map->functions, addr);
}

static int compare_address(const void *addr, const void *element)
{
	const struct pp_range *range = element;

	return (*(const uint64_t *)addr >= range->end) - (*(const uint64_t *)addr < range->start);
}

static const struct jit_symbol *predecessor(const struct jit_symbol *function, uint64_t addr)
{
	const GArray *replaced = function->replaced;
	const struct pp_range *range = replaced ? bsearch(&addr, replaced->data, replaced->len,
							  sizeof(*range), compare_address) :
						  NULL;

	return range ? range->value : NULL;
}

struct name_candidates {
	const char *names[MAX_NAMES_SHOWN]; /* sorted, so that the same set gives the same name */
	unsigned int nr;
	bool more;
};

static void add_candidate(struct name_candidates *candidates, const char *name)
{
	const char **names = candidates->names;
	unsigned int at = 0;

	while (at < candidates->nr && strcmp(names[at], name) < 0)
		at++;
	if (at < candidates->nr && !strcmp(names[at], name))
		return;
	if (candidates->nr == MAX_NAMES_SHOWN) {
		candidates->more = true;
		return;
	}
	memmove(names + at + 1, names + at, (candidates->nr++ - at) * sizeof(*names));
	names[at] = name;
}

static void name_candidates(const struct name_candidates *candidates, char name[PP_NAME_MAX])
{
	g_strlcpy(name, "[unsure: ", PP_NAME_MAX);
	for (unsigned int i = 0; i < candidates->nr; i++) {
		g_strlcat(name, i ? " or " : "", PP_NAME_MAX);
		g_strlcat(name, candidates->names[i], PP_NAME_MAX);
	}
	g_strlcat(name, candidates->more ? " or another]" : "]", PP_NAME_MAX);
}

bool pp_jitmap_find(struct pp_jitmap *map, uint64_t addr, uint64_t time,
		    struct pp_jit_function *found)
{
	const struct pp_range *range = pp_ranges_find(map->functions, addr);
	const struct jit_symbol *oldest, *older;
	struct name_candidates candidates = {};

	if (!range)
		return false;
	oldest = range->value;
	for (unsigned int steps = 0; oldest->latest > time && !candidates.more; steps++) {
		older = predecessor(oldest, addr);
		candidates.more = oldest->history_lost || (older && steps == MAX_STEPS);
		if (!older)
			break;
		oldest = older;
	}
	found->start = oldest->start;
	found->late = oldest->written > time;
	for (const struct jit_symbol *function = range->value; function != oldest;
	     function = predecessor(function, addr)) {
		if (function->earliest <= time || function->write == oldest->write)
			add_candidate(&candidates, function->name);
	}
	add_candidate(&candidates, oldest->name);
	found->unsure = candidates.nr > 1 || candidates.more;
	if (found->unsure)
		name_candidates(&candidates, found->name);
	else
		g_strlcpy(found->name, oldest->name, sizeof(found->name));
	return true;
}

uint32_t pp_jitmap_unflushed(const struct pp_jitmap *map, uint64_t time)
{
	bool holds = (map->length || map->buffered) && map->write.earliest <= time;

	return holds && !map->finished && !map->full ? map->nr_writes : 0;
}
