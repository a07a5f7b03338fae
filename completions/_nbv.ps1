
using namespace System.Management.Automation
using namespace System.Management.Automation.Language

Register-ArgumentCompleter -Native -CommandName 'nbv' -ScriptBlock {
    param($wordToComplete, $commandAst, $cursorPosition)

    $commandElements = $commandAst.CommandElements
    $command = @(
        'nbv'
        for ($i = 1; $i -lt $commandElements.Count; $i++) {
            $element = $commandElements[$i]
            if ($element -isnot [StringConstantExpressionAst] -or
                $element.StringConstantType -ne [StringConstantType]::BareWord -or
                $element.Value.StartsWith('-') -or
                $element.Value -eq $wordToComplete) {
                break
        }
        $element.Value
    }) -join ';'

    $completions = @(switch ($command) {
        'nbv' {
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('-V', '-V ', [CompletionResultType]::ParameterName, 'Print version')
            [CompletionResult]::new('--version', '--version', [CompletionResultType]::ParameterName, 'Print version')
            [CompletionResult]::new('diagnose', 'diagnose', [CompletionResultType]::ParameterValue, 'Say why a workload is failing, and whether a retry will help')
            [CompletionResult]::new('check', 'check', [CompletionResultType]::ParameterValue, 'Say what would fail if manifests were submitted, and change nothing')
            [CompletionResult]::new('podgroup', 'podgroup', [CompletionResultType]::ParameterValue, 'Explain gangs: those of Volcano, coscheduling, KAI and Kubernetes, and Kueue''s Workloads')
            [CompletionResult]::new('snapshot', 'snapshot', [CompletionResultType]::ParameterValue, 'Write a redacted copy of the evidence to standard output, for -f to replay')
            [CompletionResult]::new('retry', 'retry', [CompletionResultType]::ParameterValue, 'Recover failed workloads, where running them again can help')
            [CompletionResult]::new('causes', 'causes', [CompletionResultType]::ParameterValue, 'List the causes that nbv can name, or explain one')
            [CompletionResult]::new('completions', 'completions', [CompletionResultType]::ParameterValue, 'Print the script that completes commands, flags and the cluster''s names in a shell')
            [CompletionResult]::new('help', 'help', [CompletionResultType]::ParameterValue, 'Print this message or the help of the given subcommand(s)')
            break
        }
        'nbv;diagnose' {
            [CompletionResult]::new('--timeout', '--timeout', [CompletionResultType]::ParameterName, 'The deadline of a wait or a recovery')
            [CompletionResult]::new('--grace', '--grace', [CompletionResultType]::ParameterName, 'How long --wait lets a missing Secret, ConfigMap, service account, dependency or named object turn up')
            [CompletionResult]::new('--strategy', '--strategy', [CompletionResultType]::ParameterName, 'How to run it again; `same` retries even a lasting failure unchanged [default: auto]')
            [CompletionResult]::new('--max-memory', '--max-memory', [CompletionResultType]::ParameterName, 'Retry an OOM kill with a doubled memory limit, up to this much, such as 8Gi')
            [CompletionResult]::new('--scc', '--scc', [CompletionResultType]::ParameterName, 'On OpenShift, recreate a pod under this SCC [default: the one that it ran under]')
            [CompletionResult]::new('--concurrency', '--concurrency', [CompletionResultType]::ParameterName, 'How many workloads are recovered at a time')
            [CompletionResult]::new('--git-url', '--git-url', [CompletionResultType]::ParameterName, 'The repository to build, without credentials')
            [CompletionResult]::new('--git-ref', '--git-ref', [CompletionResultType]::ParameterName, 'The branch, tag or commit to build')
            [CompletionResult]::new('--git-secret', '--git-secret', [CompletionResultType]::ParameterName, 'The Secret that holds the repository''s credentials')
            [CompletionResult]::new('--clone-path', '--clone-path', [CompletionResultType]::ParameterName, 'The folder in which the pod''s program expects the repository')
            [CompletionResult]::new('--base-image', '--base-image', [CompletionResultType]::ParameterName, 'The image to build on [default: the one that the workload runs]')
            [CompletionResult]::new('--dockerfile', '--dockerfile', [CompletionResultType]::ParameterName, 'Build with this Dockerfile of the repository')
            [CompletionResult]::new('--output-image', '--output-image', [CompletionResultType]::ParameterName, 'The repository to push a built image to, under a new tag')
            [CompletionResult]::new('--push-secret', '--push-secret', [CompletionResultType]::ParameterName, 'The docker-registry Secret to push with [default: the service account''s]')
            [CompletionResult]::new('--pull-secret', '--pull-secret', [CompletionResultType]::ParameterName, 'The docker-registry Secret to pull the base image with [default: the workload''s]')
            [CompletionResult]::new('--prebuilt-image', '--prebuilt-image', [CompletionResultType]::ParameterName, 'The image to fall back to when builds fail [default: the workload''s own]')
            [CompletionResult]::new('--build-service-account', '--build-service-account', [CompletionResultType]::ParameterName, 'The account that runs a build [default: pipeline or builder if it exists, else the pod''s]')
            [CompletionResult]::new('--build-timeout', '--build-timeout', [CompletionResultType]::ParameterName, 'How long one build may take before it is cancelled')
            [CompletionResult]::new('--git-image', '--git-image', [CompletionResultType]::ParameterName, 'The image of the clone step; it needs sh and git')
            [CompletionResult]::new('--buildah-image', '--buildah-image', [CompletionResultType]::ParameterName, 'The image of the build and push steps; it needs sh and buildah')
            [CompletionResult]::new('-n', '-n', [CompletionResultType]::ParameterName, 'The namespace [default: the context''s; with -f, every namespace]')
            [CompletionResult]::new('--namespace', '--namespace', [CompletionResultType]::ParameterName, 'The namespace [default: the context''s; with -f, every namespace]')
            [CompletionResult]::new('-l', '-l', [CompletionResultType]::ParameterName, 'Only objects with these labels, such as app=train')
            [CompletionResult]::new('--selector', '--selector', [CompletionResultType]::ParameterName, 'Only objects with these labels, such as app=train')
            [CompletionResult]::new('-f', '-f', [CompletionResultType]::ParameterName, 'Read saved or pasted text, a folder or an archive instead of a cluster; - is standard input')
            [CompletionResult]::new('--filename', '--filename', [CompletionResultType]::ParameterName, 'Read saved or pasted text, a folder or an archive instead of a cluster; - is standard input')
            [CompletionResult]::new('--log', '--log', [CompletionResultType]::ParameterName, 'With -f, a container''s log')
            [CompletionResult]::new('--context', '--context', [CompletionResultType]::ParameterName, 'The kubeconfig context')
            [CompletionResult]::new('--kubeconfig', '--kubeconfig', [CompletionResultType]::ParameterName, 'The kubeconfig file [default: $KUBECONFIG, ~/.kube/config, then the pod''s service account]')
            [CompletionResult]::new('--as', '--as', [CompletionResultType]::ParameterName, 'The user to impersonate')
            [CompletionResult]::new('--as-group', '--as-group', [CompletionResultType]::ParameterName, 'A group to impersonate')
            [CompletionResult]::new('--as-uid', '--as-uid', [CompletionResultType]::ParameterName, 'The UID to impersonate')
            [CompletionResult]::new('--request-timeout', '--request-timeout', [CompletionResultType]::ParameterName, 'How long one request may take; 0 for no limit')
            [CompletionResult]::new('--cluster', '--cluster', [CompletionResultType]::ParameterName, 'The kubeconfig cluster')
            [CompletionResult]::new('--user', '--user', [CompletionResultType]::ParameterName, 'The kubeconfig user')
            [CompletionResult]::new('-s', '-s', [CompletionResultType]::ParameterName, 'The address of the API server')
            [CompletionResult]::new('--server', '--server', [CompletionResultType]::ParameterName, 'The address of the API server')
            [CompletionResult]::new('--token', '--token', [CompletionResultType]::ParameterName, 'A bearer token')
            [CompletionResult]::new('--client-certificate', '--client-certificate', [CompletionResultType]::ParameterName, 'The certificate to log in with')
            [CompletionResult]::new('--client-key', '--client-key', [CompletionResultType]::ParameterName, 'Its key')
            [CompletionResult]::new('--certificate-authority', '--certificate-authority', [CompletionResultType]::ParameterName, 'The authority that signed the server''s certificate')
            [CompletionResult]::new('--tls-server-name', '--tls-server-name', [CompletionResultType]::ParameterName, 'The name that the server''s certificate must have')
            [CompletionResult]::new('--insecure-skip-tls-verify', '--insecure-skip-tls-verify', [CompletionResultType]::ParameterName, 'Accept any certificate from the server')
            [CompletionResult]::new('--disable-compression', '--disable-compression', [CompletionResultType]::ParameterName, 'Ask for replies that are not compressed')
            [CompletionResult]::new('--initial-backoff', '--initial-backoff', [CompletionResultType]::ParameterName, 'The delay before the first retry')
            [CompletionResult]::new('--backoff-multiplier', '--backoff-multiplier', [CompletionResultType]::ParameterName, 'How much each delay grows')
            [CompletionResult]::new('--max-backoff', '--max-backoff', [CompletionResultType]::ParameterName, 'The longest delay, even when the server asks for more')
            [CompletionResult]::new('--backoff-jitter', '--backoff-jitter', [CompletionResultType]::ParameterName, 'Up to this much is added to each delay, at random')
            [CompletionResult]::new('--max-blocking-delay', '--max-blocking-delay', [CompletionResultType]::ParameterName, 'During a longer delay, a workload gives up its --concurrency slot')
            [CompletionResult]::new('--max-retries', '--max-retries', [CompletionResultType]::ParameterName, 'Retries for each strategy, and for each API call')
            [CompletionResult]::new('--max-total-retries', '--max-total-retries', [CompletionResultType]::ParameterName, 'Retries for a workload across all strategies')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The format of standard output')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The format of standard output')
            [CompletionResult]::new('--report', '--report', [CompletionResultType]::ParameterName, 'Also write the report to a file, such as junit=report.xml; repeatable')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to colour text; auto honours NO_COLOR')
            [CompletionResult]::new('--fail-on', '--fail-on', [CompletionResultType]::ParameterName, 'Which failures make the exit code 1; permanent ones are those that a retry will not help, and warning is any failure or warning')
            [CompletionResult]::new('--wait', '--wait', [CompletionResultType]::ParameterName, 'Wait until it succeeds or is Ready, or fails in a way that cannot clear')
            [CompletionResult]::new('--until-final', '--until-final', [CompletionResultType]::ParameterName, 'With --wait, go on while the workload''s owner has retries left')
            [CompletionResult]::new('--fix', '--fix', [CompletionResultType]::ParameterName, 'Recover what is failing, where running it again can help')
            [CompletionResult]::new('--all', '--all', [CompletionResultType]::ParameterName, 'Recover every failed workload, without naming each')
            [CompletionResult]::new('--dry-run', '--dry-run', [CompletionResultType]::ParameterName, 'Print the plan, and change nothing')
            [CompletionResult]::new('-y', '-y', [CompletionResultType]::ParameterName, 'Do not ask before acting')
            [CompletionResult]::new('--yes', '--yes', [CompletionResultType]::ParameterName, 'Do not ask before acting')
            [CompletionResult]::new('--no-fallback', '--no-fallback', [CompletionResultType]::ParameterName, 'Never change to another strategy')
            [CompletionResult]::new('--reset', '--reset', [CompletionResultType]::ParameterName, 'Forget the earlier attempts, and start a new count')
            [CompletionResult]::new('--insecure-registry', '--insecure-registry', [CompletionResultType]::ParameterName, 'Accept plain HTTP and unverified certificates from the registries of a build')
            [CompletionResult]::new('--unconfined-build', '--unconfined-build', [CompletionResultType]::ParameterName, 'Run buildah without a seccomp or AppArmor profile, on nodes whose default profiles stop it')
            [CompletionResult]::new('-A', '-A ', [CompletionResultType]::ParameterName, 'Cover every namespace')
            [CompletionResult]::new('--all-namespaces', '--all-namespaces', [CompletionResultType]::ParameterName, 'Cover every namespace')
            [CompletionResult]::new('--live', '--live', [CompletionResultType]::ParameterName, 'With -f, take the files for manifests, and use the cluster''s objects that they name')
            [CompletionResult]::new('--all-findings', '--all-findings', [CompletionResultType]::ParameterName, 'Show every finding and warning in full in the text')
            [CompletionResult]::new('--no-github', '--no-github', [CompletionResultType]::ParameterName, 'Under GitHub Actions, write no annotations and no step summary')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'nbv;check' {
            [CompletionResult]::new('-f', '-f', [CompletionResultType]::ParameterName, 'A file or a folder of manifests; - is standard input')
            [CompletionResult]::new('--filename', '--filename', [CompletionResultType]::ParameterName, 'A file or a folder of manifests; - is standard input')
            [CompletionResult]::new('-n', '-n', [CompletionResultType]::ParameterName, 'The namespace of the objects that name none [default: the context''s]')
            [CompletionResult]::new('--namespace', '--namespace', [CompletionResultType]::ParameterName, 'The namespace of the objects that name none [default: the context''s]')
            [CompletionResult]::new('--context', '--context', [CompletionResultType]::ParameterName, 'The kubeconfig context')
            [CompletionResult]::new('--kubeconfig', '--kubeconfig', [CompletionResultType]::ParameterName, 'The kubeconfig file [default: $KUBECONFIG, ~/.kube/config, then the pod''s service account]')
            [CompletionResult]::new('--as', '--as', [CompletionResultType]::ParameterName, 'The user to impersonate')
            [CompletionResult]::new('--as-group', '--as-group', [CompletionResultType]::ParameterName, 'A group to impersonate')
            [CompletionResult]::new('--as-uid', '--as-uid', [CompletionResultType]::ParameterName, 'The UID to impersonate')
            [CompletionResult]::new('--request-timeout', '--request-timeout', [CompletionResultType]::ParameterName, 'How long one request may take; 0 for no limit')
            [CompletionResult]::new('--cluster', '--cluster', [CompletionResultType]::ParameterName, 'The kubeconfig cluster')
            [CompletionResult]::new('--user', '--user', [CompletionResultType]::ParameterName, 'The kubeconfig user')
            [CompletionResult]::new('-s', '-s', [CompletionResultType]::ParameterName, 'The address of the API server')
            [CompletionResult]::new('--server', '--server', [CompletionResultType]::ParameterName, 'The address of the API server')
            [CompletionResult]::new('--token', '--token', [CompletionResultType]::ParameterName, 'A bearer token')
            [CompletionResult]::new('--client-certificate', '--client-certificate', [CompletionResultType]::ParameterName, 'The certificate to log in with')
            [CompletionResult]::new('--client-key', '--client-key', [CompletionResultType]::ParameterName, 'Its key')
            [CompletionResult]::new('--certificate-authority', '--certificate-authority', [CompletionResultType]::ParameterName, 'The authority that signed the server''s certificate')
            [CompletionResult]::new('--tls-server-name', '--tls-server-name', [CompletionResultType]::ParameterName, 'The name that the server''s certificate must have')
            [CompletionResult]::new('--insecure-skip-tls-verify', '--insecure-skip-tls-verify', [CompletionResultType]::ParameterName, 'Accept any certificate from the server')
            [CompletionResult]::new('--disable-compression', '--disable-compression', [CompletionResultType]::ParameterName, 'Ask for replies that are not compressed')
            [CompletionResult]::new('--initial-backoff', '--initial-backoff', [CompletionResultType]::ParameterName, 'The delay before the first retry')
            [CompletionResult]::new('--backoff-multiplier', '--backoff-multiplier', [CompletionResultType]::ParameterName, 'How much each delay grows')
            [CompletionResult]::new('--max-backoff', '--max-backoff', [CompletionResultType]::ParameterName, 'The longest delay, even when the server asks for more')
            [CompletionResult]::new('--backoff-jitter', '--backoff-jitter', [CompletionResultType]::ParameterName, 'Up to this much is added to each delay, at random')
            [CompletionResult]::new('--max-blocking-delay', '--max-blocking-delay', [CompletionResultType]::ParameterName, 'During a longer delay, a workload gives up its --concurrency slot')
            [CompletionResult]::new('--max-retries', '--max-retries', [CompletionResultType]::ParameterName, 'Retries for each strategy, and for each API call')
            [CompletionResult]::new('--max-total-retries', '--max-total-retries', [CompletionResultType]::ParameterName, 'Retries for a workload across all strategies')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The format of standard output')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The format of standard output')
            [CompletionResult]::new('--report', '--report', [CompletionResultType]::ParameterName, 'Also write the report to a file, such as junit=report.xml; repeatable')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to colour text; auto honours NO_COLOR')
            [CompletionResult]::new('--fail-on', '--fail-on', [CompletionResultType]::ParameterName, 'Which failures make the exit code 1; permanent ones are those that a retry will not help, and warning is any failure or warning')
            [CompletionResult]::new('-R', '-R ', [CompletionResultType]::ParameterName, 'Folders are always read to their depth, so this only keeps kubectl''s habit working')
            [CompletionResult]::new('--recursive', '--recursive', [CompletionResultType]::ParameterName, 'Folders are always read to their depth, so this only keeps kubectl''s habit working')
            [CompletionResult]::new('--insecure-registry', '--insecure-registry', [CompletionResultType]::ParameterName, 'Accept plain HTTP and unverified certificates from the registries of the images')
            [CompletionResult]::new('--no-registry', '--no-registry', [CompletionResultType]::ParameterName, 'Ask no registry about the images')
            [CompletionResult]::new('--all-findings', '--all-findings', [CompletionResultType]::ParameterName, 'Show every finding and warning in full in the text')
            [CompletionResult]::new('--no-github', '--no-github', [CompletionResultType]::ParameterName, 'Under GitHub Actions, write no annotations and no step summary')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'nbv;podgroup' {
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('explain', 'explain', [CompletionResultType]::ParameterValue, 'Say which tasks block a gang, and the smallest change that would unblock it')
            [CompletionResult]::new('help', 'help', [CompletionResultType]::ParameterValue, 'Print this message or the help of the given subcommand(s)')
            break
        }
        'nbv;podgroup;explain' {
            [CompletionResult]::new('--timeout', '--timeout', [CompletionResultType]::ParameterName, 'The deadline of a wait or a recovery')
            [CompletionResult]::new('--grace', '--grace', [CompletionResultType]::ParameterName, 'How long --wait lets a missing Secret, ConfigMap, service account, dependency or named object turn up')
            [CompletionResult]::new('-n', '-n', [CompletionResultType]::ParameterName, 'The namespace [default: the context''s; with -f, every namespace]')
            [CompletionResult]::new('--namespace', '--namespace', [CompletionResultType]::ParameterName, 'The namespace [default: the context''s; with -f, every namespace]')
            [CompletionResult]::new('-l', '-l', [CompletionResultType]::ParameterName, 'Only objects with these labels, such as app=train')
            [CompletionResult]::new('--selector', '--selector', [CompletionResultType]::ParameterName, 'Only objects with these labels, such as app=train')
            [CompletionResult]::new('-f', '-f', [CompletionResultType]::ParameterName, 'Read saved or pasted text, a folder or an archive instead of a cluster; - is standard input')
            [CompletionResult]::new('--filename', '--filename', [CompletionResultType]::ParameterName, 'Read saved or pasted text, a folder or an archive instead of a cluster; - is standard input')
            [CompletionResult]::new('--log', '--log', [CompletionResultType]::ParameterName, 'With -f, a container''s log')
            [CompletionResult]::new('--context', '--context', [CompletionResultType]::ParameterName, 'The kubeconfig context')
            [CompletionResult]::new('--kubeconfig', '--kubeconfig', [CompletionResultType]::ParameterName, 'The kubeconfig file [default: $KUBECONFIG, ~/.kube/config, then the pod''s service account]')
            [CompletionResult]::new('--as', '--as', [CompletionResultType]::ParameterName, 'The user to impersonate')
            [CompletionResult]::new('--as-group', '--as-group', [CompletionResultType]::ParameterName, 'A group to impersonate')
            [CompletionResult]::new('--as-uid', '--as-uid', [CompletionResultType]::ParameterName, 'The UID to impersonate')
            [CompletionResult]::new('--request-timeout', '--request-timeout', [CompletionResultType]::ParameterName, 'How long one request may take; 0 for no limit')
            [CompletionResult]::new('--cluster', '--cluster', [CompletionResultType]::ParameterName, 'The kubeconfig cluster')
            [CompletionResult]::new('--user', '--user', [CompletionResultType]::ParameterName, 'The kubeconfig user')
            [CompletionResult]::new('-s', '-s', [CompletionResultType]::ParameterName, 'The address of the API server')
            [CompletionResult]::new('--server', '--server', [CompletionResultType]::ParameterName, 'The address of the API server')
            [CompletionResult]::new('--token', '--token', [CompletionResultType]::ParameterName, 'A bearer token')
            [CompletionResult]::new('--client-certificate', '--client-certificate', [CompletionResultType]::ParameterName, 'The certificate to log in with')
            [CompletionResult]::new('--client-key', '--client-key', [CompletionResultType]::ParameterName, 'Its key')
            [CompletionResult]::new('--certificate-authority', '--certificate-authority', [CompletionResultType]::ParameterName, 'The authority that signed the server''s certificate')
            [CompletionResult]::new('--tls-server-name', '--tls-server-name', [CompletionResultType]::ParameterName, 'The name that the server''s certificate must have')
            [CompletionResult]::new('--insecure-skip-tls-verify', '--insecure-skip-tls-verify', [CompletionResultType]::ParameterName, 'Accept any certificate from the server')
            [CompletionResult]::new('--disable-compression', '--disable-compression', [CompletionResultType]::ParameterName, 'Ask for replies that are not compressed')
            [CompletionResult]::new('--initial-backoff', '--initial-backoff', [CompletionResultType]::ParameterName, 'The delay before the first retry')
            [CompletionResult]::new('--backoff-multiplier', '--backoff-multiplier', [CompletionResultType]::ParameterName, 'How much each delay grows')
            [CompletionResult]::new('--max-backoff', '--max-backoff', [CompletionResultType]::ParameterName, 'The longest delay, even when the server asks for more')
            [CompletionResult]::new('--backoff-jitter', '--backoff-jitter', [CompletionResultType]::ParameterName, 'Up to this much is added to each delay, at random')
            [CompletionResult]::new('--max-blocking-delay', '--max-blocking-delay', [CompletionResultType]::ParameterName, 'During a longer delay, a workload gives up its --concurrency slot')
            [CompletionResult]::new('--max-retries', '--max-retries', [CompletionResultType]::ParameterName, 'Retries for each strategy, and for each API call')
            [CompletionResult]::new('--max-total-retries', '--max-total-retries', [CompletionResultType]::ParameterName, 'Retries for a workload across all strategies')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The format of standard output')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The format of standard output')
            [CompletionResult]::new('--report', '--report', [CompletionResultType]::ParameterName, 'Also write the report to a file, such as junit=report.xml; repeatable')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to colour text; auto honours NO_COLOR')
            [CompletionResult]::new('--fail-on', '--fail-on', [CompletionResultType]::ParameterName, 'Which failures make the exit code 1; permanent ones are those that a retry will not help, and warning is any failure or warning')
            [CompletionResult]::new('--wait', '--wait', [CompletionResultType]::ParameterName, 'Wait until the gang runs, or is blocked in a way that cannot clear')
            [CompletionResult]::new('-A', '-A ', [CompletionResultType]::ParameterName, 'Cover every namespace')
            [CompletionResult]::new('--all-namespaces', '--all-namespaces', [CompletionResultType]::ParameterName, 'Cover every namespace')
            [CompletionResult]::new('--live', '--live', [CompletionResultType]::ParameterName, 'With -f, take the files for manifests, and use the cluster''s objects that they name')
            [CompletionResult]::new('--all-findings', '--all-findings', [CompletionResultType]::ParameterName, 'Show every finding and warning in full in the text')
            [CompletionResult]::new('--no-github', '--no-github', [CompletionResultType]::ParameterName, 'Under GitHub Actions, write no annotations and no step summary')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'nbv;podgroup;help' {
            [CompletionResult]::new('explain', 'explain', [CompletionResultType]::ParameterValue, 'Say which tasks block a gang, and the smallest change that would unblock it')
            [CompletionResult]::new('help', 'help', [CompletionResultType]::ParameterValue, 'Print this message or the help of the given subcommand(s)')
            break
        }
        'nbv;podgroup;help;explain' {
            break
        }
        'nbv;podgroup;help;help' {
            break
        }
        'nbv;snapshot' {
            [CompletionResult]::new('-n', '-n', [CompletionResultType]::ParameterName, 'The namespace [default: the context''s; with -f, every namespace]')
            [CompletionResult]::new('--namespace', '--namespace', [CompletionResultType]::ParameterName, 'The namespace [default: the context''s; with -f, every namespace]')
            [CompletionResult]::new('-l', '-l', [CompletionResultType]::ParameterName, 'Only objects with these labels, such as app=train')
            [CompletionResult]::new('--selector', '--selector', [CompletionResultType]::ParameterName, 'Only objects with these labels, such as app=train')
            [CompletionResult]::new('-f', '-f', [CompletionResultType]::ParameterName, 'Read saved or pasted text, a folder or an archive instead of a cluster; - is standard input')
            [CompletionResult]::new('--filename', '--filename', [CompletionResultType]::ParameterName, 'Read saved or pasted text, a folder or an archive instead of a cluster; - is standard input')
            [CompletionResult]::new('--log', '--log', [CompletionResultType]::ParameterName, 'With -f, a container''s log')
            [CompletionResult]::new('--context', '--context', [CompletionResultType]::ParameterName, 'The kubeconfig context')
            [CompletionResult]::new('--kubeconfig', '--kubeconfig', [CompletionResultType]::ParameterName, 'The kubeconfig file [default: $KUBECONFIG, ~/.kube/config, then the pod''s service account]')
            [CompletionResult]::new('--as', '--as', [CompletionResultType]::ParameterName, 'The user to impersonate')
            [CompletionResult]::new('--as-group', '--as-group', [CompletionResultType]::ParameterName, 'A group to impersonate')
            [CompletionResult]::new('--as-uid', '--as-uid', [CompletionResultType]::ParameterName, 'The UID to impersonate')
            [CompletionResult]::new('--request-timeout', '--request-timeout', [CompletionResultType]::ParameterName, 'How long one request may take; 0 for no limit')
            [CompletionResult]::new('--cluster', '--cluster', [CompletionResultType]::ParameterName, 'The kubeconfig cluster')
            [CompletionResult]::new('--user', '--user', [CompletionResultType]::ParameterName, 'The kubeconfig user')
            [CompletionResult]::new('-s', '-s', [CompletionResultType]::ParameterName, 'The address of the API server')
            [CompletionResult]::new('--server', '--server', [CompletionResultType]::ParameterName, 'The address of the API server')
            [CompletionResult]::new('--token', '--token', [CompletionResultType]::ParameterName, 'A bearer token')
            [CompletionResult]::new('--client-certificate', '--client-certificate', [CompletionResultType]::ParameterName, 'The certificate to log in with')
            [CompletionResult]::new('--client-key', '--client-key', [CompletionResultType]::ParameterName, 'Its key')
            [CompletionResult]::new('--certificate-authority', '--certificate-authority', [CompletionResultType]::ParameterName, 'The authority that signed the server''s certificate')
            [CompletionResult]::new('--tls-server-name', '--tls-server-name', [CompletionResultType]::ParameterName, 'The name that the server''s certificate must have')
            [CompletionResult]::new('--insecure-skip-tls-verify', '--insecure-skip-tls-verify', [CompletionResultType]::ParameterName, 'Accept any certificate from the server')
            [CompletionResult]::new('--disable-compression', '--disable-compression', [CompletionResultType]::ParameterName, 'Ask for replies that are not compressed')
            [CompletionResult]::new('--initial-backoff', '--initial-backoff', [CompletionResultType]::ParameterName, 'The delay before the first retry')
            [CompletionResult]::new('--backoff-multiplier', '--backoff-multiplier', [CompletionResultType]::ParameterName, 'How much each delay grows')
            [CompletionResult]::new('--max-backoff', '--max-backoff', [CompletionResultType]::ParameterName, 'The longest delay, even when the server asks for more')
            [CompletionResult]::new('--backoff-jitter', '--backoff-jitter', [CompletionResultType]::ParameterName, 'Up to this much is added to each delay, at random')
            [CompletionResult]::new('--max-blocking-delay', '--max-blocking-delay', [CompletionResultType]::ParameterName, 'During a longer delay, a workload gives up its --concurrency slot')
            [CompletionResult]::new('--max-retries', '--max-retries', [CompletionResultType]::ParameterName, 'Retries for each strategy, and for each API call')
            [CompletionResult]::new('--max-total-retries', '--max-total-retries', [CompletionResultType]::ParameterName, 'Retries for a workload across all strategies')
            [CompletionResult]::new('-A', '-A ', [CompletionResultType]::ParameterName, 'Cover every namespace')
            [CompletionResult]::new('--all-namespaces', '--all-namespaces', [CompletionResultType]::ParameterName, 'Cover every namespace')
            [CompletionResult]::new('--live', '--live', [CompletionResultType]::ParameterName, 'With -f, take the files for manifests, and use the cluster''s objects that they name')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'nbv;retry' {
            [CompletionResult]::new('--timeout', '--timeout', [CompletionResultType]::ParameterName, 'The deadline of a wait or a recovery')
            [CompletionResult]::new('--strategy', '--strategy', [CompletionResultType]::ParameterName, 'How to run it again; `same` retries even a lasting failure unchanged [default: auto]')
            [CompletionResult]::new('--max-memory', '--max-memory', [CompletionResultType]::ParameterName, 'Retry an OOM kill with a doubled memory limit, up to this much, such as 8Gi')
            [CompletionResult]::new('--scc', '--scc', [CompletionResultType]::ParameterName, 'On OpenShift, recreate a pod under this SCC [default: the one that it ran under]')
            [CompletionResult]::new('--concurrency', '--concurrency', [CompletionResultType]::ParameterName, 'How many workloads are recovered at a time')
            [CompletionResult]::new('--git-url', '--git-url', [CompletionResultType]::ParameterName, 'The repository to build, without credentials')
            [CompletionResult]::new('--git-ref', '--git-ref', [CompletionResultType]::ParameterName, 'The branch, tag or commit to build')
            [CompletionResult]::new('--git-secret', '--git-secret', [CompletionResultType]::ParameterName, 'The Secret that holds the repository''s credentials')
            [CompletionResult]::new('--clone-path', '--clone-path', [CompletionResultType]::ParameterName, 'The folder in which the pod''s program expects the repository')
            [CompletionResult]::new('--base-image', '--base-image', [CompletionResultType]::ParameterName, 'The image to build on [default: the one that the workload runs]')
            [CompletionResult]::new('--dockerfile', '--dockerfile', [CompletionResultType]::ParameterName, 'Build with this Dockerfile of the repository')
            [CompletionResult]::new('--output-image', '--output-image', [CompletionResultType]::ParameterName, 'The repository to push a built image to, under a new tag')
            [CompletionResult]::new('--push-secret', '--push-secret', [CompletionResultType]::ParameterName, 'The docker-registry Secret to push with [default: the service account''s]')
            [CompletionResult]::new('--pull-secret', '--pull-secret', [CompletionResultType]::ParameterName, 'The docker-registry Secret to pull the base image with [default: the workload''s]')
            [CompletionResult]::new('--prebuilt-image', '--prebuilt-image', [CompletionResultType]::ParameterName, 'The image to fall back to when builds fail [default: the workload''s own]')
            [CompletionResult]::new('--build-service-account', '--build-service-account', [CompletionResultType]::ParameterName, 'The account that runs a build [default: pipeline or builder if it exists, else the pod''s]')
            [CompletionResult]::new('--build-timeout', '--build-timeout', [CompletionResultType]::ParameterName, 'How long one build may take before it is cancelled')
            [CompletionResult]::new('--git-image', '--git-image', [CompletionResultType]::ParameterName, 'The image of the clone step; it needs sh and git')
            [CompletionResult]::new('--buildah-image', '--buildah-image', [CompletionResultType]::ParameterName, 'The image of the build and push steps; it needs sh and buildah')
            [CompletionResult]::new('-n', '-n', [CompletionResultType]::ParameterName, 'The namespace [default: the context''s; with -f, every namespace]')
            [CompletionResult]::new('--namespace', '--namespace', [CompletionResultType]::ParameterName, 'The namespace [default: the context''s; with -f, every namespace]')
            [CompletionResult]::new('-l', '-l', [CompletionResultType]::ParameterName, 'Only objects with these labels, such as app=train')
            [CompletionResult]::new('--selector', '--selector', [CompletionResultType]::ParameterName, 'Only objects with these labels, such as app=train')
            [CompletionResult]::new('-f', '-f', [CompletionResultType]::ParameterName, 'Read saved or pasted text, a folder or an archive instead of a cluster; - is standard input')
            [CompletionResult]::new('--filename', '--filename', [CompletionResultType]::ParameterName, 'Read saved or pasted text, a folder or an archive instead of a cluster; - is standard input')
            [CompletionResult]::new('--log', '--log', [CompletionResultType]::ParameterName, 'With -f, a container''s log')
            [CompletionResult]::new('--context', '--context', [CompletionResultType]::ParameterName, 'The kubeconfig context')
            [CompletionResult]::new('--kubeconfig', '--kubeconfig', [CompletionResultType]::ParameterName, 'The kubeconfig file [default: $KUBECONFIG, ~/.kube/config, then the pod''s service account]')
            [CompletionResult]::new('--as', '--as', [CompletionResultType]::ParameterName, 'The user to impersonate')
            [CompletionResult]::new('--as-group', '--as-group', [CompletionResultType]::ParameterName, 'A group to impersonate')
            [CompletionResult]::new('--as-uid', '--as-uid', [CompletionResultType]::ParameterName, 'The UID to impersonate')
            [CompletionResult]::new('--request-timeout', '--request-timeout', [CompletionResultType]::ParameterName, 'How long one request may take; 0 for no limit')
            [CompletionResult]::new('--cluster', '--cluster', [CompletionResultType]::ParameterName, 'The kubeconfig cluster')
            [CompletionResult]::new('--user', '--user', [CompletionResultType]::ParameterName, 'The kubeconfig user')
            [CompletionResult]::new('-s', '-s', [CompletionResultType]::ParameterName, 'The address of the API server')
            [CompletionResult]::new('--server', '--server', [CompletionResultType]::ParameterName, 'The address of the API server')
            [CompletionResult]::new('--token', '--token', [CompletionResultType]::ParameterName, 'A bearer token')
            [CompletionResult]::new('--client-certificate', '--client-certificate', [CompletionResultType]::ParameterName, 'The certificate to log in with')
            [CompletionResult]::new('--client-key', '--client-key', [CompletionResultType]::ParameterName, 'Its key')
            [CompletionResult]::new('--certificate-authority', '--certificate-authority', [CompletionResultType]::ParameterName, 'The authority that signed the server''s certificate')
            [CompletionResult]::new('--tls-server-name', '--tls-server-name', [CompletionResultType]::ParameterName, 'The name that the server''s certificate must have')
            [CompletionResult]::new('--insecure-skip-tls-verify', '--insecure-skip-tls-verify', [CompletionResultType]::ParameterName, 'Accept any certificate from the server')
            [CompletionResult]::new('--disable-compression', '--disable-compression', [CompletionResultType]::ParameterName, 'Ask for replies that are not compressed')
            [CompletionResult]::new('--initial-backoff', '--initial-backoff', [CompletionResultType]::ParameterName, 'The delay before the first retry')
            [CompletionResult]::new('--backoff-multiplier', '--backoff-multiplier', [CompletionResultType]::ParameterName, 'How much each delay grows')
            [CompletionResult]::new('--max-backoff', '--max-backoff', [CompletionResultType]::ParameterName, 'The longest delay, even when the server asks for more')
            [CompletionResult]::new('--backoff-jitter', '--backoff-jitter', [CompletionResultType]::ParameterName, 'Up to this much is added to each delay, at random')
            [CompletionResult]::new('--max-blocking-delay', '--max-blocking-delay', [CompletionResultType]::ParameterName, 'During a longer delay, a workload gives up its --concurrency slot')
            [CompletionResult]::new('--max-retries', '--max-retries', [CompletionResultType]::ParameterName, 'Retries for each strategy, and for each API call')
            [CompletionResult]::new('--max-total-retries', '--max-total-retries', [CompletionResultType]::ParameterName, 'Retries for a workload across all strategies')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The format of standard output')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The format of standard output')
            [CompletionResult]::new('--report', '--report', [CompletionResultType]::ParameterName, 'Also write the report to a file, such as junit=report.xml; repeatable')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to colour text; auto honours NO_COLOR')
            [CompletionResult]::new('--fail-on', '--fail-on', [CompletionResultType]::ParameterName, 'Which failures make the exit code 1; permanent ones are those that a retry will not help, and warning is any failure or warning')
            [CompletionResult]::new('--all', '--all', [CompletionResultType]::ParameterName, 'Recover every failed workload, without naming each')
            [CompletionResult]::new('--dry-run', '--dry-run', [CompletionResultType]::ParameterName, 'Print the plan, and change nothing')
            [CompletionResult]::new('-y', '-y', [CompletionResultType]::ParameterName, 'Do not ask before acting')
            [CompletionResult]::new('--yes', '--yes', [CompletionResultType]::ParameterName, 'Do not ask before acting')
            [CompletionResult]::new('--no-fallback', '--no-fallback', [CompletionResultType]::ParameterName, 'Never change to another strategy')
            [CompletionResult]::new('--reset', '--reset', [CompletionResultType]::ParameterName, 'Forget the earlier attempts, and start a new count')
            [CompletionResult]::new('--insecure-registry', '--insecure-registry', [CompletionResultType]::ParameterName, 'Accept plain HTTP and unverified certificates from the registries of a build')
            [CompletionResult]::new('--unconfined-build', '--unconfined-build', [CompletionResultType]::ParameterName, 'Run buildah without a seccomp or AppArmor profile, on nodes whose default profiles stop it')
            [CompletionResult]::new('-A', '-A ', [CompletionResultType]::ParameterName, 'Cover every namespace')
            [CompletionResult]::new('--all-namespaces', '--all-namespaces', [CompletionResultType]::ParameterName, 'Cover every namespace')
            [CompletionResult]::new('--live', '--live', [CompletionResultType]::ParameterName, 'With -f, take the files for manifests, and use the cluster''s objects that they name')
            [CompletionResult]::new('--all-findings', '--all-findings', [CompletionResultType]::ParameterName, 'Show every finding and warning in full in the text')
            [CompletionResult]::new('--no-github', '--no-github', [CompletionResultType]::ParameterName, 'Under GitHub Actions, write no annotations and no step summary')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'nbv;causes' {
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The format of standard output')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The format of standard output')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to colour text; auto honours NO_COLOR')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'nbv;completions' {
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'nbv;help' {
            [CompletionResult]::new('diagnose', 'diagnose', [CompletionResultType]::ParameterValue, 'Say why a workload is failing, and whether a retry will help')
            [CompletionResult]::new('check', 'check', [CompletionResultType]::ParameterValue, 'Say what would fail if manifests were submitted, and change nothing')
            [CompletionResult]::new('podgroup', 'podgroup', [CompletionResultType]::ParameterValue, 'Explain gangs: those of Volcano, coscheduling, KAI and Kubernetes, and Kueue''s Workloads')
            [CompletionResult]::new('snapshot', 'snapshot', [CompletionResultType]::ParameterValue, 'Write a redacted copy of the evidence to standard output, for -f to replay')
            [CompletionResult]::new('retry', 'retry', [CompletionResultType]::ParameterValue, 'Recover failed workloads, where running them again can help')
            [CompletionResult]::new('causes', 'causes', [CompletionResultType]::ParameterValue, 'List the causes that nbv can name, or explain one')
            [CompletionResult]::new('completions', 'completions', [CompletionResultType]::ParameterValue, 'Print the script that completes commands, flags and the cluster''s names in a shell')
            [CompletionResult]::new('help', 'help', [CompletionResultType]::ParameterValue, 'Print this message or the help of the given subcommand(s)')
            break
        }
        'nbv;help;diagnose' {
            break
        }
        'nbv;help;check' {
            break
        }
        'nbv;help;podgroup' {
            [CompletionResult]::new('explain', 'explain', [CompletionResultType]::ParameterValue, 'Say which tasks block a gang, and the smallest change that would unblock it')
            break
        }
        'nbv;help;podgroup;explain' {
            break
        }
        'nbv;help;snapshot' {
            break
        }
        'nbv;help;retry' {
            break
        }
        'nbv;help;causes' {
            break
        }
        'nbv;help;completions' {
            break
        }
        'nbv;help;help' {
            break
        }
    })

    $completions.Where{ $_.CompletionText -like "$wordToComplete*" } |
        Sort-Object -Property ListItemText
}
