# Completes nbv in fish, by asking nbv. Its answers are quoted, and never evaluated.
function __nbv_complete
    set -l program (commandline -opc)[1]
    set program (string replace -r '^~/' "$HOME/" -- $program)
    command -q $program; or return
    set -l before (commandline -cp | string collect)
    set -l candidates (command $program __complete "$before" '' 2>/dev/null </dev/null)
    if test "$candidates" = :files
        set -l word (commandline -ct)
        set -l flag (string match -r -- '^--[^=]*=' $word)
        printf '%s\n' "$flag"(__fish_complete_path (string replace -r -- '^--[^=]*=' '' "$word"))
    else
        string join \n -- $candidates
    end
end

complete -c nbv -f -a '(__nbv_complete)'
