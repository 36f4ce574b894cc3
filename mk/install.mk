# SPDX-License-Identifier: GPL-2.0-only
# Installs the tool with its manual and completions, and the module through DKMS.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
MANDIR ?= $(PREFIX)/share/man
BASHDIR ?= $(PREFIX)/share/bash-completion/completions
ZSHDIR ?= $(PREFIX)/share/zsh/site-functions
KERNEL ?= $(shell uname -r)
# The manual and completions quote --help. A cross build names a parprof that runs here.
HELP_FROM ?= $(O)/parprof

MANUAL := $(patsubst man/%.in,$(O)/man/%,$(wildcard man/*.1.in))
# DKMS looks nowhere else, whatever the prefix.
MODULE_SOURCE := /usr/src/parprof-$(VERSION)

.PHONY: man completions install uninstall install-module-source install-dkms uninstall-dkms
man: $(MANUAL)
completions: $(O)/completions/parprof.bash $(O)/completions/parprof.zsh

$(O)/help-table: scripts/help-table $(HELP_FROM)
	$(call say,GEN)
	$(Q)$^ >$@

$(O)/man/%: man/%.in man/fill.awk $(O)/help-table
	$(call say,GEN)
	@mkdir -p $(@D)
	$(Q)awk -v page=$(basename $*) -v version=$(VERSION) -f man/fill.awk \
		-v date=$$(date -u +%F $(SOURCE_DATE_EPOCH:%=-d @%)) $(O)/help-table $< >$@

$(O)/completions/%: completions/% $(O)/help-table
	$(call say,GEN)
	@mkdir -p $(@D)
	$(Q)sed -e '/^@TABLE@$$/{r $(O)/help-table' -e 'd}' $< >$@

install: $(O)/parprof man completions
	install -D -m 755 $(O)/parprof "$(DESTDIR)$(BINDIR)/parprof"
	install -D -m 644 -t "$(DESTDIR)$(MANDIR)/man1" $(MANUAL)
	install -D -m 644 $(O)/completions/parprof.bash "$(DESTDIR)$(BASHDIR)/parprof"
	install -D -m 644 $(O)/completions/parprof.zsh "$(DESTDIR)$(ZSHDIR)/_parprof"

uninstall:
	rm -f "$(DESTDIR)$(BINDIR)/parprof" "$(DESTDIR)$(BASHDIR)/parprof" \
		"$(DESTDIR)$(ZSHDIR)/_parprof" \
		$(foreach page,$(notdir $(MANUAL)),"$(DESTDIR)$(MANDIR)/man1/$(page)")

# Leaves out what a build of the module in this tree has put beside its sources.
install-module-source:
	$(Q)find dkms.conf Kbuild module include -type f ! -name '.*' ! -name '*.o' ! -name '*.mod*' \
		-exec install -D -m 644 {} "$(DESTDIR)$(MODULE_SOURCE)/{}" ';'
	$(Q)install -m 755 scripts/dkms-hook "$(DESTDIR)$(MODULE_SOURCE)"
	$(Q)test ! -e /etc/debian_version || for hooks in postinst.d header_postinst.d; do \
		install -d "$(DESTDIR)/etc/kernel/$$hooks" && \
		ln -sf $(MODULE_SOURCE)/dkms-hook "$(DESTDIR)/etc/kernel/$$hooks/parprof" || exit; \
	done

install-dkms:
	$(if $(DESTDIR),$(error install-dkms changes this system; with DESTDIR, use install-module-source))
	$(Q)scripts/dkms-setup clear-for $(KERNEL)
	$(Q)$(MAKE) --no-print-directory install-module-source
	$(Q)scripts/dkms-setup build $(VERSION) $(KERNEL)

uninstall-dkms:
	$(if $(DESTDIR),$(error uninstall-dkms changes this system, and takes no DESTDIR))
	$(Q)scripts/dkms-setup remove
