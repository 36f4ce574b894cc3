# SPDX-License-Identifier: GPL-2.0-only
# The program that tests the module from inside a guest.

MODULE_LAB := $(patsubst %.c,$(O)/%.o,tests/workloads/module_lab.c $(wildcard tests/module/*.c))

$(O)/workloads/module_lab: $(MODULE_LAB) $(O)/user/record/module/client.o $(O)/user/perf/abi/pmu.o
	$(call say,LINK)
	@mkdir -p $(@D)
	$(Q)$(CC) $(CFLAGS) $(ALL_LDFLAGS) -o $@ $^ $(LIB_LIBS)

-include $(MODULE_LAB:.o=.d)
