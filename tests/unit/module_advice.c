// SPDX-License-Identifier: GPL-2.0-only
/* The advice about a module that answered. tests/vm/test_install.py covers those that did not. */
#include <errno.h>
#include <glib.h>
#include <string.h>

#include "record/module/advice.h"
#include "unit.h"

START_TEST(same_release_needs_no_advice)
{
	ck_assert_ptr_null(pp_module_advice(0, &(struct ppnl_info){ .version = PP_VERSION }));
}
END_TEST

START_TEST(only_another_abi_is_called_unusable)
{
	const struct ppnl_info older = { .version = "0.9.0" };
	g_autofree char *notice = pp_module_advice(0, &older);
	g_autofree char *refusal = pp_module_advice(-EPROTONOSUPPORT, &older);

	ck_assert(strstr(notice, "0.9.0") && strstr(notice, "rmmod") && !strstr(notice, "cannot"));
	ck_assert(strstr(refusal, "0.9.0") && strstr(refusal, "rmmod") &&
		  strstr(refusal, "cannot"));
}
END_TEST

START_TEST(other_errors_are_named)
{
	g_autofree char *advice = pp_module_advice(-ENOMEM, NULL);

	ck_assert_ptr_nonnull(strstr(advice, strerror(ENOMEM)));
}
END_TEST

UNIT_MAIN("module_advice", same_release_needs_no_advice, only_another_abi_is_called_unusable,
	  other_errors_are_named)
