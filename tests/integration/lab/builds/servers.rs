//! Servers on the lab's node that demand a password.

use std::process::{Child, Command};

use crate::support::lab::{self, GitServer};
use crate::support::{eventually, repository};

pub const PASSWORD: &str = "opensesame42";

pub struct PrivateServer {
    /// The repository's URL, or the registry's host.
    pub location: String,
    process: Child,
}

impl PrivateServer {
    /// Serves a git server's repository over HTTP.
    pub fn git(git: &GitServer, user: &str) -> Self {
        let mut server = Self::start("private_git.py", &git.git("rev-parse --show-toplevel"), user);
        server.location = format!("http://{}/.git", server.location);
        server
    }

    /// Serves the images of the lab's registry.
    pub fn registry(user: &str) -> Self {
        Self::start("private_registry.py", lab::image("").trim_end_matches('/'), user)
    }

    fn start(script: &str, content: &str, user: &str) -> Self {
        let port = fastrand::u16(10_000..12_000);
        let mut command = Command::new("nsenter");
        command.args(["--net=/run/netns/nbv-lab", "/usr/bin/python3"]).arg(repository("tests/lab").join(script));
        command.args([lab::NODE_IP, &port.to_string(), content, &format!("{user}:{PASSWORD}")]);
        let server = Self { location: format!("{}:{port}", lab::NODE_IP), process: command.spawn().unwrap() };
        eventually("the server", || {
            std::net::TcpStream::connect((lab::NODE_IP, port)).map_err(|error| error.to_string())
        });
        server
    }
}

impl Drop for PrivateServer {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
