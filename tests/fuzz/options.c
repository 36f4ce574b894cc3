// SPDX-License-Identifier: GPL-2.0-only
/* Every parser of option values, on the same text. */
#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "cli/select.h"
#include "record/source/leader.h"
#include "record/target/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = g_strndup((const char *)data, size);
	g_autofree char *printable = pp_text_printable(text);
	struct pp_filter_options options = {};
	struct pp_target target = {};
	uint64_t number;
	double percent;

	if (!g_utf8_validate(printable, -1, NULL) || strpbrk(printable, "\033\n\r"))
		abort();
	if (pp_parse_count(text, 3, 1000, &number) && (number < 3 || number > 1000))
		abort();
	if (pp_parse_time(text, 1000, &number))
		pp_format_time(number);
	if (pp_parse_percent("option", text, &percent) && (!isfinite(percent) || percent < 0))
		abort();
	pp_text_suggest(text, pp_leader_names());
	pp_leader_is_raw(text);
	for (int key = PP_OPT_TIME; key <= PP_OPT_WHERE; key++)
		pp_take_filter_option(&options, key, text);
	pp_take_filter_option(&options, PP_OPT_SYMBOLS, text);
	pp_filter_clear(&options.filter);
	pp_target_add_pids(&target, PP_TARGET_THREADS, text);
	pp_target_clear(&target);
	return 0;
}
