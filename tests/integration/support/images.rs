//! The images that builds start from and run in, made of this machine's own programs.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::os::unix::fs::PermissionsExt;
use std::sync::LazyLock;

use tempfile::TempDir;

use super::lab;

const S2I_LABEL: &str = "--label io.openshift.s2i.scripts-url=image:///usr/libexec/s2i";
const PASSWD: (&str, &str) = ("/etc/passwd", "root:x:0:0::/tmp:/bin/sh\n");

/// Pushes busybox with `options`, and with executable files of the given content.
fn push(name: &str, options: &str, files: &[(&str, &str)]) -> String {
    // A tag that follows the content spares the kubelet a pull for every container, and is never stale.
    let tag = BuildHasherDefault::<DefaultHasher>::default().hash_one((options, files)) % 1_000_000;
    let folder = TempDir::new().unwrap();
    let options = files.iter().enumerate().fold(options.to_owned(), |options, (number, (path, content))| {
        let file = folder.path().join(number.to_string());
        std::fs::write(&file, content).unwrap();
        std::fs::set_permissions(&file, PermissionsExt::from_mode(0o755)).unwrap();
        format!("{options} --file {}:{path}", file.display())
    });
    lab::push(&format!("{name}:{tag}"), &options)
}

/// git and buildah, as root.
pub fn tools() -> &'static str {
    static IMAGE: LazyLock<String> = LazyLock::new(|| {
        let programs = "--program /usr/bin/git --program /usr/lib/git-core/git-remote-http --program /usr/bin/buildah";
        let policy = r#"{"default": [{"type": "insecureAcceptAnything"}]}"#;
        push("build-tools", programs, &[PASSWD, ("/etc/containers/policy.json", policy), ("/var/tmp/.keep", "")])
    });
    &IMAGE
}

/// busybox with a numeric user and no labels.
pub fn plain() -> &'static str {
    static IMAGE: LazyLock<String> = LazyLock::new(|| push("plain-base", "--user 1001", &[]));
    &IMAGE
}

/// Has the command `greet`, which the other images lack.
pub fn with_greet() -> &'static str {
    static IMAGE: LazyLock<String> =
        LazyLock::new(|| push("greet-base", "--user 1001", &[("/bin/greet", "#!/bin/sh\necho hello\n")]));
    &IMAGE
}

/// An S2I builder whose `assemble` installs the sources, and the commands in their `bin` folder.
pub fn s2i_builder() -> &'static str {
    const ASSEMBLE: &str = "#!/bin/sh -e\nmkdir -p /opt/app-root/src\ncp -R /tmp/src/. /opt/app-root/src\n\
        if [ -d /tmp/src/bin ]; then cp /tmp/src/bin/* /bin; chmod +x /bin/*; fi\n";
    static IMAGE: LazyLock<String> =
        LazyLock::new(|| push("s2i-builder", S2I_LABEL, &[("/usr/libexec/s2i/assemble", ASSEMBLE)]));
    &IMAGE
}

/// Has the S2I label, but no scripts.
pub fn false_s2i_builder() -> &'static str {
    static IMAGE: LazyLock<String> =
        LazyLock::new(|| push("false-s2i-builder", &format!("{S2I_LABEL} --user 1001"), &[]));
    &IMAGE
}

/// Debian's Python and pip.
pub fn python() -> &'static str {
    static IMAGE: LazyLock<String> = LazyLock::new(|| push("python-base", &python_options(), &[PASSWD]));
    &IMAGE
}

/// The same as an S2I builder, whose `assemble` installs the requirements.
pub fn python_s2i_builder() -> &'static str {
    const ASSEMBLE: &str = "#!/bin/sh -e\npython3 -m pip install --target /tmp/packages -r /tmp/src/requirements.txt\n";
    static IMAGE: LazyLock<String> = LazyLock::new(|| {
        let options = format!("{} {S2I_LABEL}", python_options());
        push("python-s2i-builder", &options, &[PASSWD, ("/usr/libexec/s2i/assemble", ASSEMBLE)])
    });
    &IMAGE
}

fn python_options() -> String {
    const LIST_PARTS: &str = r#"
import glob, os, pip, sys, sysconfig
lib = sysconfig.get_path("stdlib")
for path in [sys.executable, *glob.glob(f"{lib}/lib-dynload/*.so")]:
    print("--program", path)
for path in [os.path.dirname(pip.__file__), *glob.glob(f"{lib}/*")]:
    if not os.path.basename(path).startswith(("config-", "lib-dynload", "test", "pydoc_data", "sitecustomize")):
        print("--file", f"{path}:{path}")
"#;
    let parts = lab::run(std::process::Command::new("/usr/bin/python3").args(["-c", LIST_PARTS]));
    format!("{parts} --user 1001")
}
