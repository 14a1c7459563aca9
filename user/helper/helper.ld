/* One flat, read-only image at HELPER_CODE_VADDR. */
SECTIONS {
    . = 0x7fffff000000;
    .text : { KEEP(*(.entries)) *(.text .text.* .rodata .rodata.*) }
    /DISCARD/ : { *(.data .data.* .bss .eh_frame .note.* .comment) }
}
