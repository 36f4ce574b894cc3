// SPDX-License-Identifier: GPL-2.0-only
/* usage: module_lab SCENARIO [ARGUMENT]...  Runs a scenario from tests/module, in a guest. */
#include "../module/lab.h"

static struct scenario *scenarios;

void scenario_register(struct scenario *scenario)
{
	scenario->next = scenarios;
	scenarios = scenario;
}

int main(int argc, char **argv)
{
	for (const struct scenario *each = scenarios; each && argc > 1; each = each->next) {
		if (!strcmp(each->name, argv[1])) {
			each->run(argc - 1, argv + 1);
			return 0;
		}
	}
	fputs("usage: module_lab SCENARIO [ARGUMENT]...\n", stderr);
	for (const struct scenario *each = scenarios; each; each = each->next)
		fprintf(stderr, "  %s\n", each->name);
	return 2;
}
