use std::io::Write;
use std::process::{Command, Stdio};

/// `None` if the script refuses the Dockerfile.
fn edited(dockerfile: &str, image: &str, addition: &str) -> Option<String> {
    let script = concat!("set -eu\n", include_str!("dockerfile.sh"), "edit_dockerfile \"$@\"");
    let mut shell = Command::new("sh");
    shell.args(["-c", script, "sh", image, addition]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut running = shell.stderr(Stdio::null()).spawn().unwrap();
    running.stdin.take().unwrap().write_all(dockerfile.as_bytes()).unwrap();
    let output = running.wait_with_output().unwrap();
    output.status.success().then(|| String::from_utf8(output.stdout).unwrap())
}

#[test]
fn the_last_stage_gets_the_image_and_every_stage_the_variables() {
    let dockerfile =
        "ARG V=1\nFROM a:$V AS one\nRUN ls *\n\n  from --platform=$P \\\n# why\n  b as two\nCOPY --from=one /a /a";
    let expected = "ARG V=1\nFROM a:$V AS one\nENV A=1\nRUN ls *\n\nfrom --platform=$P new as two\nENV A=1\nCOPY --from=one /a /a\n";
    assert_eq!(edited(dockerfile, "new", "ENV A=1").unwrap(), expected);
    assert_eq!(edited("\u{feff}FROM a\r\nUSER 1\r\n", "", "ENV A=1").unwrap(), "FROM a\nENV A=1\nUSER 1\r\n");
}

#[test]
fn a_from_inside_another_instruction_starts_no_stage() {
    for (directive, rest) in [
        ("", "RUN python -c '\\ \n\n# note\nfrom os import path'\n"),
        ("", "RUN python <<'END'\nfrom os import path\n END\nfrom re import sub\nEND\n"),
        ("", "COPY <<-A <<\"B\" /sql/\n\tFROM one\n\tA\nFROM two\nB\nRUN cat <<<text\n"),
        ("# escape=`\n", "RUN echo `\nFROM here\n"),
    ] {
        let with_image = |image: &str| format!("{directive}FROM {image}\n{rest}");
        assert_eq!(edited(&with_image("old"), "new", ""), Some(with_image("new")));
    }
}

#[test]
fn a_dockerfile_whose_last_stage_is_unknown_is_refused() {
    assert_eq!(edited("RUN true\n", "new", ""), None);
    assert_eq!(edited("FROM a\nRUN cat <<END\nFROM b\n", "new", ""), None);
}
