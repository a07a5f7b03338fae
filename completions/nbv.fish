# Print an optspec for argparse to handle cmd's options that are independent of any subcommand.
function __fish_nbv_global_optspecs
    string join \n h/help V/version
end

function __fish_nbv_needs_command
    # Figure out if the current invocation already has a command.
    set -l cmd (commandline -opc)
    set -e cmd[1]
    argparse -s (__fish_nbv_global_optspecs) -- $cmd 2>/dev/null
    or return
    if set -q argv[1]
        # Also print the command, so this can be used to figure out what it is.
        echo $argv[1]
        return 1
    end
    return 0
end

function __fish_nbv_using_subcommand
    set -l cmd (__fish_nbv_needs_command)
    test -z "$cmd"
    and return 1
    contains -- $cmd[1] $argv
end

complete -c nbv -n "__fish_nbv_needs_command" -s h -l help -d 'Print help'
complete -c nbv -n "__fish_nbv_needs_command" -s V -l version -d 'Print version'
complete -c nbv -n "__fish_nbv_needs_command" -f -a "diagnose" -d 'Say why a workload is failing, and whether a retry will help'
complete -c nbv -n "__fish_nbv_needs_command" -f -a "check" -d 'Say what would fail if manifests were submitted, and change nothing'
complete -c nbv -n "__fish_nbv_needs_command" -f -a "podgroup" -d 'Explain gangs: those of Volcano, coscheduling, KAI and Kubernetes, and Kueue\'s Workloads'
complete -c nbv -n "__fish_nbv_needs_command" -f -a "snapshot" -d 'Write a redacted copy of the evidence to standard output, for -f to replay'
complete -c nbv -n "__fish_nbv_needs_command" -f -a "retry" -d 'Recover failed workloads, where running them again can help'
complete -c nbv -n "__fish_nbv_needs_command" -f -a "causes" -d 'List the causes that nbv can name, or explain one'
complete -c nbv -n "__fish_nbv_needs_command" -f -a "completions" -d 'Print the script that completes nbv\'s commands and flags in a shell'
complete -c nbv -n "__fish_nbv_needs_command" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c nbv -n "__fish_nbv_using_subcommand diagnose" -l timeout -d 'The deadline of a wait or a recovery' -r
complete -c nbv -n "__fish_nbv_using_subcommand diagnose" -l strategy -d 'How to run it again; `same` retries even a lasting failure unchanged [default: auto]' -r -f -a "auto\t''
same\t''
s2i\t''
tekton\t''
prebuilt\t''"
complete -c nbv -n "__fish_nbv_using_subcommand diagnose" -l max-memory -d 'Retry an OOM kill with a doubled memory limit, up to this much, such as 8Gi' -r
complete -c nbv -n "__fish_nbv_using_subcommand diagnose" -l scc -d 'On OpenShift, recreate a pod under this SCC [default: the one that it ran under]' -r
complete -c nbv -n "__fish_nbv_using_subcommand diagnose" -l concurrency -d 'How many workloads are recovered at a time' -r
complete -c nbv -n "__fish_nbv_using_subcommand diagnose" -l git-url -d 'The repository to build, without credentials' -r
complete -c nbv -n "__fish_nbv_using_subcommand diagnose" -l git-ref -d 'The branch, tag or commit to build' -r
complete -c nbv -n "__fish_nbv_using_subcommand diagnose" -l git-secret -d 'The Secret that holds the repository\'s credentials' -r
complete -c nbv -n "__fish_nbv_using_subcommand diagnose" -l clone-path -d 'The folder in which the pod\'s program expects the repository' -r
complete -c nbv -n "__fish_nbv_using_subcommand diagnose" -l base-image -d 'The image to build on [default: the one that the workload runs]' -r
complete -c nbv -n "__fish_nbv_using_subcommand diagnose" -l dockerfile -d 'Build with this Dockerfile of the repository' -r
complete -c nbv -n "__fish_nbv_using_subcommand diagnose" -l output-image -d 'The repository to push a built image to, under a new tag' -r
complete -c nbv -n "__fish_nbv_using_subcommand diagnose" -l push-secret -d 'The docker-registry Secret to push with [default: the service account\'s]' -r
complete -c nbv -n "__fish_nbv_using_subcommand diagnose" -l pull-secret -d 'The docker-registry Secret to pull the base image with [default: the workload\'s]' -r
complete -c nbv -n "__fish_nbv_using_subcommand diagnose" -l prebuilt-image -d 'The image to fall back to when builds fail [default: the workload\'s own]' -r
complete -c nbv -n "__fish_nbv_using_subcommand diagnose" -l build-service-account -d 'The account that runs a build [default: pipeline or builder if it exists, else the pod\'s]' -r
complete -c nbv -n "__fish_nbv_using_subcommand diagnose" -l build-timeout -d 'How long one build may take before it is cancelled' -r
complete -c nbv -n "__fish_nbv_using_subcommand diagnose" -l git-image -d 'The image of the clone step; it needs sh and git' -r
complete -c nbv -n "__fish_nbv_using_subcommand diagnose" -l buildah-image -d 'The image of the build and push steps; it needs sh and buildah' -r
complete -c nbv -n "__fish_nbv_using_subcommand diagnose" -s n -l namespace -d 'The namespace [default: the context\'s; with -f, every namespace]' -r
complete -c nbv -n "__fish_nbv_using_subcommand diagnose" -s l -l selector -d 'Only objects with these labels, such as app=train' -r
complete -c nbv -n "__fish_nbv_using_subcommand diagnose" -s f -l filename -d 'Read saved or pasted text, a folder or an archive instead of a cluster; - is standard input' -r -F
complete -c nbv -n "__fish_nbv_using_subcommand diagnose" -l log -d 'With -f, a container\'s log' -r
complete -c nbv -n "__fish_nbv_using_subcommand diagnose" -l context -d 'The kubeconfig context' -r
complete -c nbv -n "__fish_nbv_using_subcommand diagnose" -l kubeconfig -d 'The kubeconfig file [default: $KUBECONFIG, ~/.kube/config, then the pod\'s service account]' -r -F
complete -c nbv -n "__fish_nbv_using_subcommand diagnose" -l as -d 'The user to impersonate' -r
complete -c nbv -n "__fish_nbv_using_subcommand diagnose" -l as-group -d 'A group to impersonate' -r
complete -c nbv -n "__fish_nbv_using_subcommand diagnose" -l request-timeout -d 'How long one request may take; 0 for no limit' -r
complete -c nbv -n "__fish_nbv_using_subcommand diagnose" -l initial-backoff -d 'The delay before the first retry' -r
complete -c nbv -n "__fish_nbv_using_subcommand diagnose" -l backoff-multiplier -d 'How much each delay grows' -r
complete -c nbv -n "__fish_nbv_using_subcommand diagnose" -l max-backoff -d 'The longest delay, even when the server asks for more' -r
complete -c nbv -n "__fish_nbv_using_subcommand diagnose" -l backoff-jitter -d 'Up to this much is added to each delay, at random' -r
complete -c nbv -n "__fish_nbv_using_subcommand diagnose" -l max-blocking-delay -d 'During a longer delay, a workload gives up its --concurrency slot' -r
complete -c nbv -n "__fish_nbv_using_subcommand diagnose" -l max-retries -d 'Retries for each strategy, and for each API call' -r
complete -c nbv -n "__fish_nbv_using_subcommand diagnose" -l max-total-retries -d 'Retries for a workload across all strategies' -r
complete -c nbv -n "__fish_nbv_using_subcommand diagnose" -s o -l output -d 'The format of standard output' -r -f -a "text\t''
json\t''
yaml\t''
markdown\t''
junit\t''"
complete -c nbv -n "__fish_nbv_using_subcommand diagnose" -l report -d 'Also write the report to a file, such as junit=report.xml; repeatable' -r
complete -c nbv -n "__fish_nbv_using_subcommand diagnose" -l color -d 'When to colour text; auto honours NO_COLOR' -r -f -a "auto\t''
always\t''
never\t''"
complete -c nbv -n "__fish_nbv_using_subcommand diagnose" -l fail-on -d 'Which failures make the exit code 1; permanent ones are those that a retry will not help, and warning is any failure or warning' -r -f -a "warning\t''
any\t''
permanent\t''
never\t''"
complete -c nbv -n "__fish_nbv_using_subcommand diagnose" -l wait -d 'Wait until it succeeds or is Ready, or fails in a way that cannot clear'
complete -c nbv -n "__fish_nbv_using_subcommand diagnose" -l fix -d 'Recover what is failing, where running it again can help'
complete -c nbv -n "__fish_nbv_using_subcommand diagnose" -l all -d 'Recover every failed workload, without naming each'
complete -c nbv -n "__fish_nbv_using_subcommand diagnose" -l dry-run -d 'Print the plan, and change nothing'
complete -c nbv -n "__fish_nbv_using_subcommand diagnose" -s y -l yes -d 'Do not ask before acting'
complete -c nbv -n "__fish_nbv_using_subcommand diagnose" -l no-fallback -d 'Never change to another strategy'
complete -c nbv -n "__fish_nbv_using_subcommand diagnose" -l reset -d 'Forget the earlier attempts, and start a new count'
complete -c nbv -n "__fish_nbv_using_subcommand diagnose" -l insecure-registry -d 'Accept plain HTTP and unverified certificates from the registries of a build'
complete -c nbv -n "__fish_nbv_using_subcommand diagnose" -l unconfined-build -d 'Run buildah without a seccomp or AppArmor profile, on nodes whose default profiles stop it'
complete -c nbv -n "__fish_nbv_using_subcommand diagnose" -s A -l all-namespaces -d 'Cover every namespace'
complete -c nbv -n "__fish_nbv_using_subcommand diagnose" -l all-findings -d 'Show every finding and warning in full in the text'
complete -c nbv -n "__fish_nbv_using_subcommand diagnose" -l no-github -d 'Under GitHub Actions, write no annotations and no step summary'
complete -c nbv -n "__fish_nbv_using_subcommand diagnose" -s h -l help -d 'Print help'
complete -c nbv -n "__fish_nbv_using_subcommand check" -s f -l filename -d 'A file or a folder of manifests; - is standard input' -r -F
complete -c nbv -n "__fish_nbv_using_subcommand check" -s n -l namespace -d 'The namespace of the objects that name none [default: the context\'s]' -r
complete -c nbv -n "__fish_nbv_using_subcommand check" -l context -d 'The kubeconfig context' -r
complete -c nbv -n "__fish_nbv_using_subcommand check" -l kubeconfig -d 'The kubeconfig file [default: $KUBECONFIG, ~/.kube/config, then the pod\'s service account]' -r -F
complete -c nbv -n "__fish_nbv_using_subcommand check" -l as -d 'The user to impersonate' -r
complete -c nbv -n "__fish_nbv_using_subcommand check" -l as-group -d 'A group to impersonate' -r
complete -c nbv -n "__fish_nbv_using_subcommand check" -l request-timeout -d 'How long one request may take; 0 for no limit' -r
complete -c nbv -n "__fish_nbv_using_subcommand check" -l initial-backoff -d 'The delay before the first retry' -r
complete -c nbv -n "__fish_nbv_using_subcommand check" -l backoff-multiplier -d 'How much each delay grows' -r
complete -c nbv -n "__fish_nbv_using_subcommand check" -l max-backoff -d 'The longest delay, even when the server asks for more' -r
complete -c nbv -n "__fish_nbv_using_subcommand check" -l backoff-jitter -d 'Up to this much is added to each delay, at random' -r
complete -c nbv -n "__fish_nbv_using_subcommand check" -l max-blocking-delay -d 'During a longer delay, a workload gives up its --concurrency slot' -r
complete -c nbv -n "__fish_nbv_using_subcommand check" -l max-retries -d 'Retries for each strategy, and for each API call' -r
complete -c nbv -n "__fish_nbv_using_subcommand check" -l max-total-retries -d 'Retries for a workload across all strategies' -r
complete -c nbv -n "__fish_nbv_using_subcommand check" -s o -l output -d 'The format of standard output' -r -f -a "text\t''
json\t''
yaml\t''
markdown\t''
junit\t''"
complete -c nbv -n "__fish_nbv_using_subcommand check" -l report -d 'Also write the report to a file, such as junit=report.xml; repeatable' -r
complete -c nbv -n "__fish_nbv_using_subcommand check" -l color -d 'When to colour text; auto honours NO_COLOR' -r -f -a "auto\t''
always\t''
never\t''"
complete -c nbv -n "__fish_nbv_using_subcommand check" -l fail-on -d 'Which failures make the exit code 1; permanent ones are those that a retry will not help, and warning is any failure or warning' -r -f -a "warning\t''
any\t''
permanent\t''
never\t''"
complete -c nbv -n "__fish_nbv_using_subcommand check" -s R -l recursive -d 'Folders are always read to their depth, so this only keeps kubectl\'s habit working'
complete -c nbv -n "__fish_nbv_using_subcommand check" -l insecure-registry -d 'Accept plain HTTP and unverified certificates from the registries of the images'
complete -c nbv -n "__fish_nbv_using_subcommand check" -l no-registry -d 'Ask no registry about the images'
complete -c nbv -n "__fish_nbv_using_subcommand check" -l all-findings -d 'Show every finding and warning in full in the text'
complete -c nbv -n "__fish_nbv_using_subcommand check" -l no-github -d 'Under GitHub Actions, write no annotations and no step summary'
complete -c nbv -n "__fish_nbv_using_subcommand check" -s h -l help -d 'Print help'
complete -c nbv -n "__fish_nbv_using_subcommand podgroup; and not __fish_seen_subcommand_from explain help" -s h -l help -d 'Print help'
complete -c nbv -n "__fish_nbv_using_subcommand podgroup; and not __fish_seen_subcommand_from explain help" -f -a "explain" -d 'Say which tasks block a gang, and the smallest change that would unblock it'
complete -c nbv -n "__fish_nbv_using_subcommand podgroup; and not __fish_seen_subcommand_from explain help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c nbv -n "__fish_nbv_using_subcommand podgroup; and __fish_seen_subcommand_from explain" -l timeout -d 'The deadline of a wait or a recovery' -r
complete -c nbv -n "__fish_nbv_using_subcommand podgroup; and __fish_seen_subcommand_from explain" -s n -l namespace -d 'The namespace [default: the context\'s; with -f, every namespace]' -r
complete -c nbv -n "__fish_nbv_using_subcommand podgroup; and __fish_seen_subcommand_from explain" -s l -l selector -d 'Only objects with these labels, such as app=train' -r
complete -c nbv -n "__fish_nbv_using_subcommand podgroup; and __fish_seen_subcommand_from explain" -s f -l filename -d 'Read saved or pasted text, a folder or an archive instead of a cluster; - is standard input' -r -F
complete -c nbv -n "__fish_nbv_using_subcommand podgroup; and __fish_seen_subcommand_from explain" -l log -d 'With -f, a container\'s log' -r
complete -c nbv -n "__fish_nbv_using_subcommand podgroup; and __fish_seen_subcommand_from explain" -l context -d 'The kubeconfig context' -r
complete -c nbv -n "__fish_nbv_using_subcommand podgroup; and __fish_seen_subcommand_from explain" -l kubeconfig -d 'The kubeconfig file [default: $KUBECONFIG, ~/.kube/config, then the pod\'s service account]' -r -F
complete -c nbv -n "__fish_nbv_using_subcommand podgroup; and __fish_seen_subcommand_from explain" -l as -d 'The user to impersonate' -r
complete -c nbv -n "__fish_nbv_using_subcommand podgroup; and __fish_seen_subcommand_from explain" -l as-group -d 'A group to impersonate' -r
complete -c nbv -n "__fish_nbv_using_subcommand podgroup; and __fish_seen_subcommand_from explain" -l request-timeout -d 'How long one request may take; 0 for no limit' -r
complete -c nbv -n "__fish_nbv_using_subcommand podgroup; and __fish_seen_subcommand_from explain" -l initial-backoff -d 'The delay before the first retry' -r
complete -c nbv -n "__fish_nbv_using_subcommand podgroup; and __fish_seen_subcommand_from explain" -l backoff-multiplier -d 'How much each delay grows' -r
complete -c nbv -n "__fish_nbv_using_subcommand podgroup; and __fish_seen_subcommand_from explain" -l max-backoff -d 'The longest delay, even when the server asks for more' -r
complete -c nbv -n "__fish_nbv_using_subcommand podgroup; and __fish_seen_subcommand_from explain" -l backoff-jitter -d 'Up to this much is added to each delay, at random' -r
complete -c nbv -n "__fish_nbv_using_subcommand podgroup; and __fish_seen_subcommand_from explain" -l max-blocking-delay -d 'During a longer delay, a workload gives up its --concurrency slot' -r
complete -c nbv -n "__fish_nbv_using_subcommand podgroup; and __fish_seen_subcommand_from explain" -l max-retries -d 'Retries for each strategy, and for each API call' -r
complete -c nbv -n "__fish_nbv_using_subcommand podgroup; and __fish_seen_subcommand_from explain" -l max-total-retries -d 'Retries for a workload across all strategies' -r
complete -c nbv -n "__fish_nbv_using_subcommand podgroup; and __fish_seen_subcommand_from explain" -s o -l output -d 'The format of standard output' -r -f -a "text\t''
json\t''
yaml\t''
markdown\t''
junit\t''"
complete -c nbv -n "__fish_nbv_using_subcommand podgroup; and __fish_seen_subcommand_from explain" -l report -d 'Also write the report to a file, such as junit=report.xml; repeatable' -r
complete -c nbv -n "__fish_nbv_using_subcommand podgroup; and __fish_seen_subcommand_from explain" -l color -d 'When to colour text; auto honours NO_COLOR' -r -f -a "auto\t''
always\t''
never\t''"
complete -c nbv -n "__fish_nbv_using_subcommand podgroup; and __fish_seen_subcommand_from explain" -l fail-on -d 'Which failures make the exit code 1; permanent ones are those that a retry will not help, and warning is any failure or warning' -r -f -a "warning\t''
any\t''
permanent\t''
never\t''"
complete -c nbv -n "__fish_nbv_using_subcommand podgroup; and __fish_seen_subcommand_from explain" -l wait -d 'Wait until the gang runs, or is blocked in a way that cannot clear'
complete -c nbv -n "__fish_nbv_using_subcommand podgroup; and __fish_seen_subcommand_from explain" -s A -l all-namespaces -d 'Cover every namespace'
complete -c nbv -n "__fish_nbv_using_subcommand podgroup; and __fish_seen_subcommand_from explain" -l all-findings -d 'Show every finding and warning in full in the text'
complete -c nbv -n "__fish_nbv_using_subcommand podgroup; and __fish_seen_subcommand_from explain" -l no-github -d 'Under GitHub Actions, write no annotations and no step summary'
complete -c nbv -n "__fish_nbv_using_subcommand podgroup; and __fish_seen_subcommand_from explain" -s h -l help -d 'Print help'
complete -c nbv -n "__fish_nbv_using_subcommand podgroup; and __fish_seen_subcommand_from help" -f -a "explain" -d 'Say which tasks block a gang, and the smallest change that would unblock it'
complete -c nbv -n "__fish_nbv_using_subcommand podgroup; and __fish_seen_subcommand_from help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c nbv -n "__fish_nbv_using_subcommand snapshot" -s n -l namespace -d 'The namespace [default: the context\'s; with -f, every namespace]' -r
complete -c nbv -n "__fish_nbv_using_subcommand snapshot" -s l -l selector -d 'Only objects with these labels, such as app=train' -r
complete -c nbv -n "__fish_nbv_using_subcommand snapshot" -s f -l filename -d 'Read saved or pasted text, a folder or an archive instead of a cluster; - is standard input' -r -F
complete -c nbv -n "__fish_nbv_using_subcommand snapshot" -l log -d 'With -f, a container\'s log' -r
complete -c nbv -n "__fish_nbv_using_subcommand snapshot" -l context -d 'The kubeconfig context' -r
complete -c nbv -n "__fish_nbv_using_subcommand snapshot" -l kubeconfig -d 'The kubeconfig file [default: $KUBECONFIG, ~/.kube/config, then the pod\'s service account]' -r -F
complete -c nbv -n "__fish_nbv_using_subcommand snapshot" -l as -d 'The user to impersonate' -r
complete -c nbv -n "__fish_nbv_using_subcommand snapshot" -l as-group -d 'A group to impersonate' -r
complete -c nbv -n "__fish_nbv_using_subcommand snapshot" -l request-timeout -d 'How long one request may take; 0 for no limit' -r
complete -c nbv -n "__fish_nbv_using_subcommand snapshot" -l initial-backoff -d 'The delay before the first retry' -r
complete -c nbv -n "__fish_nbv_using_subcommand snapshot" -l backoff-multiplier -d 'How much each delay grows' -r
complete -c nbv -n "__fish_nbv_using_subcommand snapshot" -l max-backoff -d 'The longest delay, even when the server asks for more' -r
complete -c nbv -n "__fish_nbv_using_subcommand snapshot" -l backoff-jitter -d 'Up to this much is added to each delay, at random' -r
complete -c nbv -n "__fish_nbv_using_subcommand snapshot" -l max-blocking-delay -d 'During a longer delay, a workload gives up its --concurrency slot' -r
complete -c nbv -n "__fish_nbv_using_subcommand snapshot" -l max-retries -d 'Retries for each strategy, and for each API call' -r
complete -c nbv -n "__fish_nbv_using_subcommand snapshot" -l max-total-retries -d 'Retries for a workload across all strategies' -r
complete -c nbv -n "__fish_nbv_using_subcommand snapshot" -s A -l all-namespaces -d 'Cover every namespace'
complete -c nbv -n "__fish_nbv_using_subcommand snapshot" -s h -l help -d 'Print help'
complete -c nbv -n "__fish_nbv_using_subcommand retry" -l timeout -d 'The deadline of a wait or a recovery' -r
complete -c nbv -n "__fish_nbv_using_subcommand retry" -l strategy -d 'How to run it again; `same` retries even a lasting failure unchanged [default: auto]' -r -f -a "auto\t''
same\t''
s2i\t''
tekton\t''
prebuilt\t''"
complete -c nbv -n "__fish_nbv_using_subcommand retry" -l max-memory -d 'Retry an OOM kill with a doubled memory limit, up to this much, such as 8Gi' -r
complete -c nbv -n "__fish_nbv_using_subcommand retry" -l scc -d 'On OpenShift, recreate a pod under this SCC [default: the one that it ran under]' -r
complete -c nbv -n "__fish_nbv_using_subcommand retry" -l concurrency -d 'How many workloads are recovered at a time' -r
complete -c nbv -n "__fish_nbv_using_subcommand retry" -l git-url -d 'The repository to build, without credentials' -r
complete -c nbv -n "__fish_nbv_using_subcommand retry" -l git-ref -d 'The branch, tag or commit to build' -r
complete -c nbv -n "__fish_nbv_using_subcommand retry" -l git-secret -d 'The Secret that holds the repository\'s credentials' -r
complete -c nbv -n "__fish_nbv_using_subcommand retry" -l clone-path -d 'The folder in which the pod\'s program expects the repository' -r
complete -c nbv -n "__fish_nbv_using_subcommand retry" -l base-image -d 'The image to build on [default: the one that the workload runs]' -r
complete -c nbv -n "__fish_nbv_using_subcommand retry" -l dockerfile -d 'Build with this Dockerfile of the repository' -r
complete -c nbv -n "__fish_nbv_using_subcommand retry" -l output-image -d 'The repository to push a built image to, under a new tag' -r
complete -c nbv -n "__fish_nbv_using_subcommand retry" -l push-secret -d 'The docker-registry Secret to push with [default: the service account\'s]' -r
complete -c nbv -n "__fish_nbv_using_subcommand retry" -l pull-secret -d 'The docker-registry Secret to pull the base image with [default: the workload\'s]' -r
complete -c nbv -n "__fish_nbv_using_subcommand retry" -l prebuilt-image -d 'The image to fall back to when builds fail [default: the workload\'s own]' -r
complete -c nbv -n "__fish_nbv_using_subcommand retry" -l build-service-account -d 'The account that runs a build [default: pipeline or builder if it exists, else the pod\'s]' -r
complete -c nbv -n "__fish_nbv_using_subcommand retry" -l build-timeout -d 'How long one build may take before it is cancelled' -r
complete -c nbv -n "__fish_nbv_using_subcommand retry" -l git-image -d 'The image of the clone step; it needs sh and git' -r
complete -c nbv -n "__fish_nbv_using_subcommand retry" -l buildah-image -d 'The image of the build and push steps; it needs sh and buildah' -r
complete -c nbv -n "__fish_nbv_using_subcommand retry" -s n -l namespace -d 'The namespace [default: the context\'s; with -f, every namespace]' -r
complete -c nbv -n "__fish_nbv_using_subcommand retry" -s l -l selector -d 'Only objects with these labels, such as app=train' -r
complete -c nbv -n "__fish_nbv_using_subcommand retry" -s f -l filename -d 'Read saved or pasted text, a folder or an archive instead of a cluster; - is standard input' -r -F
complete -c nbv -n "__fish_nbv_using_subcommand retry" -l log -d 'With -f, a container\'s log' -r
complete -c nbv -n "__fish_nbv_using_subcommand retry" -l context -d 'The kubeconfig context' -r
complete -c nbv -n "__fish_nbv_using_subcommand retry" -l kubeconfig -d 'The kubeconfig file [default: $KUBECONFIG, ~/.kube/config, then the pod\'s service account]' -r -F
complete -c nbv -n "__fish_nbv_using_subcommand retry" -l as -d 'The user to impersonate' -r
complete -c nbv -n "__fish_nbv_using_subcommand retry" -l as-group -d 'A group to impersonate' -r
complete -c nbv -n "__fish_nbv_using_subcommand retry" -l request-timeout -d 'How long one request may take; 0 for no limit' -r
complete -c nbv -n "__fish_nbv_using_subcommand retry" -l initial-backoff -d 'The delay before the first retry' -r
complete -c nbv -n "__fish_nbv_using_subcommand retry" -l backoff-multiplier -d 'How much each delay grows' -r
complete -c nbv -n "__fish_nbv_using_subcommand retry" -l max-backoff -d 'The longest delay, even when the server asks for more' -r
complete -c nbv -n "__fish_nbv_using_subcommand retry" -l backoff-jitter -d 'Up to this much is added to each delay, at random' -r
complete -c nbv -n "__fish_nbv_using_subcommand retry" -l max-blocking-delay -d 'During a longer delay, a workload gives up its --concurrency slot' -r
complete -c nbv -n "__fish_nbv_using_subcommand retry" -l max-retries -d 'Retries for each strategy, and for each API call' -r
complete -c nbv -n "__fish_nbv_using_subcommand retry" -l max-total-retries -d 'Retries for a workload across all strategies' -r
complete -c nbv -n "__fish_nbv_using_subcommand retry" -s o -l output -d 'The format of standard output' -r -f -a "text\t''
json\t''
yaml\t''
markdown\t''
junit\t''"
complete -c nbv -n "__fish_nbv_using_subcommand retry" -l report -d 'Also write the report to a file, such as junit=report.xml; repeatable' -r
complete -c nbv -n "__fish_nbv_using_subcommand retry" -l color -d 'When to colour text; auto honours NO_COLOR' -r -f -a "auto\t''
always\t''
never\t''"
complete -c nbv -n "__fish_nbv_using_subcommand retry" -l fail-on -d 'Which failures make the exit code 1; permanent ones are those that a retry will not help, and warning is any failure or warning' -r -f -a "warning\t''
any\t''
permanent\t''
never\t''"
complete -c nbv -n "__fish_nbv_using_subcommand retry" -l all -d 'Recover every failed workload, without naming each'
complete -c nbv -n "__fish_nbv_using_subcommand retry" -l dry-run -d 'Print the plan, and change nothing'
complete -c nbv -n "__fish_nbv_using_subcommand retry" -s y -l yes -d 'Do not ask before acting'
complete -c nbv -n "__fish_nbv_using_subcommand retry" -l no-fallback -d 'Never change to another strategy'
complete -c nbv -n "__fish_nbv_using_subcommand retry" -l reset -d 'Forget the earlier attempts, and start a new count'
complete -c nbv -n "__fish_nbv_using_subcommand retry" -l insecure-registry -d 'Accept plain HTTP and unverified certificates from the registries of a build'
complete -c nbv -n "__fish_nbv_using_subcommand retry" -l unconfined-build -d 'Run buildah without a seccomp or AppArmor profile, on nodes whose default profiles stop it'
complete -c nbv -n "__fish_nbv_using_subcommand retry" -s A -l all-namespaces -d 'Cover every namespace'
complete -c nbv -n "__fish_nbv_using_subcommand retry" -l all-findings -d 'Show every finding and warning in full in the text'
complete -c nbv -n "__fish_nbv_using_subcommand retry" -l no-github -d 'Under GitHub Actions, write no annotations and no step summary'
complete -c nbv -n "__fish_nbv_using_subcommand retry" -s h -l help -d 'Print help'
complete -c nbv -n "__fish_nbv_using_subcommand causes" -s o -l output -d 'The format of standard output' -r -f -a "text\t''
json\t''
yaml\t''
markdown\t''"
complete -c nbv -n "__fish_nbv_using_subcommand causes" -l color -d 'When to colour text; auto honours NO_COLOR' -r -f -a "auto\t''
always\t''
never\t''"
complete -c nbv -n "__fish_nbv_using_subcommand causes" -s h -l help -d 'Print help'
complete -c nbv -n "__fish_nbv_using_subcommand completions" -s h -l help -d 'Print help'
complete -c nbv -n "__fish_nbv_using_subcommand help; and not __fish_seen_subcommand_from diagnose check podgroup snapshot retry causes completions help" -f -a "diagnose" -d 'Say why a workload is failing, and whether a retry will help'
complete -c nbv -n "__fish_nbv_using_subcommand help; and not __fish_seen_subcommand_from diagnose check podgroup snapshot retry causes completions help" -f -a "check" -d 'Say what would fail if manifests were submitted, and change nothing'
complete -c nbv -n "__fish_nbv_using_subcommand help; and not __fish_seen_subcommand_from diagnose check podgroup snapshot retry causes completions help" -f -a "podgroup" -d 'Explain gangs: those of Volcano, coscheduling, KAI and Kubernetes, and Kueue\'s Workloads'
complete -c nbv -n "__fish_nbv_using_subcommand help; and not __fish_seen_subcommand_from diagnose check podgroup snapshot retry causes completions help" -f -a "snapshot" -d 'Write a redacted copy of the evidence to standard output, for -f to replay'
complete -c nbv -n "__fish_nbv_using_subcommand help; and not __fish_seen_subcommand_from diagnose check podgroup snapshot retry causes completions help" -f -a "retry" -d 'Recover failed workloads, where running them again can help'
complete -c nbv -n "__fish_nbv_using_subcommand help; and not __fish_seen_subcommand_from diagnose check podgroup snapshot retry causes completions help" -f -a "causes" -d 'List the causes that nbv can name, or explain one'
complete -c nbv -n "__fish_nbv_using_subcommand help; and not __fish_seen_subcommand_from diagnose check podgroup snapshot retry causes completions help" -f -a "completions" -d 'Print the script that completes nbv\'s commands and flags in a shell'
complete -c nbv -n "__fish_nbv_using_subcommand help; and not __fish_seen_subcommand_from diagnose check podgroup snapshot retry causes completions help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c nbv -n "__fish_nbv_using_subcommand help; and __fish_seen_subcommand_from podgroup" -f -a "explain" -d 'Say which tasks block a gang, and the smallest change that would unblock it'
