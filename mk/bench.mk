# SPDX-License-Identifier: GPL-2.0-only
# Measurements. docs/performance.md and docs/study.md say what they print.

.PHONY: bench study bench-programs bench-setup
PERF ?= perf

bench-setup:
	$(Q)scripts/install-packages build demo bench test-vm
	$(Q)$(MAKE) --no-print-directory $(JOBS) all workloads bench-programs

bench: bench-setup
	$(Q)cd tests && $(PYTHON) -B -m bench --perf '$(if $(findstring /,$(PERF)),$(abspath $(PERF)),$(PERF))' $(BENCH)

study: bench-setup
	$(Q)cd tests && $(PYTHON) -B -m bench.study

bench-programs: $(O)/bench/mechanisms $(O)/tests/bench/mechanisms_side.o

$(O)/bench/mechanisms: $(O)/tests/bench/mechanisms.o $(O)/libparprof.a
	$(call say,LINK)
	@mkdir -p $(@D)
	$(Q)$(CC) $(CFLAGS) $(ALL_LDFLAGS) -o $@ $^ $(LIB_LIBS)

-include $(wildcard $(O)/tests/bench/*.d)
