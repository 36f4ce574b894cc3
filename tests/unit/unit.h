/* SPDX-License-Identifier: GPL-2.0-only */
/* The main() of a Check program: UNIT_MAIN("suite", first_test, second_test...) */
#ifndef PP_TESTS_UNIT_H
#define PP_TESTS_UNIT_H

#include <check.h>

static inline int unit_run(const char *name, const TTest *const *tests)
{
	Suite *suite = suite_create(name);
	TCase *all = tcase_create(name);
	SRunner *runner;
	int failed;

	while (*tests)
		tcase_add_test(all, *tests++);
	suite_add_tcase(suite, all);
	runner = srunner_create(suite);
	srunner_run_all(runner, CK_ENV);
	failed = srunner_ntests_failed(runner);
	srunner_free(runner);
	return failed != 0;
}

#define UNIT_MAIN(name, ...)                                                   \
	int main(void)                                                         \
	{                                                                      \
		return unit_run(name, (const TTest *[]){ __VA_ARGS__, NULL }); \
	}

#endif
