# SPDX-License-Identifier: GPL-2.0-only
# Generated parts of the exports: protobuf packers, and the HTML page as bytes to include.

PROTOC ?= protoc
PROTOS := $(patsubst user/view/export/%.proto,$(O)/gen/%.pb-c,$(wildcard user/view/export/*.proto))
GENERATED += $(PROTOS:=.h) $(O)/gen/page.inc
OBJECTS += $(PROTOS:=.o)
.SECONDARY: $(PROTOS:=.c)

$(O)/gen/%.pb-c.c $(O)/gen/%.pb-c.h: user/view/export/%.proto
	$(call say,PROTO)
	@mkdir -p $(@D)
	$(Q)$(PROTOC) --proto_path=$(<D) --c_out=$(@D) $<

$(O)/gen/%.pb-c.o: $(O)/gen/%.pb-c.c
	$(call say,CC)
	$(Q)$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -c -o $@ $<

# A page that stands alone cannot import, so its modules become one. main.js comes last, because
# it is the only one that runs at once.
PAGE_MAIN := user/view/html/main.js
$(O)/gen/page.js: $(filter-out $(PAGE_MAIN),$(sort $(wildcard user/view/html/*.js))) $(PAGE_MAIN)
	@mkdir -p $(@D)
	$(Q)sed '/^import /d' $^ >$@

$(O)/gen/page.inc: user/view/html/page.html user/view/html/page.css $(O)/gen/page.js
	$(call say,EMBED)
	$(Q)sed -e '/^@STYLE@$$/r $(word 2,$^)' -e '/^@SCRIPT@$$/r $(word 3,$^)' \
		-e '/^@\(STYLE\|SCRIPT\)@$$/d' $< | od -An -v -tu1 | sed 's/[0-9]\+/&,/g' >$@
