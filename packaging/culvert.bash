# bash completion for culvert. The commands and options are read from culvert --help.
# shellcheck shell=bash

_culvert_words() {
    mapfile -t COMPREPLY < <(compgen -W "$1" -- "${COMP_WORDS[COMP_CWORD]}")
}

_culvert() {
    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} help
    help=$("$1" --help 2>/dev/null)
    COMPREPLY=()
    if [ "$COMP_CWORD" = 1 ]; then
        _culvert_words "$(sed -n 's/^  culvert \([a-z]\+\).*/\1/p' <<<"$help" | sort -u) --help --version"
    elif [ "$COMP_CWORD" = 2 ] && [ "$before" = eval ]; then
        _culvert_words "jsonpath handlebars gotemplate jolt js tengo"
    elif [[ $word == -* && ${COMP_WORDS[1]} == eval ]]; then
        _culvert_words -f
    elif [[ $word == -* ]]; then
        _culvert_words "$(sed -n 's/^  \(-[-a-zA-Z]*\).*/\1/p' <<<"$help")"
    elif [[ $help == *$'\n'"  $before DIR "* ]]; then
        compopt -o dirnames 2>/dev/null
    else
        compopt -o default 2>/dev/null
    fi
}

complete -F _culvert culvert
