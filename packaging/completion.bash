# Bash completion for opscope. Commands and options are parsed from --help; other words complete as file names.

_opscope() {
    local current=${COMP_WORDS[COMP_CWORD]} command=() words
    case ${COMP_WORDS[COMP_CWORD - 1]} in
        --precision) words="fp16 bf16 fp32 fp64" ;;
        --by) words="node operator module" ;;
        *)
            if [[ $current == -* ]]; then
                ((COMP_CWORD > 1)) && command=("${COMP_WORDS[1]}")
                words=$("$1" "${command[@]}" --help 2>/dev/null | sed -nE 's/^ +(-[a-z], +)?(--[a-z-]+).*/\2/p')
            elif ((COMP_CWORD == 1)); then
                words=$("$1" --help | sed -nE 's/^  ([a-z]+) .*/\1/p')
            fi
            ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -F _opscope opscope
