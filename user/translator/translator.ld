/* A flat, read-only image at TRANSLATOR_IMAGE_VADDR. Its variables follow the control block. */
SECTIONS {
    . = 0x200000000000;
    .text : { KEEP(*(.entry)) *(.text .text.* .rodata .rodata.* .data.rel.ro*) }
    . = 0x200000300000 + 8K;
    .bss (NOLOAD) : {
        . += 16K;
        stack_top = .;
        KEEP(*/dispatch.o(.bss.context))
        KEEP(*/switch.o(.bss))
        cleared_start = .;
        *(.bss .bss.*)
        cleared_end = .;
    }
    /DISCARD/ : { *(.data .data.* .eh_frame .note.* .comment) }
}
