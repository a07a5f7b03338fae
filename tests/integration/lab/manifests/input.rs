//! Manifests as people keep them, and reports that point into them.

use serde_json::json;

use super::{command, texts};
use crate::support::lab;
use crate::support::namespace::Namespace;
use crate::support::saved::Folder;

/// Its line 18 names a Secret that does not exist.
fn manifest() -> String {
    format!(
        "\
apiVersion: batch/v1
kind: Job
metadata:
  name: train
  labels: &labels {{app: train}}
spec:
  suspend: no
  template:
    metadata:
      labels: {{<<: *labels}}
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: {}
          envFrom:
            - secretRef:
                name: gone
      volumes:
        - {{name: info, downwardAPI: {{defaultMode: 0644}}}}
",
        lab::image("busybox")
    )
}

#[test]
#[ignore = "needs the lab"]
fn a_file_reads_as_kubectl_reads_it_however_it_was_saved() {
    let (namespace, text) = (Namespace::new(), manifest());
    let utf_16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let clean = command(&namespace, "").run_with_input(&text).exits(1);
    assert_eq!(clean.causes(), ["config.missing-secret"]);
    let field = "spec.template.spec.containers[main].envFrom[0].secretRef.name";
    assert_eq!(clean.json()["findings"][0]["location"], json!({"file": null, "line": 18, "field": field}));
    for saved in [text.replace('\n', "\r\n").into_bytes(), format!("\u{feff}{text}---\n").into_bytes(), utf_16] {
        assert_eq!(command(&namespace, "").run_with_input(saved).stdout, clean.stdout);
    }
    let rendered =
        format!("Pulled: chart:1\n---\n# Source: c/templates/empty.yaml\n---\n# Source: c/templates/job.yaml\n{text}");
    let outcome =
        command(&namespace, "").run_with_input(rendered).exits(1).says("other than a Kubernetes object at line 1");
    assert_eq!(texts(&outcome, "findings", "/location/template"), ["c/templates/job.yaml"]);
    assert_eq!(outcome.json()["findings"][0]["location"]["line"], 23);

    namespace.kubectl("create secret generic gone");
    command(&namespace, "").run_with_input(namespace.kubectl("get secret,configmap,serviceaccount -o yaml")).exits(0);
}

#[test]
#[ignore = "needs the lab"]
fn each_report_lands_on_the_manifests_line() {
    let (namespace, folder) = (Namespace::new(), Folder::new());
    folder.write("deploy/jobs/train,1.yaml", manifest());
    folder.write("deploy/README.md", "kind: none");
    folder.write("deploy/.hidden/broken.yaml", "{");
    let run = |flags: &str| {
        let mut command = namespace.nbv(&format!("check -f ./deploy --insecure-registry {flags}"));
        command.0.current_dir(folder.0.path());
        command.env("GITHUB_ACTIONS", "true").run()
    };
    let outcome =
        run("--report junit=nbv.xml --report markdown=nbv.md").exits(1).says("--> ./deploy/jobs/train,1.yaml:18");
    let outcome = outcome.says("::error file=deploy/jobs/train%2C1.yaml,line=18,title=config.missing-secret");
    outcome.says("1 object and 1 pod by dry run").says("It cannot know what the program will do");
    assert!(folder.read("nbv.xml").contains(r#"file="./deploy/jobs/train,1.yaml" line="18""#));
    assert!(
        folder.read("nbv.md").starts_with("## nbv check: 1 failure")
            && folder.read("nbv.md").contains("train,1.yaml:18")
    );
    run("--fail-on never").exits(0);

    folder.write(
        "deploy/secret.json",
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "gone"}}).to_string(),
    );
    run("").exits(0).says("ok: nbv found no fault in 2 objects");
    let service = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"},
        "spec": {"selector": {"app": "trian"}, "ports": [{"port": 80}]}});
    folder.write("deploy/service.json", service.to_string());
    run("").exits(0).says("but see 1 warning").says("app=train");
    run("--fail-on warning").exits(1);
}
