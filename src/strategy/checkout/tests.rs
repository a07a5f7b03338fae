use serde_json::json;

use super::*;

const URL: &str = "https://example.com/ml/churn.git";

fn read(mut container: Value) -> Checkout {
    container["name"] = json!("fetch");
    let volumes = json!([{"name": "keys", "secret": {"secretName": "deploy-key"}}]);
    Checkout::find(&json!({"spec": {"initContainers": [container], "volumes": volumes}})).unwrap()
}

fn script(script: &str) -> Checkout {
    read(json!({"command": ["/bin/bash", "-euc"], "args": [script.replace("URL", URL)]}))
}

#[track_caller]
fn assert_clones(checkout: Checkout, git_ref: Option<&str>, path: &str) {
    assert_eq!(checkout.url.as_deref(), Ok(URL));
    assert_eq!(checkout.git_ref, Ok(git_ref.map(str::to_owned)));
    assert_eq!(checkout.path.as_deref(), Some(path));
}

#[test]
fn reads_git_as_the_command_or_the_entry_point() {
    assert_clones(
        read(json!({"command": ["git", "clone", "--depth", "1", "-b", "v1", URL, "/w/src"]})),
        Some("v1"),
        "/w/src",
    );
    assert_clones(
        read(json!({"command": ["/usr/bin/git"], "args": ["clone", "--branch=v1", "--", URL], "workingDir": "/w"})),
        Some("v1"),
        "/w/churn",
    );
    let env = json!([{"name": "REPO", "value": URL}]);
    assert_clones(
        read(json!({"args": ["clone", "$(REPO)", "."], "env": env, "volumeMounts": [{"mountPath": "/git"}]})),
        None,
        "/git",
    );
}

#[test]
fn follows_a_script() {
    assert_clones(script("cd /w && git clone URL src && cd src && git checkout -q 4f2c9e1"), Some("4f2c9e1"), "/w/src");
    assert_clones(
        script("R=URL\nuntil timeout 60 git -c a=b clone -b ${B:-dev} \"$R\" /w; do sleep 1; done"),
        Some("dev"),
        "/w",
    );
    assert_clones(
        script("cd /w; git init; git remote add origin URL; git fetch --depth 1 origin v2; git checkout FETCH_HEAD"),
        Some("v2"),
        "/w",
    );
    assert_clones(
        script("echo git clone x; git clone URL /w; git -C /w checkout -b work origin/dev"),
        Some("dev"),
        "/w",
    );
}

#[test]
fn names_what_else_a_script_does() {
    let checkout = script("git clone URL /w; pip install x; git clone other /o; git -C /o checkout v9");
    assert_eq!(checkout.also_runs[..2], ["pip", "a second git clone"]);
    assert_eq!(checkout.git_ref, Ok(None));
}

#[test]
fn reads_a_script_with_a_token_in_its_url() {
    let checkout = script(
        r#"set -e
        # Don't prompt
        export GIT_TERMINAL_PROMPT=0
        git clone --depth 1 --branch main "https://bot:s3cr3t@example.com/ml/churn.git" /workspace/repo 2>&1 || { echo "no"; exit 1; }
        if [ ! -f "/workspace/repo/a.ipynb" ]; then exit 1; fi"#,
    );
    assert!(checkout.has_inline_credentials && checkout.also_runs.is_empty());
    assert_clones(checkout, Some("main"), "/workspace/repo");
}

#[test]
fn notices_a_token_in_a_header() {
    assert!(
        script(r#"git -c http.extraHeader="Authorization: Bearer a1b2c3d4e5f6" clone URL /w"#).has_inline_credentials
    );
    assert!(
        !script("git clone URL /w && git -C /w checkout 4f2c9e1d8b7a6c5f4e3d2c1b0a9f8e7d6c5b4a39")
            .has_inline_credentials
    );
}

#[test]
fn reads_git_sync() {
    let image = "registry.k8s.io/git-sync/git-sync:v4.4.0";
    let args = json!([format!("--repo={URL}"), "--ref", "v1", "--root=/git", "--link=current", "--one-time"]);
    assert_clones(read(json!({"image": image, "args": args})), Some("v1"), "/git/current");
    let env = [("GIT_SYNC_REPO", URL), ("GIT_SYNC_REV", "HEAD"), ("GIT_SYNC_BRANCH", "dev")];
    let env = env.map(|(name, value)| json!({"name": name, "value": value}));
    assert_clones(
        read(json!({"env": env, "volumeMounts": [{"mountPath": "/tmp/git"}]})),
        Some("dev"),
        "/tmp/git/churn.git",
    );
}

#[test]
fn finds_the_secret_by_reference() {
    let env = json!([{"name": "GITLAB_TOKEN", "valueFrom": {"secretKeyRef": {"name": "gitlab", "key": "pat"}}}]);
    let checkout = read(
        json!({"command": ["sh", "-c", "git clone https://oauth2:${GITLAB_TOKEN}@example.com/ml/churn.git /w"], "env": env}),
    );
    let secret = checkout.secret.clone().unwrap();
    assert_eq!(
        (&*secret.name, secret.username.as_deref(), secret.password_key.as_deref()),
        ("gitlab", Some("oauth2"), Some("pat"))
    );
    assert!(!checkout.has_inline_credentials);
    assert_clones(checkout, None, "/w");

    let checkout = read(json!({"args": ["clone", "git@example.com:ml/churn"], "volumeMounts": [{"name": "keys"}]}));
    assert_eq!((checkout.secret.unwrap().name.as_str(), checkout.has_inline_credentials), ("deploy-key", false));
}

#[test]
fn tells_the_keys_that_openshifts_builder_does_not_read() {
    let secret = |command: &str, mount: Value| {
        let command = json!(["sh", "-c", format!("{command} git clone git@example.com:ml/churn")]);
        read(json!({"command": command, "volumeMounts": [mount]})).secret.unwrap()
    };
    let at = |path: &str| json!({"name": "keys", "mountPath": path});
    assert!(secret("cp /keys/ssh-privatekey /keys/known_hosts /tmp;", at("/keys")).has_usual_keys());
    assert_eq!(secret("cp /keys/id_rsa /tmp;", at("/keys")).ssh_key.as_deref(), Some("id_rsa"));
    assert_eq!(secret("", at("/etc/git-secret")).ssh_key.as_deref(), Some("ssh"));
    let login = secret("cat /keys/login /keys/api_token;", at("/keys"));
    assert_eq!((login.username_key.as_deref(), login.password_key.as_deref()), (Some("login"), Some("api_token")));
    let store = json!({"name": "keys", "mountPath": "/root/.git-credentials", "subPath": ".git-credentials"});
    assert!(!secret("", store).has_usual_keys());

    let command = json!(["sh", "-c", "git clone https://${CI_LOGIN}:$CI_PAT@example.com/r"]);
    let from = json!([{"prefix": "CI_", "secretRef": {"name": "forge"}}]);
    let secret = read(json!({"command": command, "envFrom": from})).secret.unwrap();
    assert_eq!((secret.username_key.as_deref(), secret.password_key.as_deref()), (Some("LOGIN"), Some("PAT")));
}

#[test]
fn does_not_guess_values_from_a_config_map() {
    let env = json!([{"name": "REF", "valueFrom": {"configMapKeyRef": {"name": "c", "key": "k"}}}]);
    let checkout = read(json!({"command": ["sh", "-c", "git clone -b ${REF:-main} $REPO src"], "env": env}));
    assert_eq!((checkout.url, checkout.git_ref, checkout.path), (Err(SetAtRunTime), Err(SetAtRunTime), None));
}

#[test]
fn a_container_that_only_mentions_git_is_no_clone() {
    let container = json!({"name": "digit-prep", "command": ["sh", "-c", "echo git clone x; tool --repo y"]});
    assert_eq!(Checkout::find(&json!({"spec": {"initContainers": [container]}})), None);
}
