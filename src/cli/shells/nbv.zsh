#compdef nbv

# Completes nbv in zsh, by asking nbv. Its answers are quoted, and never evaluated.
_nbv() {
    local program=${${(Q)words[1]}/#\~\//$HOME/} line
    local before="${(j: :)words[1,CURRENT-1]} $PREFIX" after=" ${(j: :)words[CURRENT+1,-1]}"
    local -a candidates
    for line in ${(f)"$(command $program __complete "$before" "$after" 2>/dev/null </dev/null)"}; do
        if [[ $line == :files ]]; then
            compset -P '--[^=]#='
            _files
            return
        fi
        line=${${line//\\/\\\\}//:/\\:}
        candidates+=("${line/$'\t'/:}")
    done
    _describe nbv candidates
}

if [ "$funcstack[1]" = "_nbv" ]; then
    _nbv "$@"
else
    compdef _nbv nbv
fi
