// SPDX-License-Identifier: GPL-2.0-only
#include <glib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sym/demangle.h"
#include "sym/jitmap.h"

#define MAX_READ (256UL << 20)
#define MAX_MEMORY (64UL << 20)
/* What a function costs besides its name. */
#define ENTRY_OVERHEAD 128
#define BLOCK_SIZE 65536
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct name {
	struct pp_jitmap *map;
	unsigned int refs;
	char text[];
};

struct pp_jitmap {
	int fd;
	uint64_t offset, total_read;
	uint64_t landmark; /* the bytes before @offset */
	bool full;
	struct pp_ranges *functions;
	size_t name_bytes;
	size_t length; /* of @line, whose end has not been read yet */
	char line[PP_NAME_MAX];
};

static struct name *name_of(void *text)
{
	return (struct name *)((char *)text - offsetof(struct name, text));
}

static void get_name(void *text)
{
	name_of(text)->refs++;
}

static void put_name(void *text)
{
	struct name *name = name_of(text);

	if (--name->refs)
		return;
	name->map->name_bytes -= strlen(text);
	g_free(name);
}

static const struct pp_range_ops name_ops = { get_name, put_name };

struct pp_jitmap *pp_jitmap_new(int fd)
{
	struct pp_jitmap *map = g_new0(struct pp_jitmap, 1);

	map->fd = fd;
	map->functions = pp_ranges_new(&name_ops);
	return map;
}

void pp_jitmap_free(struct pp_jitmap *map)
{
	if (!map)
		return;
	pp_ranges_free(map->functions);
	close(map->fd);
	g_free(map);
}

/* Reads a hexadecimal number and the blanks after it. Returns what follows, or NULL. */
static const char *parse_field(const char *at, uint64_t *value)
{
	const char *digits = at[0] == '0' && g_ascii_tolower(at[1]) == 'x' ? at + 2 : at;

	for (at = digits, *value = 0; g_ascii_isxdigit(*at); at++) {
		if (*value >> 60)
			return NULL;
		*value = *value << 4 | g_ascii_xdigit_value(*at);
	}
	return at > digits && (*at == ' ' || *at == '\t') ? at + strspn(at, " \t") : NULL;
}

static void parse_line(struct pp_jitmap *map)
{
	const char *at = map->line;
	struct pp_range range;
	uint64_t size = 0;
	struct name *name;
	size_t length;

	map->line[map->length] = '\0';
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
	name = g_malloc0(sizeof(*name) + length + 1);
	name->map = map;
	name->refs = 1;
	map->name_bytes += length;
	range.origin = range.start;
	range.value = memcpy(name->text, at, length);
	pp_ranges_add(map->functions, &range);
}

static void parse_block(struct pp_jitmap *map, const char *block, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		if (block[i] == '\n' || block[i] == '\r') {
			parse_line(map);
			map->length = 0;
		} else if (block[i] && map->length < sizeof(map->line) - 1) {
			map->line[map->length++] = block[i];
		}
	}
}

static uint64_t read_landmark(const struct pp_jitmap *map)
{
	size_t size = MIN(map->offset, sizeof(map->landmark));
	uint64_t bytes = 0;

	return pread(map->fd, &bytes, size, map->offset - size) < 0 ? 0 : bytes;
}

bool pp_jitmap_update(struct pp_jitmap *map)
{
	g_autofree char *block = NULL;
	struct stat st;
	ssize_t got;

	if (map->full || fstat(map->fd, &st) || (uint64_t)st.st_size == map->offset)
		return true;
	/* Some runtimes write the whole file anew. */
	if ((uint64_t)st.st_size < map->offset || read_landmark(map) != map->landmark)
		map->offset = map->length = 0;
	block = g_malloc(BLOCK_SIZE);
	while (!map->full && (got = pread(map->fd, block, BLOCK_SIZE, map->offset)) > 0) {
		parse_block(map, block, got);
		map->offset += got;
		map->total_read += got;
		map->full = map->total_read > MAX_READ ||
			    map->name_bytes + pp_ranges_count(map->functions) * ENTRY_OVERHEAD >
				    MAX_MEMORY;
	}
	map->landmark = read_landmark(map);
	/* The last line may never get its end. If it does, the whole line replaces this part. */
	parse_line(map);
	return !map->full;
}

const struct pp_range *pp_jitmap_find(struct pp_jitmap *map, uint64_t addr)
{
	return pp_ranges_find(map->functions, addr);
}
