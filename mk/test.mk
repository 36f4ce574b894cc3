# SPDX-License-Identifier: GPL-2.0-only
# The demo and the tests. Both first install the Debian packages that they lack.

.PHONY: demo test test-quick test-sid test-programs lint
JOBS := $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
test test-quick test-programs: export WERROR := 1

demo:
	$(Q)scripts/install-packages build demo
	$(Q)$(MAKE) --no-print-directory $(JOBS) all
	$(Q)scripts/demo $(O)

test-programs:
	$(Q)scripts/install-packages build demo 'test-*'
	$(Q)$(MAKE) --no-print-directory $(JOBS) all workloads units man completions

lint: generated
	$(Q)BPF_CFLAGS='$(BPF_CFLAGS)' scripts/lint $(ALL_CPPFLAGS)

# The tests on this machine spend half of their time asleep. A guest keeps a CPU busy.
PYTEST = $(PYTHON) -m pytest -q --dist loadfile
HOST_TESTS = -n 4 tests/unit tests/integration tests/fuzz
GUEST_TESTS = -n $(shell nproc) --maxprocesses 8 --durations=15 tests/vm

test: test-programs
	$(Q)tests/vm/prepare
	$(Q)$(MAKE) --no-print-directory $(JOBS) fuzzers bench-programs
	$(Q)$(MAKE) --no-print-directory lint
	$(Q)rm -f $(O)/tally.json
	$(Q)$(PYTEST) --tally=$(O)/tally.json $(HOST_TESTS); status=$$?; \
		$(PYTEST) --tally=$(O)/tally.json $(GUEST_TESTS) && exit $$status

test-quick: test-programs
	$(Q)$(MAKE) --no-print-directory $(JOBS) fuzzers lint
	$(Q)$(PYTEST) $(HOST_TESTS)

# Not part of `make test`: sid changes every day, and on some days cannot be installed.
test-sid: test-programs
	$(Q)PARPROF_SUITE=sid $(PYTHON) -m pytest tests/vm/test_toolchains.py
