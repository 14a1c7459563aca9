; The translator (user/translator/), in pages of its own.
global translator_image, translator_image_end

section .rodata align=4096
translator_image:
    incbin "translator.bin"
    align 4096, db 0
translator_image_end:
