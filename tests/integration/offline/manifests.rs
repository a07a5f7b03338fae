//! What `nbv check` refuses before it needs a cluster.

use crate::support::nbv::nbv;
use crate::support::saved::Folder;

const MAP: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n";

#[test]
fn input_that_cannot_be_checked_is_named_with_its_line_and_a_next_step() {
    let many = format!("{MAP}---\n").repeat(2001);
    for (input, said) in [
        (&b""[..], "there is no Kubernetes object in standard input"),
        (b"# Source: a/templates/b.yaml\n---\n", "check that the command succeeded"),
        (b"Error: chart not found\n", "there is no Kubernetes object"),
        (b"apiVersion: v1\nmetadata:\n  name: a\n", "an object without kind at line 1"),
        (b"kind: Pod\napiVersion: v1\nspec:\n\tcontainers: []\n", "is not valid YAML at line 4"),
        (b"kind: Pod\nmetadata:\n  name: {{ .Release.Name }}-a\n", "if it is a template, render it first"),
        (b"```yaml\nkind: Pod\n```\n", "remove the Markdown fence"),
        ("kind: Pod\nspec:\u{a0}a\nb: c\n".as_bytes(), "replace its no-break spaces"),
        (b"kind: Pod # \xe9\n", "save it as UTF-8"),
        (many.as_bytes(), "past the limit of 2000 objects"),
        (&vec![b' '; 33 << 20], "past the limit of 32 MiB"),
    ] {
        nbv("check -f -").run_with_input(input).exits(3).says(said).says("next:");
    }
    nbv("check -f nowhere.yaml").run().exits(3).says("nowhere.yaml cannot be read");
    nbv("check").run().exits(2).says("--filename");
}

#[test]
fn a_chart_or_a_kustomization_must_be_rendered_first() {
    for (file, command) in [("Chart.yaml", "helm template"), ("kustomization.yaml", "kustomize build")] {
        let folder = Folder::new();
        folder.write(&format!("my app/{file}"), "{}");
        folder.write("my app/patch.yaml", MAP);
        folder.nbv("check -f 'my app'").run().exits(2).says(&format!("{command} 'my app' | nbv check -f -"));
    }
}

#[test]
fn a_check_without_a_cluster_is_no_pass() {
    nbv("check -f -").run_with_input(MAP).exits(3).says("kubeconfig");
}
