use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::json;

use super::*;
use crate::snapshot::ClusterData;

#[test]
fn removes_secrets_and_keeps_what_is_around_them() {
    let github = format!("ghp_{}", "a1B2".repeat(9));
    for (before, secret, after) in [
        ("cloning with ", github.as_str(), " failed"),
        ("jwt ", "eyJhbGciOiJSUzI1NiJ9.eyJzdWIiOiJ4In0.c2ln", ""),
        ("oc login as ", "sha256~AbCdEfGhIjKlMnOpQrStUv", ""),
        ("fatal: https://bob:", "p@ss-w0rd", "@git.example.com/x.git not found"),
        ("redis://:", "opensesame", "@cache:6379"),
        ("s3://key:", "wJalr/K7MDENG", "@bucket/x"),
        ("https://", "0123456789abcdef01234567", "@git.example.com/x"),
        ("dial root:", "opensesame", "@tcp(db:3306)/x"),
        ("curl -H 'Authorization: Basic ", "Ym9iOnB3", "' x"),
        ("{\"Authorization\": \"Bearer ", "opensesame", "\"}"),
        ("curl -s -u bob:", "opensesame", " https://x"),
        ("docker login -u bob -p ", "opensesame", " quay.io"),
        ("mysql -uroot -p", "opensesame", " db"),
        (r"\u001b[1;31mmysql -uroot -p", "opensesame", " db"),
        ("train --password ", "opensesame", " --epochs 3"),
        ("train --hf-token=", "opensesame", " --epochs 3"),
        ("['train', '--api-key', '", "opensesame", "']"),
        ("+ export DB_PASS='", "open sesame", "'"),
        ("PGPASSWORD=", "a&b;c", " psql"),
        ("Server=db;Password=", "opensesame", ";Encrypt=true"),
        ("GET /x?a=1&access_token=", "opensesame", "&b=2"),
        ("GET /blob?X-Amz-Signature=", "9f86d081884c7d65", "&b=2"),
        ("{\"clientSecret\":\"", "open\\\"sesame", "\",\"a\":1}"),
        ("msg=\"{\\\"password\\\":\\\"", "opensesame", "\\\"}\""),
        ("{'api_key': '", "opensesame", "'}"),
        ("os.environ[\"HF_TOKEN\"] = \"", "opensesame", "\""),
        ("aws_secret_access_key = ", "wJalrXUtnFEMI/K7MDENG", ""),
        ("db:\n  password: ", "opensesame", "\n  port: 1"),
        ("login failed with token: ", "s3cr3t-v4lue", ", giving up"),
        ("redis-server --requirepass ", "opensesame", " --port 1"),
        ("redis-cli -h db -a ", "opensesame", " ping"),
        ("connect scott/", "opensesame", "@db:1521/x"),
        ("https://chat.example.com/hooks/", "openSesame", ""),
        ("PGPASS=", "opensesame", ""),
        ("RABBITMQ_ERLANG_COOKIE=", "opensesame", ""),
        ("ENCRYPTION_SALT=", "opensesame", ""),
        ("JWT_SIGNING=", "opensesame", ""),
        ("NEW_RELIC_LICENSE=", "opensesame", ""),
        ("using token ", "S3cr3tV4lue", " for x"),
    ] {
        assert_eq!(text(&format!("{before}{secret}{after}")), format!("{before}{MARK}{after}"));
    }
}

#[test]
fn every_credential_of_the_corpus_goes_and_the_rest_of_its_line_stays() {
    for case in (0..3).flat_map(corpus::credentials) {
        assert!(case.shows_in(&case.text) && !case.shows_in(&case.redacted), "{case:?}");
        assert_eq!(text(&case.text), case.redacted);
        assert_eq!(text(&case.redacted), case.redacted);
    }
}

#[test]
fn every_harmless_line_of_the_corpus_stays() {
    for line in corpus::harmless() {
        assert_eq!(text(&line), line);
    }
}

#[test]
fn a_long_value_goes_to_its_end() {
    let long = "a1B2".repeat(10_000);
    for (before, after) in [("token=", " next"), ("token=\"", "\""), ("<token>", "</token>"), ("", " next")] {
        let issuer = if before.is_empty() { "nvapi-" } else { "" };
        assert_eq!(text(&format!("{before}{issuer}{long}{after}")), format!("{before}{MARK}{after}"));
    }
}

#[test]
fn a_password_among_a_containers_arguments_goes_and_so_does_each_encoding_of_it() {
    for (command, redacted) in [
        ("/usr/bin/mysql -uroot -pop/en@5esame -P 3306", "/usr/bin/mysql -uroot -pREDACTED -P 3306"),
        ("mongosh -p op/en@5esame shop", "mongosh -p REDACTED shop"),
        ("curl -u bob:op/en@5esame http://shop", "curl -u bob:REDACTED http://shop"),
        ("sshpass -p op/en@5esame ssh -p 2222 db", "sshpass -p REDACTED ssh -p 2222 db"),
    ] {
        let mut collected: ClusterData = serde_json::from_value(json!({
            "pods": [{"spec": {"containers": [{"command": command.split(' ').collect::<Vec<_>>()}]}}],
            "logs": [{"text": r"op/en@5esame op%2Fen%405esame op\/en@5esame b3AvZW5ANWVzYW1l"}],
        }))
        .unwrap();
        cluster_data(&mut collected);
        assert_eq!(collected.pods[0].spec.containers[0].command.join(" "), redacted);
        assert_eq!(collected.logs[0].text, [MARK; 4].join(" "));
    }
}

#[test]
fn a_variable_that_is_no_secret_stays_in_the_log_that_it_explains() {
    let env = json!([{"name": "MAX_TOKEN", "value": "4096"}, {"name": "PRIVATE_KEY", "value": "/keys/app.pem"}]);
    let mut collected: ClusterData = serde_json::from_value(json!({
        "pods": [{"spec": {"containers": [{"env": env}]}}],
        "logs": [{"text": "open /keys/app.pem: no such file"}],
    }))
    .unwrap();
    cluster_data(&mut collected);
    assert_eq!(collected.pods[0].spec.containers[0].env[0].value, "4096");
    assert_eq!(collected.logs[0].text, "open /keys/app.pem: no such file");
}

#[test]
fn leaves_diagnostic_text_alone() {
    for message in [
        r#"secret "db-creds" not found"#,
        r#"secret "s3-creds-2024" not found"#,
        "couldn't find key password in Secret ns/x1-creds",
        "couldn't find key DB_PASSWORD in Secret ml/db",
        r#"failed to authorize: failed to fetch anonymous token: Get "https://auth.docker.io/token?scope=repository%3Ax%3Apull&service=registry.docker.io": dial tcp 10.0.0.1:443: i/o timeout"#,
        "failed to fetch oauth token: unexpected status: 401 Unauthorized",
        "failed to fetch anonymous token: 403 Forbidden",
        "unable to retrieve auth token: invalid username/password: unauthorized: authentication required",
        "remote: Invalid username or password.",
        "fatal: could not read Password for 'https://bob@github.com': No such device or address",
        "git@github.com: Permission denied (publickey,password).",
        r#"MountVolume.SetUp failed for volume "kube-api-access-x7k2p" : failed to fetch token: serviceaccounts "x" not found"#,
        r#"MountVolume.SetUp failed for volume "default-token-x7k2p" : failed to sync secret cache: timed out"#,
        "references non-existent secret key: tls.crt",
        "invalid serviceaccount token",
        "pull access denied: server message: insufficient_scope: authorization failed",
        r#"Www-Authenticate: Bearer realm="https://auth.example.com/token""#,
        "docker://busybox:1.36@sha256:9be1c07a9be1c07a9be1c07a9be1c07a9be1c07a9be1c07a9be1c07a9be1c07a",
        "https://registry:5000/v2/x@sha256:9be1c07a",
        "back-off restarting failed container=token-refresher pod=auth-7d9f_ml(0b0e6c1e-7a4b-4c1d-9d53-1f2e3d4c5b6a)",
        "    token = os.environ[\"HF_TOKEN\"]\nKeyError: 'HF_TOKEN'",
        "SyntaxError: Unexpected token: punc",
        "error: --token is required",
        "ACCEPT_LICENSE=yes COMMIT_SIGNING=off, invalid license: expired",
        "pulling team/app@sha256:12345abc for actions/checkout@v4 from https://hook.ml.svc/webhooks/validate-v1",
        "max_tokens=4096 tokenizer=gpt2-large eos_token=\"</s>\" PWD=/work key=nvidia.com/gpu2",
        "--token-file=/var/run/token --password=$(DB_PASSWORD) GIT_SECRET=git-creds",
        "kubectl create secret docker-registry pull-1 --docker-password=PASSWORD --from-literal=token=VALUE",
        "nbv retry --git-secret git-creds-1 pod/task-runner-0123456789abcdefghijkl",
    ] {
        assert_eq!(text(message), message);
    }
}

#[test]
fn a_private_key_goes_and_lines_keep_their_numbers() {
    let (begin, end) = ("-----BEGIN RSA PRIVATE KEY-----", "-----END RSA PRIVATE KEY-----");
    let body = "MIIEowIBAAKCAQEAu1SU1LfVLPHCozMx\nH2Mo4lgOEePzNm0tRgeLezV6ffAt0gun";
    for log in
        [format!("{begin}\n{body}\n{end}\nboom"), format!("{begin}\n{body}\nboom"), format!("{body}\n{end}\nboom")]
    {
        assert_eq!(text(&log), log.replace(body, "REDACTED\n"));
    }
}

#[test]
fn strips_what_would_act_on_a_terminal() {
    assert_eq!(text("\x1b[1;31mError\x1b[0m\x1b]0;title\x07: \u{202e}x\0\x1b(B\u{9b}"), "Error: x");
    assert_eq!(text("a\r\n\rb\r\x1b[K\n10%\r20%\r"), "a\nb\n10%\n20%");
    assert_eq!(text("TOKEN\x1b[0m=\x1b[1mopensesame"), "TOKEN=REDACTED");
}

#[test]
fn a_secret_that_a_pod_or_template_sets_goes_wherever_it_recurs() {
    let env = json!([{"name": "API_TOKEN", "value": "from-the-env"}, {"name": "DB_PASSWORD", "value": "secret"}]);
    let mut collected: ClusterData = serde_json::from_value(json!({
        "pods": [{"spec": {"containers": [{"env": env, "args": ["--password", "from-a-flag", "from-the-env"]}]}}],
        "objects": [{"spec": {"template": {"env": [{"name": "DB", "value": "pg://u:from-a-url@db"}]}}}],
        "events": [{"message": "from-a-flag: secret \"db\" not found"}],
        "logs": [{"text": "from-the-\x1b[0menv, from-a-url"}],
    }))
    .unwrap();
    cluster_data(&mut collected);
    assert!(!serde_json::to_string(&collected).unwrap().contains("from-"));
    assert_eq!(collected.pods[0].spec.containers[0].env[1].value, MARK);
    assert_eq!(collected.events[0].message, "REDACTED: secret \"db\" not found");
    assert_eq!(collected.logs[0].text, "REDACTED, REDACTED");
}

#[test]
fn a_secret_in_an_operators_own_fields_goes_from_its_messages() {
    const SECRET: &str = "Xy4open9sesame";
    let redacted = |kind: &str, spec: Value, mut status: Value| {
        status["message"] = format!("login failed with {SECRET}").into();
        let object = json!({"apiVersion": "argoproj.io/v1alpha1", "kind": kind, "spec": spec, "status": status});
        let mut collected: ClusterData = serde_json::from_value(json!({"objects": [object]})).unwrap();
        cluster_data(&mut collected);
        collected.objects.remove(0)
    };
    for spec in [
        json!({"sparkConf": {"spark.app.clientSecret": SECRET}}),
        json!({"anyConf": {"fs.s3.awsSecretAccessKey": SECRET}}),
        json!({"driver": {"envVars": {"apiKey": SECRET}}}),
        json!({"redisPassword": {"value": SECRET}}),
        json!({"clientSecret": {"value": SECRET}}),
        json!({"runtimeEnvYAML": format!("pip: []\npip: []\nenv_vars:\n  OPENAI_KEY: {SECRET}\n")}),
        json!({"serveConfigV2": format!("applications:\n- args: {{signingKey: {SECRET}}}\n")}),
    ] {
        let object = redacted("Other", spec, json!({}));
        assert!(!object.spec.to_string().contains(SECRET), "{}", object.spec);
        assert_eq!(object.status["message"], "login failed with REDACTED", "{}", object.spec);
    }
    let parameters = json!([{"name": "db-password", "value": SECRET}, {"name": "epochs", "value": 3}]);
    let nodes = json!({"nodes": {"a": {"phase": "Failed", "inputs": {"parameters": parameters}}}});
    assert_eq!(
        redacted("Workflow", json!({}), nodes).status,
        json!({"message": "login failed with REDACTED", "nodes": {"a": {"phase": "Failed"}}})
    );
    let references = json!({"caSecret": "ca-2024-bundle", "tls": {"privateKey": "tls-2024.key"}});
    assert_eq!(redacted("Other", references.clone(), json!({})).spec, references);
}

#[test]
fn a_redacted_command_is_still_valid_shell() {
    let command = report(&json!({"command": "run '--token=a1b2' 'https://u:pw@h/x' PASSWORD='a b'"}));
    let words = shlex::split(command["command"].as_str().unwrap()).unwrap();
    assert_eq!(words, ["run", "--token=REDACTED", "https://u:REDACTED@h/x", "PASSWORD=REDACTED"]);
}

static LINES: LazyLock<Vec<String>> =
    LazyLock::new(|| corpus::credentials(0).into_iter().map(|case| case.text).chain(corpus::harmless()).collect());

proptest! {
    #![proptest_config(crate::seeded(2000))]

    #[test]
    fn spliced_lines_of_the_corpus_settle_in_one_pass(picks: [Index; 4], between in r#"[ "'%\\\n<=:é]{0,2}"#) {
        let (first, second) = (picks[0].get(&LINES), picks[1].get(&LINES));
        let (first, second) = (first.as_bytes(), second.as_bytes());
        let (head, tail) = (&first[..picks[2].index(first.len())], &second[picks[3].index(second.len())..]);
        crate::fuzzing::redaction(&[head, between.as_bytes(), tail].concat());
    }

    #[test]
    fn redacting_twice_changes_nothing(
        input in r#"(token|--password|Bearer |secret|://|u:|@h|=|: | |"|'|\\|\n|\r|\x1b\[|é|a1B2c3D4|x|&|,){0,16}"#
    ) {
        let once = text(&input);
        prop_assert_eq!(text(&once), once.clone());
        prop_assert!(!once.contains(['\r', '\x1b']));
    }
}

#[test]
fn a_value_of_many_escaped_pieces_goes_whole() {
    let seed = String::from_utf8_lossy(include_bytes!("../../fuzz/seeds/redaction/never-settles"));
    let long = seed.replace("vew", &format!("{}Xq7tail9Z", r"ggg&quot;ne\\\".repeat(40)));
    let redacted = super::text(&format!("{long}\nnext line")).into_owned();
    assert!(!redacted.contains("Xq7tail9Z") && redacted.ends_with("\nnext line"), "{redacted}");
}
