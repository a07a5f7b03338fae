# Completes nbv in bash, by asking nbv. Its answers are quoted, and never evaluated.
_nbv() {
    local before=${COMP_LINE:0:COMP_POINT} head='' candidate
    local word=${before##* }
    # bash replaces only what follows the last = or : of a word.
    [[ $word == *"$2" ]] && head=${word%"$2"}
    # Inside an open quote, bash closes it, and a backslash would stay as it is.
    local quote=''
    [[ $head == *[\"\'] ]] && quote=${head: -1} head=${head%?}
    COMPREPLY=()
    while IFS=$'\t' read -r candidate _; do
        if [[ $candidate == :files ]]; then
            compopt -o default 2>/dev/null
        elif [[ $quote ]]; then
            [[ $candidate == *[\"\'\$\`\\!]* ]] || COMPREPLY+=("${candidate#"$head"}")
        else
            printf -v candidate %q "${candidate#"$head"}"
            COMPREPLY+=("$candidate")
        fi
    done < <(command "${1/#\~\//$HOME/}" __complete "$before" "${COMP_LINE:COMP_POINT}" 2>/dev/null </dev/null)
}

# bash 3 cannot turn to file names for one word only.
if type compopt >/dev/null 2>&1; then
    complete -F _nbv nbv
else
    complete -o default -F _nbv nbv
fi
