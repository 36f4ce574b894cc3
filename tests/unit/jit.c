// SPDX-License-Identifier: GPL-2.0-only
/* JIT maps, with made-up times for their writes. */
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "stack/runtime/jit/jitmap.h"
#include "unit.h"

#define NEVER UINT64_MAX
#define STARTED 100

static struct pp_jitmap *map;
static int fd;

static void start(void)
{
	pp_jitmap_free(map);
	fd = memfd_create("map", 0);
	map = pp_jitmap_new(STARTED);
	pp_jitmap_set_file(map, fd);
}

static struct pp_timed_write put(const char *text, uint64_t earliest, uint64_t latest)
{
	struct stat st;

	ck_assert_int_eq(write(fd, text, strlen(text)), strlen(text));
	ck_assert(!fstat(fd, &st));
	return (struct pp_timed_write){ st.st_size, earliest, latest };
}

static void append(const char *text, uint64_t earliest, uint64_t latest)
{
	struct pp_timed_write write = put(text, earliest, latest);

	ck_assert(pp_jitmap_read(map, &write, 1, NEVER));
}

static void empty(void)
{
	ck_assert(!ftruncate(fd, 0) && !lseek(fd, 0, SEEK_SET));
}

static const char *name_at(uint64_t addr, uint64_t time)
{
	static struct pp_jit_function function;

	return pp_jitmap_find(map, addr, time, &function) ? function.name : NULL;
}

START_TEST(lines_as_runtimes_and_editors_write_them)
{
	static const char *const spellings[] = {
		"1a00 10 a b\n",
		"0x1a00 0x10 a b\n",
		"0X1A00 0X10 a b\r\n",
		"0x0000000000001a00 0x0000000000000010 a b\r",
		"  1a00\t10\t a b \n",
		"\357\273\2771a00 10 a b",
		"# comment\n\n1a00 10 a b\n1a00 10\n1a00 0 empty\n1a00 10x y\n0x 10 z\n",
		"1a00 10 a b\n1a00 ffffffffffffffff wraps\n10000000000001a00 10 overflows\n",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
		start();
		append(spellings[i], 200, 200);
		pp_jitmap_finish(map);
		ck_assert_pstr_eq(name_at(0x19ff, NEVER), NULL);
		ck_assert_pstr_eq(name_at(0x1a00, NEVER), "a b");
		ck_assert_pstr_eq(name_at(0x1a0f, NEVER), "a b");
		ck_assert_pstr_eq(name_at(0x1a10, NEVER), NULL);
	}
}
END_TEST

START_TEST(a_map_grows_and_is_rewritten)
{
	start();
	append("1000 100 old\n1040 10 ne", 200, 200);
	ck_assert_pstr_eq(name_at(0x1040, NEVER), "old");
	ck_assert(pp_jitmap_unflushed(map, 250));
	append("wer\n", 300, 300);
	ck_assert_pstr_eq(name_at(0x1040, NEVER), "newer");
	ck_assert_pstr_eq(name_at(0x1050, NEVER), "old");
	empty();
	append("1000 8 anew\n", 400, 400);
	ck_assert_pstr_eq(name_at(0x1000, NEVER), "anew");
	ck_assert(!lseek(fd, 0, SEEK_SET));
	append("1000 8 anew, and longer\n", 500, 500);
	ck_assert_pstr_eq(name_at(0x1000, NEVER), "anew, and longer");
}
END_TEST

START_TEST(the_past_agrees_with_an_array)
{
	enum {
		LINES = 300,
		ADDRESSES = 64
	};
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	static int owners[LINES + 1][ADDRESSES];

	start();
	for (int line = 1; line <= LINES; line++) {
		int from = g_rand_int_range(random, 0, ADDRESSES);
		int size = g_rand_int_range(random, 1, MIN(ADDRESSES - from, 20) + 1);
		g_autofree char *text = g_strdup_printf("%x %x %d\n", from, size, line);

		for (int addr = 0; addr < ADDRESSES; addr++)
			owners[line][addr] =
				from <= addr && addr < from + size ? line : owners[line - 1][addr];
		append(text, 1000 * line, 1000 * line + 10);
	}
	for (int line = 1; line <= LINES; line++) {
		for (int addr = 0; addr < ADDRESSES; addr++) {
			if (owners[line][addr])
				ck_assert_int_eq(strtol(name_at(addr, 1000 * line + 500), NULL, 10),
						 owners[line][addr]);
		}
	}
}
END_TEST

START_TEST(what_the_times_cannot_tell_is_unsure)
{
	start();
	append("10 8 b\n", 200, 210);
	append("10 8 a\n", 300, 310);
	append("10 8 c\n10 8 d\n10 8 e\n", 400, 410);
	ck_assert_pstr_eq(name_at(0x10, 150), "b");
	ck_assert_pstr_eq(name_at(0x10, 299), "b");
	ck_assert_pstr_eq(name_at(0x10, 350), "[unsure: a or c or d]");
	ck_assert_pstr_eq(name_at(0x10, 405), "[unsure: c or d or e or another]");
	ck_assert_pstr_eq(name_at(0x10, 410), "e");

	start();
	append("10 8 b\n20 8 alone\n10 8 a\n", 900, 910);
	ck_assert_pstr_eq(name_at(0x10, 500), "[unsure: a or b]");
	ck_assert_pstr_eq(name_at(0x20, 500), "alone");
}
END_TEST

START_TEST(a_line_is_late_only_if_its_write_surely_was)
{
	struct pp_jit_function function;

	start();
	append("10 8 a\n20 8 b\n", 200, 300);
	ck_assert(pp_jitmap_find(map, 0x10, 199, &function) && function.late);
	ck_assert(pp_jitmap_find(map, 0x10, 250, &function) && !function.late);
}
END_TEST

START_TEST(an_earlier_program_has_no_say)
{
	struct pp_timed_write writes[3];

	start();
	append("10 8 stale\n", 50, 60);
	ck_assert_pstr_eq(name_at(0x10, NEVER), NULL);
	append("20 8 appended\n", 200, 200);
	ck_assert_pstr_eq(name_at(0x10, NEVER), NULL);
	ck_assert_pstr_eq(name_at(0x20, NEVER), "appended");

	start();
	writes[0] = put("10 8 stale\n", 50, 60);
	empty();
	writes[1] = put("", 200, 200);
	writes[2] = put("20 8 fresh\n30 8 too\n", 210, 210);
	ck_assert(pp_jitmap_read(map, writes, 3, NEVER));
	ck_assert_pstr_eq(name_at(0x20, NEVER), "fresh");
}
END_TEST

START_TEST(nor_has_a_later_one)
{
	struct pp_timed_write writes[3];

	start();
	writes[0] = put("10 8 ours\n", 200, 200);
	empty();
	writes[1] = put("", 400, 400);
	writes[2] = put("10 8 next\n", 410, 410);
	ck_assert(pp_jitmap_read(map, writes, 3, 300));
	ck_assert_pstr_eq(name_at(0x10, 250), NULL);
}
END_TEST

START_TEST(half_a_name_from_a_killed_writer_is_no_name)
{
	g_autofree char *filler = g_strnfill(4096 - strlen("10 8 ha"), '\n');

	start();
	append(filler, 200, 200);
	append("10 8 ha", 200, 200);
	pp_jitmap_finish(map);
	ck_assert_pstr_eq(name_at(0x10, NEVER), NULL);
}
END_TEST

START_TEST(an_endless_map_is_cut)
{
	start();
	put("1000 100 early\n", 0, 0);
	ck_assert(!ftruncate(fd, 1ULL << 44));
	ck_assert(!pp_jitmap_read(map, &(struct pp_timed_write){ 1ULL << 44, 200, 200 }, 1, NEVER));
	ck_assert_pstr_eq(name_at(0x1000, NEVER), "early");
}
END_TEST

UNIT_MAIN("jit", lines_as_runtimes_and_editors_write_them, a_map_grows_and_is_rewritten,
	  the_past_agrees_with_an_array, what_the_times_cannot_tell_is_unsure,
	  a_line_is_late_only_if_its_write_surely_was, an_earlier_program_has_no_say,
	  nor_has_a_later_one, half_a_name_from_a_killed_writer_is_no_name, an_endless_map_is_cut)
