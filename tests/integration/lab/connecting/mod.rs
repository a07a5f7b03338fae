//! nbv beside the real kubectl: the same flags and environment must have the same outcome.

mod proxies;

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use self::End::{Denied, Failed, Found, Unknown};
use self::proxies::tunnel;
use crate::support::api;
use crate::support::lab::{NODE_IP, run};
use crate::support::namespace::{Namespace, pod, pod_spec};
use crate::support::nbv::{Outcome, program};
use crate::support::proxy::{Fault, Proxy};
use crate::support::saved::Folder;
use crate::support::stage::{Stage, scripted};

#[derive(Clone, Copy, Debug, PartialEq)]
enum End {
    Found,
    /// 403.
    Denied,
    /// 401.
    Unknown,
    Failed,
}

/// A namespace with the pod `a`, and a folder with `ca.crt` and the kubeconfig `config`.
struct Site {
    namespace: Namespace,
    folder: Folder,
    server: String,
    admin: String,
    /// The token of an account without rights.
    guest: String,
}

impl Site {
    fn new() -> Self {
        let (namespace, folder) = (Namespace::new(), Folder::new());
        let mut spec = pod_spec("true");
        spec["nodeSelector"] = json!({"nbv.test/nowhere": "true"});
        namespace.create(&pod("a", spec));
        let lab: Value = serde_json::from_str(&api::kubectl("config view --minify --flatten -o json")).unwrap();
        let text = |pointer| lab.pointer(pointer).unwrap().as_str().unwrap().to_owned();
        let (server, admin) = (text("/clusters/0/cluster/server"), text("/users/0/user/token"));
        let authority = text("/clusters/0/cluster/certificate-authority-data");
        let guest = namespace.kubectl("create token default").trim().to_owned();
        let cluster = |name: &str, more: &str, value: &str| {
            let mut cluster = json!({"server": server, "certificate-authority-data": authority});
            cluster[more] = json!(value);
            json!({"name": name, "cluster": cluster})
        };
        let plugin = json!({"apiVersion": "client.authentication.k8s.io/v1beta1", "command": "/bin/false"});
        let config = json!({"apiVersion": "v1", "kind": "Config", "current-context": "lab",
            "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "admin", "namespace": namespace.name}},
                {"name": "bare", "context": {"cluster": "lab", "user": "admin"}}],
            "clusters": [cluster("lab", "server", &server), cluster("misnamed", "tls-server-name", "wrong.invalid")],
            "users": [{"name": "admin", "user": {"token": admin}}, {"name": "guest", "user": {"token": guest}},
                {"name": "plugin", "user": {"exec": plugin}}]});
        folder.write("config", config.to_string());
        folder.write("ca.crt", BASE64_STANDARD.decode(authority).unwrap());
        Self { namespace, folder, server, admin, guest }
    }

    /// Runs a shell line, in which `$NBV` is nbv.
    fn shell(&self, line: &str) -> Outcome {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", line]).current_dir(self.folder.path("")).env_clear();
        shell.env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", self.folder.path("home"));
        // Without a server, kubectl would try localhost:8080. The lab refuses plain HTTP.
        shell.env("KUBERNETES_MASTER", self.server.replace("https", "http"));
        shell.envs([("NBV", program().as_str()), ("KUBECONFIG", "config"), ("NS", &self.namespace.name)]);
        shell.envs([("SERVER", &self.server), ("ADMIN", &self.admin), ("GUEST", &self.guest)]);
        Outcome::of(shell.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap())
    }

    /// `prefix` comes before the program. Returns what nbv printed.
    #[track_caller]
    fn both(&self, prefix: &str, flags: &str, expected: End) -> Outcome {
        let kubectl = self.shell(&format!("{prefix} kubectl {flags} get pod a"));
        let nbv = self.shell(&format!("{prefix} $NBV {flags} diagnose pod a --max-retries 0"));
        let end = |outcome: &Outcome, is_found, denied, unknown| match &outcome.stderr {
            _ if is_found => Found,
            text if text.contains(denied) => Denied,
            text if text.contains(unknown) => Unknown,
            _ => Failed,
        };
        let ends = (
            end(&kubectl, kubectl.code == 0, "(Forbidden)", "must be logged in"),
            end(&nbv, nbv.code < 2, "not allowed to read", "rejected the credentials"),
        );
        assert_eq!(ends, (expected, expected), "{prefix} {flags}\nkubectl: {kubectl}\nnbv: {nbv}");
        assert!(!nbv.to_string().contains(&self.admin) && !nbv.to_string().contains(&self.guest), "{flags}");
        nbv
    }
}

#[test]
#[ignore = "needs the lab"]
fn flags_override_the_kubeconfig_as_in_kubectl() {
    let site = Site::new();
    for (flags, expected) in [
        ("--token '' --server '' --context ''", Found),
        ("--kubeconfig '' -n other -n $NS --context absent --context lab", Found),
        ("--cluster misnamed --insecure-skip-tls-verify=1", Found),
        ("--token $GUEST", Denied),
        ("--token wrong", Unknown),
        ("--token 'a\nb'", Failed),
        ("--user guest", Denied),
        ("--user plugin", Failed),
        ("--user plugin --token $ADMIN", Found),
        ("--cluster misnamed", Failed),
        ("--cluster misnamed -s $SERVER", Found),
        ("--cluster misnamed --tls-server-name kubernetes.default.svc", Found),
        ("--cluster misnamed --insecure-skip-tls-verify", Found),
        ("--cluster misnamed --insecure-skip-tls-verify=false", Failed),
        ("--certificate-authority ca.crt --insecure-skip-tls-verify", Failed),
        ("--certificate-authority absent.crt", Failed),
        ("--as someone --as-uid 7", Denied),
        ("--as someone --as-uid 7 --as-group system:masters --disable-compression", Found),
    ] {
        site.both("", flags, expected);
    }
    site.both("", "--user guset", Failed).says("did you mean --user guest?");
    site.both("", "--cluster misnamde", Failed).says("did you mean --cluster misnamed?");
}

impl Site {
    /// Writes the kubeconfig `edited`, whose user is this one, and whose cluster has these fields too.
    fn edit(&self, cluster: Value, user: Value) {
        let mut config: Value = serde_json::from_str(&self.folder.read("config")).unwrap();
        json_patch::merge(&mut config["clusters"][0]["cluster"], &cluster);
        config["users"][0]["user"] = user;
        self.folder.write("edited", config.to_string());
    }

    /// A credential plugin that runs `script`, in which `$REPLY` is the admin's ExecCredential.
    fn plugin(&self, script: &str) -> Value {
        let version = "client.authentication.k8s.io/v1";
        let reply = json!({"apiVersion": version, "kind": "ExecCredential", "status": {"token": self.admin}});
        json!({"apiVersion": version, "interactiveMode": "Never", "command": "/bin/sh", "args": ["-c", script],
            "env": [{"name": "REPLY", "value": reply.to_string()}]})
    }
}

#[test]
#[ignore = "needs the lab"]
fn a_kubeconfig_means_the_credentials_that_it_does_to_kubectl() {
    let site = Site::new();
    let (admin, none) = (json!({"token": site.admin}), json!({}));
    site.folder.write("token", &site.admin);
    site.folder.write("line", format!("{}\n", site.admin));
    site.shell("openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=me -keyout me.key -out me.crt").exits(0);
    for (cluster, user, expected) in [
        (&none, json!({"token": site.guest, "tokenFile": "token"}), Found),
        (&none, json!({"token": site.admin, "tokenFile": "absent"}), Found),
        (&none, json!({"tokenFile": "line"}), Found),
        (&none, json!({"token": format!("{}\n", site.admin)}), Failed),
        (&none, json!({"token": "", "tokenFile": "", "exec": site.plugin("echo $REPLY")}), Found),
        (
            &none,
            json!({"token": site.admin, "username": "", "password": "", "client-certificate": "", "client-key": ""}),
            Found,
        ),
        (&none, json!({"token": site.admin, "client-certificate-data": "", "client-key-data": ""}), Found),
        (
            &none,
            json!({"client-certificate": "me.crt", "client-key": "me.key", "exec": site.plugin("echo $REPLY")}),
            Denied,
        ),
        (&none, json!({"exec": site.plugin("echo $REPLY; exit 1")}), Failed),
        (&none, json!({"exec": site.plugin("echo $ADMIN")}), Failed),
        (&json!({"certificate-authority-data": "", "certificate-authority": "ca.crt"}), admin.clone(), Found),
        (&json!({"certificate-authority": ""}), admin.clone(), Found),
        (&json!({"insecure-skip-tls-verify": true}), admin.clone(), Failed),
    ] {
        site.edit(cluster.clone(), user);
        site.both("KUBECONFIG=$PWD/edited", "", expected);
    }
}

#[test]
#[ignore = "needs the lab"]
fn a_credential_plugin_runs_once_and_its_complaint_is_shown() {
    let site = Site::new();
    site.edit(json!({}), json!({"exec": site.plugin("printf x >>runs; echo $REPLY")}));
    site.shell("KUBECONFIG=edited $NBV diagnose pod a -o json").says("findings");
    site.shell(&format!("KUBECONFIG=edited HTTPS_PROXY=me:p@ss@{} $NBV diagnose pod a -o json", tunnel(&site).0))
        .says("findings");
    assert_eq!(site.folder.read("runs"), "xx");
    site.edit(json!({}), json!({"exec": site.plugin("echo the session is over >&2; exit 1")}));
    site.both("KUBECONFIG=edited", "", Failed).says("the session is over");
}

#[test]
#[ignore = "needs the lab"]
fn flags_are_enough_without_a_kubeconfig() {
    let site = Site::new();
    let both = |flags, end| site.both("KUBECONFIG=", &format!("-n $NS -s $SERVER --token $ADMIN {flags}"), end);
    both("--certificate-authority ca.crt", Found);
    both("--insecure-skip-tls-verify", Found);
    both("--insecure-skip-tls-verify --context lab", Failed);
    both("", Failed).says("--certificate-authority");
}

#[test]
#[ignore = "needs the lab"]
fn the_first_current_context_that_is_not_empty_counts() {
    let site = Site::new();
    site.folder.write("first", "apiVersion: v1\nkind: Config\ncurrent-context: \"\"\nclusters: null\n");
    site.folder.write("empty", "");
    site.both("KUBECONFIG=first:absent:empty:config", "", Found);
}

#[test]
#[ignore = "needs the lab"]
fn a_pod_falls_back_on_its_service_account() {
    let site = Site::new();
    site.folder.write("empty", "");
    site.folder
        .write("unchosen", site.folder.read("config").replace(r#""current-context":"lab""#, r#""current-context":"""#));
    // The mount is private to the one command.
    let script = format!(
        "set -e; mount -t tmpfs none /var/run; d=/var/run/secrets/kubernetes.io/serviceaccount; mkdir -p $d
        cp ca.crt $d; printf %s $GUEST >$d/token; printf %s $NS >$d/namespace
        exec env KUBERNETES_SERVICE_HOST={NODE_IP} KUBERNETES_SERVICE_PORT=${{SERVER##*:}} \"$@\""
    );
    site.folder.write("in-pod", script);
    for (variables, flags, expected) in [
        ("KUBECONFIG=empty", "", Denied),
        ("", "--kubeconfig empty", Denied),
        ("KUBECONFIG=unchosen", "", Denied),
        ("KUBECONFIG=empty", "--token $ADMIN", Found),
        ("KUBECONFIG=empty POD_NAMESPACE=default", "--token $ADMIN", Failed),
        ("KUBECONFIG=empty", "--context lab", Failed),
        ("KUBECONFIG=empty", "-s $SERVER --certificate-authority ca.crt --token $ADMIN", Found),
        ("", "--context bare", Found),
    ] {
        site.both(&format!("unshare --mount sh in-pod {variables}"), flags, expected);
    }
    let plain = Plain::start();
    site.both("unshare --mount sh in-pod KUBECONFIG=empty", &format!("-s {}", plain.url), Denied);
    assert_eq!(plain.header("authorization"), [""; 0]);
}

/// A server on loopback, without TLS, that denies everything.
struct Plain {
    url: String,
    server: Proxy,
}

impl Plain {
    fn start() -> Self {
        let server = Proxy::start(|_| Fault::status(403, "Forbidden", "no"));
        let config: Value = serde_json::from_slice(&std::fs::read(server.kubeconfig()).unwrap()).unwrap();
        Self { url: config["clusters"][0]["cluster"]["server"].as_str().unwrap().to_owned(), server }
    }

    fn header(&self, wanted: &str) -> Vec<String> {
        let headers = self.server.requests().into_iter().flat_map(|seen| seen.headers);
        headers.filter(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, value)| value).collect()
    }
}

#[test]
#[ignore = "needs the lab"]
fn no_token_is_sent_in_the_clear() {
    let (site, plain) = (Site::new(), Plain::start());
    site.both("", &format!("-s {} --as me --as-uid 7", plain.url), Denied);
    assert_eq!(plain.header("impersonate-uid"), vec!["7"; plain.server.requests().len()]);
    site.both("", &format!("-s {} --token $GUEST", plain.url.trim_start_matches("http://")), Denied);
    site.edit(
        json!({"server": plain.url.trim_start_matches("http://"), "certificate-authority-data": null}),
        json!({"token": site.guest}),
    );
    site.both("KUBECONFIG=edited", "", Denied);
    assert_eq!(plain.header("authorization"), [""; 0]);
}

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

impl Site {
    /// Runs a Python server that prints its port. It may use `leaf.crt` and `leaf.key`, which `own-ca.crt` has signed.
    fn serve_tls(&self, script: &str) -> (Running, String) {
        let new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";
        let leaf =
            "-addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1 -CA own-ca.crt -CAkey own-ca.key";
        self.shell(&format!("{new} -subj /CN=ca -keyout own-ca.key -out own-ca.crt")).exits(0);
        self.shell(&format!("{new} -subj /CN=leaf -keyout leaf.key -out leaf.crt {leaf}")).exits(0);
        let mut python = Command::new("/usr/bin/python3");
        python.args(["-c", script]).current_dir(self.folder.path("")).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut server = Running(python.spawn().unwrap());
        let port = BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        (server, port)
    }
}

#[test]
#[ignore = "needs the lab"]
fn a_client_certificate_is_presented() {
    const SERVER: &str = "
import http.server, ssl
class Deny(http.server.BaseHTTPRequestHandler):
    def do_GET(self): self.send_error(403)
tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile='own-ca.crt')
tls.load_cert_chain('leaf.crt', 'leaf.key')
tls.verify_mode = ssl.CERT_REQUIRED
server = http.server.HTTPServer(('127.0.0.1', 0), Deny)
server.socket = tls.wrap_socket(server.socket, server_side=True)
print(server.server_port, flush=True)
server.serve_forever()";
    let site = Site::new();
    let (_server, port) = site.serve_tls(SERVER);
    let flags = format!("-s https://127.0.0.1:{port} --certificate-authority own-ca.crt");
    site.both("KUBECONFIG=", &format!("{flags} --client-certificate leaf.crt --client-key leaf.key"), Denied);
    site.both("KUBECONFIG=", &format!("{flags} --client-certificate leaf.crt"), Failed);
    site.both("KUBECONFIG=", &format!("{flags} --token any"), Failed);
}

#[test]
#[ignore = "needs the lab"]
fn a_snapshot_and_a_journal_hold_no_token_and_the_journal_names_the_real_server() {
    let (site, stage) = (Site::new(), Stage::new());
    let flags = "--cluster misnamed -s https://me:hunter2@${SERVER#https://} --token $ADMIN";
    let snapshot = site.shell(&format!("$NBV snapshot pod a {flags}")).exits(0).stdout;
    stage.create(&pod("b", scripted("b", "evicted succeeded")));
    stage.wait_for_phase("b", "Failed");
    site.shell(&format!("XDG_STATE_HOME=$PWD/state $NBV retry pod b --yes -n {} {flags}", stage.name))
        .exits(0)
        .says(&format!("(server {}, deadline", site.server));
    let journal = run(Command::new("grep").args(["-rh", ""]).arg(site.folder.path("state")));
    assert!(journal.contains(&format!("\"{}\"", site.server)), "{journal}");
    assert!([snapshot, journal].iter().all(|text| !text.contains(&site.admin) && !text.contains("hunter2")));
}
