# Copies a Dockerfile from standard input, with the image $1 in its last FROM and the instruction $2 after every
# FROM. Either may be empty. It uses only the shell, because a buildah image need not have awk or sed.
edit_dockerfile() (
    set -f
    image=$1 addition=$2 escape='\' bom=$(printf '\357\273\277')
    # The latest FROM and what follows it, the unfinished instruction and its lines, and the open here-documents.
    from='' stage='' instruction='' lines='' markers=''
    print_stage() {
        if [ -n "$from" ]; then printf '%s\n' "$from" ${addition:+"$addition"}; fi
        printf %s "$stage"
    }
    while IFS= read -r line || [ -n "$line" ]; do
        line=${line#"$bom"}
        lines="$lines$line
"
        line=${line%"${line##*[![:space:]]}"}
        bare=${line#"${line%%[![:space:]]*}"}
        if [ -n "$markers" ]; then
            case ${markers%% *} in "$line" | "-$bare") markers=${markers#* } ;; esac
            bare=
        fi
        case $bare in
        '#'*[Ee][Ss][Cc][Aa][Pp][Ee]*=*'`') if [ -z "$from$instruction" ]; then escape='`'; fi ;;
        '#'* | '') ;;
        *"$escape") instruction=$instruction${line%?} ;;
        *)
            set -- $instruction$line
            instruction=
            case $1 in
            [Ff][Rr][Oo][Mm])
                print_stage
                from=$* stage='' lines=''
                ;;
            [Rr][Uu][Nn] | [Cc][Oo][Pp][Yy] | [Aa][Dd][Dd])
                for word; do
                    case $word in '<<'[!\<]* | [0-9]'<<'[!\<]*)
                        markers="$markers$(IFS=\"\'; printf %s ${word#*<<}) " ;;
                    esac
                done
                ;;
            esac
            ;;
        esac
        if [ -z "$instruction" ]; then stage=$stage$lines lines=''; fi
    done
    if [ -z "$from" ] || [ -n "$markers" ]; then
        echo "error: the Dockerfile has no FROM, or a here-document without an end" >&2
        exit 1
    fi
    set -- $from
    from=$1
    shift
    for word; do
        case $word in --*) ;; *) word=${image:-$word} image='' ;; esac
        from="$from $word"
    done
    stage=$stage$lines
    print_stage
)

