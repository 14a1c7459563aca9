# The translator that the kernel carries, and the CPUs that it can show.
TRANSLATOR_SOURCES := $(call sources,user/translator/*.c user/translator/*.asm) abi/record.c \
	$(call sources,lib/x86/*.c lib/model/*.c) lib/memory.asm

$(K)/translator.bin: user/translator/translator.ld \
		$(call objects_in,$(K)/helper,$(TRANSLATOR_SOURCES))
	$(Q)$(CROSS_COMPILE)ld -z noexecstack --gc-sections --no-warn-rwx-segments -T $^ \
		-o $(@:.bin=.elf)
	$(Q)$(CROSS_COMPILE)objcopy -O binary $(@:.bin=.elf) $@

$(K)/kernel/engine/translator_image.o: $(K)/translator.bin

$(ASSETS)/cpuid.tsv: host/plan/cpuid.tsv
	@mkdir -p $(@D)
	$(Q)cp $< $@

all: $(ASSETS)/cpuid.tsv

$(B)/unit/decode_test: HOST_LIBS += -lZydis
