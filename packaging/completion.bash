# Bash completion for ringside. Commands, options and their choices of value are read from its help.
# shellcheck shell=bash

_ringside_words() {
    local program=$1 command=${COMP_WORDS[1]} current=$2 previous=$3 choices
    choices=$("$program" "$command" --help-all 2>/dev/null | awk -v name="$previous" '$1 == name { print $2 }')
    if [ "$COMP_CWORD" -eq 1 ]; then
        echo --help --version
        "$program" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p'
    elif [[ $previous == --machine ]]; then
        echo auto kvm translated emulated tcg
    elif [[ $previous == -* && $choices == *'|'* ]]; then
        echo "${choices//|/ }"
    elif [[ $previous == -e || $previous == --event || $previous == --trigger ]]; then
        "$program" events 2>/dev/null | grep -o '^ *[a-zA-Z][^ ]*  '
    elif [[ $current == -* ]]; then
        "$program" "$command" --help-all 2>/dev/null | sed -nE 's/^  (-., |    )(-[^ ]+).*/\2/p'
    elif [[ $command == run && $previous != -* ]]; then
        "$program" run --list | grep -oE '^[a-z][a-z0-9-]*'
    fi
}

_ringside() {
    local i
    for ((i = 2; i < COMP_CWORD; i++)); do
        if [[ ${COMP_WORDS[i]} == -- ]]; then
            ((i + 1 == COMP_CWORD)) && mapfile -t COMPREPLY < <(compgen -c -- "$2")
            return
        fi
    done
    mapfile -t COMPREPLY < <(compgen -W "$(_ringside_words "$@")" -- "$2")
}

complete -o default -F _ringside ringside
