# SPDX-License-Identifier: GPL-2.0-only
# Builds the module: make -C /lib/modules/$(uname -r)/build M=$PWD

pp-sources = $(patsubst $(src)/%,%,$(sort $(wildcard $(addprefix $(src)/,$(1)))))

obj-m := parprof.o
parprof-y := $(patsubst %.c,%.o,$(call pp-sources,module/main.c module/core/*.c \
	module/pmu/*.c module/pmu/events/*.c module/netlink/*.c))
ccflags-y := -I$(src)/include -I$(src)/module -I$(obj)/module

# Stable and vendor kernels change signatures, so a version number proves nothing. Each file in
# module/features that compiles defines PP_HAVE_<ITS NAME> for compat.h.
define filechk_pp_features
	for file in $(call pp-sources,module/features/*.c); do \
		if $(CC) $(c_flags) -Werror=incompatible-pointer-types -fsyntax-only \
				$(src)/$$file 2>/dev/null; then \
			echo "#define PP_HAVE_$$(basename $$file .c | tr a-z A-Z)"; \
		fi; \
	done
endef

$(obj)/module/features.h: FORCE
	$(call filechk,pp_features)

$(addprefix $(obj)/,$(parprof-y)): $(obj)/module/features.h
clean-files := module/features.h
