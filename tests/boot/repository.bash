# A git repository with a small program in it, for the tests of `compare` and of the action.
export GIT_AUTHOR_NAME=test GIT_AUTHOR_EMAIL=test@example.invalid
export GIT_COMMITTER_NAME=test GIT_COMMITTER_EMAIL=test@example.invalid
export GIT_CONFIG_GLOBAL=/dev/null
export BUILD='nasm -f elf64 app.asm -o app.o && ld app.o -o app'

# write_app TURNS: the function `parse` takes 2 * TURNS + 2 instructions, and `print` 100,002.
write_app() {
    cat >app.asm <<END
global _start:function (parse - _start), parse:function (print - parse), print:function (end - print)
_start: call parse
        call print
        mov eax, 231
        xor edi, edi
        syscall
parse:  mov ecx, $1
.turn:  dec ecx
        jnz .turn
        ret
print:  mov ecx, 50000
.turn:  dec ecx
        jnz .turn
        ret
end:
END
}

commit_app() {
    write_app "$1"
    git add app.asm
    git commit -qm "$1 turns"
}
