#compdef culvert
# zsh completion for culvert. The commands and options are read from culvert --help.

local line name value purpose action
local -a match mbegin mend subcommands specs

for line in ${(f)"$(_call_program help ${words[1]} --help)"}; do
    purpose=${line##*  }
    if [[ $line == (#b)'  culvert '([a-z]##)* ]]; then
        [[ -n ${(M)subcommands:#$match[1]:*} ]] || subcommands+=("$match[1]:$purpose")
    elif [[ $line == (#b)'  '(-[-a-zA-Z]##)' '(*) ]]; then
        name=$match[1] value=${${match[2]%%  *}## }
        [[ $purpose == *repeated* ]] && name="*$name"
        case $value in
        FILE | PATH | DEST) action=_files ;;
        DIR) action='_files -/' ;;
        *) action=' ' ;;
        esac
        specs+=("${name}[${purpose//(#m)[][]/\\$MATCH}]${value:+:${value//:/\\:}:$action}")
    fi
done

if ((CURRENT == 2)); then
    subcommands+=('--help:list the commands and options' '--version:print the version')
    _describe command subcommands
    return
fi
shift words
((CURRENT--))
if [[ $words[1] == eval ]]; then
    _arguments '-f[read the source from a file]:file:_files' \
        '1:language:(jsonpath handlebars gotemplate jolt js tengo)' '2:source: '
else
    _arguments $specs '*:file:_files'
fi
