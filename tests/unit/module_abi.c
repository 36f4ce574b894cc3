// SPDX-License-Identifier: GPL-2.0-only
/* The numbers of the module's ABI, as released. Add lines here; never change one. */
#include <stddef.h>

#include "uapi/parprof.h"
#include "unit.h"

#define PIN(name, value) ck_assert_uint_eq(name, value)

START_TEST(events)
{
	ck_assert_str_eq(PARPROF_PMU_NAME, "parprof");
	PIN(PARPROF_PMU_FIXED_TYPE, 0x70617270);
	PIN(PARPROF_CONFIG_EVENT, 0xff);
	PIN(PARPROF_CONFIG_GLOBAL, 0x100);
	PIN(PARPROF_CONFIG_SUM, 0x200);
	PIN(PARPROF_UNKNOWN, 0xffffffffffffffff);
	PIN(PARPROF_EVENT_wall, 0);
	PIN(PARPROF_EVENT_running, 1);
	PIN(PARPROF_EVENT_parallelism, 2);
	PIN(PARPROF_EVENT_level, 3);
	PIN(PARPROF_EVENT_stall, 4);
	PIN(PARPROF_EVENT_code_page_size, 5);
	PIN(PARPROF_EVENT_data_page_size, 6);
	PIN(PARPROF_EVENT_vma_dirty_pages, 7);
	PIN(PARPROF_EVENT_bpf, 8);
}
END_TEST

START_TEST(note)
{
	PIN(sizeof(struct parprof_note), 32);
	PIN(offsetof(struct parprof_note, flags), 0);
	PIN(offsetof(struct parprof_note, ip), 8);
	PIN(offsetof(struct parprof_note, addr), 16);
	PIN(offsetof(struct parprof_note, value), 24);
	PIN(PARPROF_NOTE_VALID, 1);
	PIN(PARPROF_NOTE_ADDR, 2);
	PIN(PARPROF_NOTE_VALUE, 4);
}
END_TEST

START_TEST(commands)
{
	ck_assert_str_eq(PARPROF_GENL_NAME, "parprof");
	PIN(PARPROF_ABI_VERSION, 1);
	PIN(PARPROF_CMD_GET_INFO, 1);
	PIN(PARPROF_CMD_NEW_CONTEXT, 2);
	PIN(PARPROF_CMD_DEL_CONTEXT, 3);
	PIN(PARPROF_CMD_GET_CONTEXT, 4);
	PIN(PARPROF_SCOPE_PROCESSES, 0);
	PIN(PARPROF_SCOPE_THREADS, 1);
	PIN(PARPROF_SCOPE_CGROUP, 2);
	PIN(PARPROF_SCOPE_SYSTEM, 3);
	PIN(PARPROF_F_ON_EXEC, 1);
	PIN(PARPROF_FEATURE_CGROUP, 1);
	PIN(PARPROF_FEATURE_NOTE, 2);
	PIN(PARPROF_FEATURE_FAULTS, 4);
}
END_TEST

START_TEST(attributes)
{
	PIN(PARPROF_A_PAD, 1);
	PIN(PARPROF_A_ABI, 2);
	PIN(PARPROF_A_VERSION, 3);
	PIN(PARPROF_A_FEATURES, 4);
	PIN(PARPROF_A_EVENTS, 5);
	PIN(PARPROF_A_PMU_TYPE, 6);
	PIN(PARPROF_A_CONTEXTS, 7);
	PIN(PARPROF_A_MEMBERS, 8);
	PIN(PARPROF_A_MISSED, 9);
	PIN(PARPROF_A_ID, 10);
	PIN(PARPROF_A_SCOPE, 11);
	PIN(PARPROF_A_FLAGS, 12);
	PIN(PARPROF_A_PIDS, 13);
	PIN(PARPROF_A_CGROUP_FD, 14);
	PIN(PARPROF_A_CGROUP_ID, 15);
	PIN(PARPROF_A_OWNER, 16);
	PIN(PARPROF_A_START, 17);
	PIN(PARPROF_A_NOW, 18);
	PIN(PARPROF_A_LEVEL, 19);
	PIN(PARPROF_A_LEVEL_TIMES, 20);
	PIN(PARPROF_A_SWITCHES, 21);
	PIN(PARPROF_A_CGROUP_SWITCHES, 22);
	PIN(PARPROF_A_THREADS, 23);
	PIN(PARPROF_A_THREADS_SEEN, 24);
}
END_TEST

UNIT_MAIN("module_abi", events, note, commands, attributes)
