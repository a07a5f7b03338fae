//! Which failures to reach an API server are worth another try.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::support::nbv::Outcome;
use crate::support::saved::Folder;

fn diagnose_at(server: &str, backoff: &str) -> Outcome {
    let folder = Folder::new();
    let kubeconfig = json!({"current-context": "c", "contexts": [{"name": "c", "context": {"cluster": "c"}}],
        "clusters": [{"name": "c", "cluster": {"server": server, "insecure-skip-tls-verify": true}}]});
    folder.write("config", kubeconfig.to_string());
    let flags = format!("--max-retries 2 --initial-backoff {backoff} --max-backoff {backoff} --backoff-jitter 0s");
    folder.nbv(&format!("diagnose pod a --kubeconfig config {flags}")).run().exits(3).says("cannot reach")
}

/// How often nbv connects to a server that answers anything with `reply`, and hangs up.
fn connections(scheme: &str, reply: &'static [u8]) -> usize {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let server = format!("{scheme}://{}", listener.local_addr().unwrap());
    let (accepted, count) = mpsc::channel();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let _ = (accepted.send(()), stream.read(&mut [0; 8192]), stream.write_all(reply));
        }
    });
    diagnose_at(&server, "1ms");
    count.try_iter().count()
}

#[test]
fn a_connection_that_is_cut_is_tried_again_but_not_a_server_without_tls() {
    let once = connections("https", b"HTTP/1.1 400 Bad Request\r\n\r\n");
    assert!(once > 0);
    assert_eq!((connections("https", b""), connections("http", b"")), (3 * once, 3 * once));
}

#[test]
fn a_refused_connection_fails_at_once() {
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let started = Instant::now();
    diagnose_at(&format!("https://{closed}"), "20s").says("refused");
    assert!(started.elapsed() < Duration::from_secs(20));
}
