/* One segment, so that QEMU's -kernel can load it as a flat image, inside one large page. */
KERNEL_VADDR = 0xffffffff80000000;
load_paddr = 2M;

/* kexec jumps to ELF's entry with paging off, so that is a physical address. */
ENTRY(entry_paddr)
PHDRS { image PT_LOAD; notes PT_NOTE; }

SECTIONS {
    . = KERNEL_VADDR;
    .text : AT(load_paddr) { KEEP(*(.boot)) *(.text .text.*) } :image
    .notes : { KEEP(*(.note.Xen)) } :image :notes
    .rodata : { *(.rodata .rodata.*) } :image
    .data : { *(.data .data.*) }
    load_end_paddr = . - KERNEL_VADDR + load_paddr;

    /* Aligned here and not in C, which would move the image in the file: a Multiboot 1 header must lie in the file's first 8 KiB. */
    .percpu_areas ALIGN(64K) : { *(.bss.percpu_areas) }
    .bss : { *(.bss .bss.*) *(COMMON) }
    image_end = .;
    /DISCARD/ : { *(.eh_frame .note.* .comment) }
}

bss_end_paddr = image_end - KERNEL_VADDR + load_paddr;
entry_paddr = boot_entry - KERNEL_VADDR + load_paddr;
pvh_paddr = pvh_entry - KERNEL_VADDR + load_paddr;
uefi_paddr = uefi_entry - KERNEL_VADDR + load_paddr;
ASSERT(image_end - KERNEL_VADDR <= 2M, "the kernel has outgrown its large page")
