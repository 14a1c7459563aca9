; The ring-3 helper (user/helper/), in pages of its own.
global helper_image, helper_image_end

section .rodata align=4096
helper_image:
    incbin "helper.bin"
    align 4096, db 0
helper_image_end:
