# What a person types: run, test, test-full, bench, iso, debug, lint and toolchain. Those that
# install packages build in a second make, which then sees them.
ISO := $(B)/ringside.iso
BOOT_TESTS := $(call sources,tests/boot/*.bats)
TESTS ?= scripts/lint $(BOOT_TESTS) $(UNIT_TESTS) $(FUZZ_REPLAYS)

.PHONY: run iso debug lint test test-programs test-full test-ubsan bench toolchain

lint test test-programs test-full test-ubsan: export WERROR := -Werror

run:
	@scripts/install-packages run
	@$(SUBMAKE) all
	$(B)/ringside run --boot bios

iso: all
	$(B)/ringside run --iso $(ISO)

# Stops at the first instruction and waits for gdb. ARGS is the command to debug.
ARGS ?= run loop
debug: all
	@echo "In another terminal: gdb $(K)/ringside.debug -ex 'target remote $(B)/gdb.socket'" \
		"-ex 'hbreak kernel_main' -ex continue"
	$(B)/ringside $(firstword $(ARGS)) --machine emulated --wait 1h --timeout 1h --qemu-arg -S \
		--qemu-arg -gdb --qemu-arg unix:$(B)/gdb.socket,server=on,wait=off \
		$(wordlist 2,$(words $(ARGS)),$(ARGS))

lint: $(B)/ringside
	@scripts/lint

test-programs: all test-workloads $(filter $(B)/%,$(TESTS))

test:
	@scripts/install-packages test
	@$(SUBMAKE) test-programs
	@scripts/run-tests $(TESTS)

# The boot tests, on a copy of the command whose kernel traps on undefined behaviour.
test-ubsan: all test-workloads
	$(Q)rm -rf $(B)/ubsan/assets && mkdir -p $(B)/ubsan && cp -r $(B)/ringside $(ASSETS) $(B)/ubsan
	@$(SUBMAKE) -W linker.ld KERNEL_UBSAN=1 K=$(B)/ubsan/kernel \
		KERNEL_IMAGE=$(B)/ubsan/assets/ringside.elf kernel
	@SANITIZED=1 RINGSIDE=$(abspath $(B)/ubsan/ringside) scripts/run-tests $(BOOT_TESTS)

test-full:
	@scripts/install-packages full
	@SLOW=1 $(MAKE) --no-print-directory test
	@LIMIT_SECONDS=3600 scripts/run-tests $(call sources,tests/full/*.bats)
	@$(MAKE) --no-print-directory witness test-ubsan
	@for qemu in $(abspath $(SUITE_QEMUS)); do \
		$$qemu --version | head -n 1; RINGSIDE_QEMU=$$qemu scripts/run-tests $(BOOT_TESTS) || exit; \
	done

$(B)/slow-line: $(B)/host/tests/bench/slow-line.o
	$(Q)$(CC) $^ -o $@

$(B)/stretch-log: $(B)/host/tests/bench/stretch-log.o $(B)/host/lib/crc32.o
	$(Q)$(CC) $^ $(HOST_LIBS) -o $@

bench:
	@scripts/install-packages full
	@$(SUBMAKE) all test-workloads witness-guest $(B)/slow-line $(B)/stretch-log
	@tests/bench/run

toolchain:
	@scripts/install-packages toolchain
	@scripts/build-toolchain $(TOOLCHAIN)
