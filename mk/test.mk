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
	$(Q)$(MAKE) --no-print-directory $(JOBS) all workloads units

lint: generated
	$(Q)BPF_CFLAGS='$(BPF_CFLAGS)' scripts/lint $(ALL_CPPFLAGS)

# Tests that record on this machine want its CPUs to themselves. Guests can share them.
PYTEST = $(PYTHON) -m pytest -q --tally=$(O)/tally.json
test: test-programs
	$(Q)tests/vm/prepare
	$(Q)$(MAKE) --no-print-directory $(JOBS) fuzzers bench-programs
	$(Q)$(MAKE) --no-print-directory lint
	$(Q)rm -f $(O)/tally.json
	$(Q)$(PYTEST) tests/unit tests/integration; status=$$?; \
		$(PYTEST) -n 2 --dist loadfile --durations=15 tests/vm tests/fuzz && exit $$status

test-quick: test-programs
	$(Q)$(PYTHON) -m pytest tests/unit tests/integration

# Not part of `make test`: sid changes every day, and on some days cannot be installed.
test-sid: test-programs
	$(Q)PARPROF_SUITE=sid $(PYTHON) -m pytest tests/vm/test_toolchains.py
