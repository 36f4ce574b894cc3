// SPDX-License-Identifier: GPL-2.0-only
/* The tables and parsers below the resolver. */
#include <fcntl.h>
#include <glib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "stack/maps/ranges.h"
#include "stack/symbols/demangle.h"
#include "stack/symbols/kallsyms.h"
#include "unit.h"

static int references;

static void *count_get(void *value)
{
	references++;
	return value;
}

static void count_put(void *value)
{
	references--;
}

START_TEST(ranges_agree_with_an_array)
{
	struct pp_ranges *ranges = pp_ranges_new(count_get, count_put);
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	uint64_t owners[300] = {};

	for (uint64_t id = 1; id <= 2000; id++) {
		struct pp_range range = { .start = g_rand_int_range(random, 0, 250), .origin = id };

		range.end = range.start + g_rand_int_range(random, 1, 50);
		references++;
		pp_ranges_add(ranges, &range);
		for (uint64_t addr = 0; addr < G_N_ELEMENTS(owners); addr++) {
			const struct pp_range *found = pp_ranges_find(ranges, addr);

			if (range.start <= addr && addr < range.end)
				owners[addr] = id;
			if ((found ? found->origin : 0) != owners[addr])
				ck_abort_msg("range %lu, address %lu", id, addr);
		}
		ck_assert_int_eq(references, pp_ranges_count(ranges));
	}
	pp_ranges_free(ranges);
	ck_assert_int_eq(references, 0);
}
END_TEST

START_TEST(demangles)
{
	static const char *const cases[][2] = {
		{ "main", "main" },
		{ "_ZN3app6WorkerIiE3runEPKc", "app::Worker<int>::run" },
		{ "_ZN3app3runEv.cold", "app::run" },
		{ "_ZN3app6worker3run17h0123456789abcdefE", "app::worker::run" },
		{ "_ZN3app3run28_$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcdefE",
		  "app::run::{{closure}}" },
		{ "_RNvNtCs1234_3app6worker3run", "app::worker::run" },
		{ "memcpy@@GLIBC_2.14", "memcpy" },
		{ "_ZNSo5flushEv@GLIBCXX_3.4", "std::ostream::flush" },
		{ "example.org/x@v1.F", "example.org/x@v1.F" },
		{ "_Zbroken", "_Zbroken" },
		{ "_RNvB_1a", "_RNvB_1a" },
	};
	char out[PP_NAME_MAX];

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		ck_assert_str_eq(pp_demangle(cases[i][0], out), cases[i][1]);
}
END_TEST

START_TEST(demangles_long_names_and_cuts_explosive_ones)
{
	g_autofree char *filler = g_strnfill(2000, 'x');
	g_autofree char *lengthy = g_strdup_printf("_ZN3app2000%sEv", filler);
	g_autoptr(GString) bomb = g_string_new("_Z1fI1AIiiE");
	char out[PP_NAME_MAX];

	ck_assert_str_eq(pp_demangle(lengthy, out) + strlen("app::"), filler);
	/* Each argument names the one before it twice. */
	for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTUVWXY"; *digit; digit++)
		g_string_append_printf(bomb, "S0_IS%c_S%c_E", *digit, *digit);
	g_string_append(bomb, "Evv");
	ck_assert_int_eq(strlen(pp_demangle(bomb->str, out)), PP_NAME_MAX - 1);
	ck_assert(g_str_has_prefix(out, "f<A<int, int>, A<A<int, int>, A<int, int> >"));
}
END_TEST

static void append(int fd, const char *text)
{
	ck_assert_int_eq(write(fd, text, strlen(text)), strlen(text));
}

static struct pp_kallsyms *kallsyms_of(const char *text)
{
	int fd = memfd_create("kallsyms", 0);
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);

	append(fd, text);
	return pp_kallsyms_read(path);
}

START_TEST(kernel_symbols_end_where_code_does)
{
	struct pp_kallsyms *table = kallsyms_of("0000000000000000 A fixed_percpu_data\n"
						"ffffffff81000000 T _stext\n"
						"ffffffff81000100 t __do_sys_pause\n"
						"ffffffff81000100 T sys_pause\n"
						"ffffffff81000200 T _etext\n"
						"ffffffff82000000 D jiffies\n"
						"ffffffffc0200000 t second\t[late]\n"
						"ffffffffc0102000 t last\t[early]\n"
						"ffffffffc0100000 t first\t[early]\n");
	struct pp_kernel_symbol symbol;

	ck_assert(pp_kallsyms_find(table, 0xffffffff810001ff, &symbol));
	ck_assert_str_eq(symbol.name, "sys_pause");
	ck_assert_ptr_null(symbol.module);
	ck_assert(pp_kallsyms_find(table, 0xffffffffc0101010, &symbol));
	ck_assert_str_eq(symbol.name, "first");
	ck_assert_str_eq(symbol.module, "[early]");
	ck_assert(!pp_kallsyms_find(table, 0x1000, &symbol));
	ck_assert(!pp_kallsyms_find(table, 0xffffffff81000200, &symbol));
	ck_assert(!pp_kallsyms_find(table, 0xffffffff82000008, &symbol));
	ck_assert(pp_kallsyms_find(table, 0xffffffffc0102fff, &symbol));
	ck_assert(!pp_kallsyms_find(table, 0xffffffffc0103000, &symbol));
	ck_assert(!pp_kallsyms_find(table, 0xffffffffc0180000, &symbol));

	table = kallsyms_of("0000000000000000 T _stext\n0000000000000000 T sys_pause\n");
	ck_assert(!pp_kallsyms_find(table, 0xffffffff810001ff, &symbol));
}
END_TEST

UNIT_MAIN("names", ranges_agree_with_an_array, demangles,
	  demangles_long_names_and_cuts_explosive_ones, kernel_symbols_end_where_code_does)
