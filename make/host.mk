# The ringside command and the emulated PMU.
HOST_PACKAGES := glib-2.0 jansson libdw libelf liblz4 libzstd zlib
HOST_CPPFLAGS = -D_GNU_SOURCE -I$(B)/generated \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(HOST_PACKAGES)))
HOST_LIBS = $(shell pkg-config --libs $(HOST_PACKAGES)) -lpfm -lZydis -liberty -lm
LIB_SOURCES := $(call sources,abi/*.c lib/*.c lib/*/*.c)
HOST_SOURCES := $(call sources,host/*.c host/*/*.c)
EMU_SOURCES := $(call sources,emu/*.c)
# What the host may know of the emulated PMU: its CPUs, quirks and events.
EMU_CATALOG := $(call sources,emu/catalog*.c)

$(B)/host/%.o: %.c
	@mkdir -p $(@D)
	$(Q)$(CC) $(COMMON_CFLAGS) $(WARNINGS) $(HOST_CPPFLAGS) -O2 -c $< -o $@

$(B)/generated/syscall_names.inc:
	@mkdir -p $(@D)
	$(Q)echo '#include <asm/unistd_64.h>' | $(CC) -E -dM - \
		| sed -n 's/^#define __NR_\([a-z0-9_]*\) \([0-9]*\)$$/[\2] = "\1",/p' | sort > $@

$(B)/host/host/decode/job.o $(B)/sanitized/host/decode/job.o: $(B)/generated/syscall_names.inc

$(B)/ringside: $(patsubst %.c,$(B)/host/%.o,$(HOST_SOURCES) $(LIB_SOURCES) $(EMU_CATALOG))
	$(Q)$(CC) $^ $(HOST_LIBS) -o $@

# Tallies are cleared at each access to a counter, and are too short for REP STOS to pay.
EMU_OPTIMISE := -O2 -flto -mstringop-strategy=unrolled_loop

$(B)/plugin/%.o: %.c
	@mkdir -p $(@D)
	$(Q)$(CC) $(COMMON_CFLAGS) $(WARNINGS) -D_GNU_SOURCE $(EMU_OPTIMISE) -fPIC -fvisibility=hidden \
		-c $< -o $@

$(ASSETS)/ringside-pmu.so: $(patsubst %.c,$(B)/plugin/%.o,$(EMU_SOURCES) \
		$(filter lib/model/% lib/x86/%,$(LIB_SOURCES)))
	@mkdir -p $(@D)
	$(Q)$(CC) $(EMU_OPTIMISE) -shared $^ -o $@

all: $(B)/ringside $(ASSETS)/ringside-pmu.so
