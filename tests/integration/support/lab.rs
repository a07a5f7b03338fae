//! What only the lab offers: its registries and a git server.

use std::path::Path;
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use super::{eventually, repository};

pub const NODE_IP: &str = "10.77.0.2";

pub fn image(name: &str) -> String {
    format!("{NODE_IP}:5000/{name}")
}

/// An image behind the registry front that fails by name: see `tests/lab/faulty_registry.py`.
pub fn faulty_image(fault: &str, name: &str) -> String {
    format!("{NODE_IP}:5001/{fault}/{name}")
}

/// Runs `tests/lab/cluster`.
#[track_caller]
pub fn cluster(words: &str) -> String {
    run(Command::new(repository("tests/lab/cluster")).args(shlex::split(words).unwrap()))
}

/// Pushes busybox with the given additions, and returns the image's reference.
#[track_caller]
pub fn push(name: &str, options: &str) -> String {
    cluster(&format!("push {name} {options}"));
    image(name)
}

#[track_caller]
pub fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

/// An image with the machine's own git.
pub fn git_image() -> &'static str {
    static IMAGE: std::sync::LazyLock<String> =
        std::sync::LazyLock::new(|| push("git", "--program /usr/bin/git --program /usr/lib/git-core/git-remote-http"));
    &IMAGE
}

/// A `git daemon` on the lab's node that serves one repository, whose branch is `main`.
pub struct GitServer {
    pub url: String,
    folder: TempDir,
    port: u16,
    daemon: Option<Child>,
}

impl GitServer {
    pub fn serving(files: &[(&str, &[u8])]) -> Self {
        let mut server = Self::stopped(files);
        server.start();
        server
    }

    pub fn stopped(files: &[(&str, &[u8])]) -> Self {
        // Below the ephemeral range, which the lab's own connections use.
        let port = fastrand::u16(12_000..30_000);
        let server =
            Self { url: format!("git://{NODE_IP}:{port}/repo"), folder: TempDir::new().unwrap(), port, daemon: None };
        let work_tree = server.folder.path().join("repo");
        for (name, content) in files {
            let path = work_tree.join(name);
            std::fs::create_dir_all(path.parent().unwrap_or(Path::new("."))).unwrap();
            std::fs::write(path, content).unwrap();
        }
        for words in ["init -b main", "add .", "commit -m sources"] {
            server.git(words);
        }
        server
    }

    pub fn git(&self, words: &str) -> String {
        let mut git = Command::new("git");
        git.current_dir(self.folder.path().join("repo")).env("GIT_CONFIG_GLOBAL", "/dev/null");
        run(git.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]).args(shlex::split(words).unwrap()))
    }

    pub fn start(&mut self) {
        let mut daemon = Command::new("nsenter");
        daemon.args(["--net=/run/netns/nbv-lab", "/usr/lib/git-core/git-daemon", "--export-all", "--reuseaddr"]);
        daemon.args([format!("--listen={NODE_IP}"), format!("--port={}", self.port)]);
        daemon.arg(format!("--base-path={}", self.folder.path().display())).stderr(Stdio::null());
        self.daemon = Some(daemon.spawn().unwrap());
        eventually("git daemon", || {
            std::net::TcpStream::connect((NODE_IP, self.port)).map_err(|error| error.to_string())
        });
    }
}

impl Drop for GitServer {
    fn drop(&mut self) {
        if let Some(mut daemon) = self.daemon.take() {
            let _ = daemon.kill();
            let _ = daemon.wait();
        }
    }
}
