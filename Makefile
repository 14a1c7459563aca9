# Builds everything into build/. `make run` and `make test` install missing packages first; plain
# `make` never does.
VERSION := $(file < VERSION)
B := build
ASSETS := $(B)/assets
JOBS := $(shell nproc)
# The tests and the lint make warnings errors. A user's build must survive a newer compiler's.
WARNINGS = -Wall -Wextra $(WERROR)
COMMON_CFLAGS := -std=gnu11 -I. -g -ffile-prefix-map=$(subst $() ,\ ,$(CURDIR))=. -MMD -MP \
	-DRINGSIDE_VERSION='"$(VERSION)"'
SUBMAKE = $(MAKE) --no-print-directory -j$(JOBS)

# `make V=1` shows the commands.
Q := $(if $(V),,@)
sources = $(sort $(wildcard $(1)))

.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all clean
all:

# These define what the others use.
FIRST_PARTS := make/host.mk make/kernel.mk make/runtime.mk make/unit.mk
include $(FIRST_PARTS) $(filter-out $(FIRST_PARTS),$(call sources,make/*.mk))

clean:
	rm -rf $(B)

-include $(shell find $(B) -name debian -prune -o -name '*.d' -print 2>/dev/null)
