//! An HTTP proxy on loopback in front of the test cluster, which records requests and injects faults.

use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, Once};

use http_body_util::BodyExt;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{JoinHandle, JoinSet};

use super::api::{CLIENT, RUNTIME};

/// A request that reached the proxy.
#[derive(Clone, Debug)]
pub struct Seen {
    pub method: String,
    /// With the query.
    pub path: String,
    /// The names are in lower case.
    pub headers: Vec<(String, String)>,
    pub body: String,
}

#[derive(Clone, Debug)]
pub enum Fault {
    Pass,
    /// Answers without asking the cluster.
    Answer {
        status: u16,
        headers: Vec<(&'static str, String)>,
        body: String,
    },
    /// Passes the request on, then closes the connection instead of replying.
    DropReply,
    /// Neither passes the request on nor replies.
    Stall,
    /// Starts a reply with this text, and leaves it open.
    Stream(String),
    /// Passes the request on, then breaks off after this many bytes of the reply's body.
    Cut(usize),
}

pub struct Proxy {
    seen: Arc<Mutex<Vec<Seen>>>,
    folder: TempDir,
    server: JoinHandle<()>,
}

impl Seen {
    /// Whether it can change anything. Dry runs and access reviews cannot.
    pub fn is_write(&self) -> bool {
        self.method != "GET" && !self.path.contains("dryRun=All") && !self.path.contains("selfsubjectaccessreviews")
    }

    /// Sends it to the cluster once more, and returns the body of the reply.
    pub fn replay(&self) -> String {
        let body = RUNTIME.block_on(async { forward(self.clone()).await.unwrap().into_body().collect_bytes().await });
        String::from_utf8(body.unwrap().to_vec()).unwrap()
    }

    pub fn is_watch(&self) -> bool {
        self.path.contains("watch=")
    }
}

impl Fault {
    /// A JSON `Status`, as the server's handlers send.
    pub fn status(status: u16, reason: &str, message: &str) -> Self {
        let body = json!({"kind": "Status", "apiVersion": "v1", "code": status, "reason": reason, "message": message});
        Self::Answer { status, headers: vec![("content-type", "application/json".into())], body: body.to_string() }
    }

    /// Plain text and a header, as API Priority and Fairness sends.
    pub fn throttled(retry_after_seconds: u64) -> Self {
        let headers = vec![("content-type", "text/plain".into()), ("retry-after", retry_after_seconds.to_string())];
        Self::Answer { status: 429, headers, body: "Too many requests, please try again later.\n".into() }
    }
}

impl Proxy {
    pub fn passing() -> Self {
        Self::start(|_| Fault::Pass)
    }

    /// Runs `act` once, just before the request that follows the client's `writes`-th write.
    pub fn acting_after(writes: usize, act: impl Fn() + Send + Sync + 'static) -> Self {
        let (seen, once) = (AtomicUsize::new(0), Once::new());
        Self::start(move |request| {
            if seen.fetch_add(request.is_write().into(), Ordering::SeqCst) >= writes {
                once.call_once(&act);
            }
            Fault::Pass
        })
    }

    /// `decide` may block, and may call the cluster through [`super::api`].
    pub fn start(decide: impl Fn(&Seen) -> Fault + Send + Sync + 'static) -> Self {
        let listener = RUNTIME.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let kubeconfig = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "proxy",
            "clusters": [{"name": "proxy", "cluster": {"server": format!("http://{}", listener.local_addr().unwrap())}}],
            "users": [{"name": "proxy", "user": {}}],
            "contexts": [{"name": "proxy", "context": {"cluster": "proxy", "user": "proxy"}}],
        });
        let (seen, decide) = (Arc::new(Mutex::new(Vec::new())), Arc::new(decide));
        let record = seen.clone();
        let server = RUNTIME.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((mut stream, _)) = listener.accept().await {
                let (record, decide) = (record.clone(), decide.clone());
                connections.spawn(async move {
                    let request = read_request(&mut stream).await?;
                    record.lock().unwrap().push(request.clone());
                    let (fault, request) = tokio::task::spawn_blocking(move || (decide(&request), request)).await?;
                    reply(&mut stream, request, fault).await
                });
            }
        });
        let proxy = Self { seen, folder: TempDir::new().unwrap(), server };
        std::fs::write(proxy.kubeconfig(), kubeconfig.to_string()).unwrap();
        proxy
    }

    /// For nbv's `KUBECONFIG`.
    pub fn kubeconfig(&self) -> PathBuf {
        self.folder.path().join("kubeconfig")
    }

    pub fn requests(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }

    pub fn writes(&self) -> Vec<Seen> {
        self.requests().into_iter().filter(Seen::is_write).collect()
    }

    /// The last object of a kind that nbv sent, be it in a dry run.
    #[track_caller]
    pub fn last_sent(&self, kind: &str) -> Value {
        let bodies =
            self.requests().into_iter().filter_map(|request| serde_json::from_str::<Value>(&request.body).ok());
        bodies.rev().find(|body| body["kind"] == kind).unwrap()
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.server.abort();
    }
}

async fn read_request(stream: &mut TcpStream) -> io::Result<Seen> {
    let mut reader = BufReader::new(stream);
    let mut lines = (&mut reader).lines();
    let first = lines.next_line().await?.unwrap_or_default();
    let [method, path, _] = first.split(' ').collect::<Vec<_>>()[..] else { return Err(io::Error::other(first)) };
    let mut headers = Vec::new();
    while let Some((name, value)) = lines.next_line().await?.as_deref().and_then(|line| line.split_once(':')) {
        headers.push((name.to_lowercase(), value.trim().to_owned()));
    }
    let length = headers.iter().find(|(name, _)| name == "content-length").map_or(0, |(_, n)| n.parse().unwrap());
    let mut body = vec![0; length];
    reader.read_exact(&mut body).await?;
    Ok(Seen { method: method.to_owned(), path: path.to_owned(), headers, body: String::from_utf8(body).unwrap() })
}

async fn reply(stream: &mut TcpStream, request: Seen, fault: Fault) -> io::Result<()> {
    match fault {
        Fault::Pass => relay(stream, forward(request).await?, usize::MAX).await,
        Fault::Cut(bytes) => relay(stream, forward(request).await?, bytes).await,
        Fault::DropReply => forward(request).await.map(drop),
        Fault::Stall => stream.read(&mut [0]).await.map(drop),
        Fault::Stream(text) => {
            stream.write_all(format!("HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n{text}").as_bytes()).await?;
            stream.read(&mut [0]).await.map(drop)
        }
        Fault::Answer { status, headers, body } => {
            let head = http::Response::builder().status(status);
            let head = headers.into_iter().fold(head, |head, (name, value)| head.header(name, value));
            relay(stream, head.body(body.into_bytes().into()).unwrap(), usize::MAX).await
        }
    }
}

async fn forward(request: Seen) -> io::Result<http::Response<kube::client::Body>> {
    let mut upstream = http::Request::builder().method(request.method.as_str()).uri(request.path);
    for (name, value) in request.headers {
        if matches!(name.as_str(), "accept" | "content-type" | "user-agent") || name.starts_with("impersonate-") {
            upstream = upstream.header(name, value);
        }
    }
    CLIENT.send(upstream.body(request.body.into_bytes().into()).unwrap()).await.map_err(io::Error::other)
}

/// Sends the body in chunks as it arrives, so that watches stream and a cut reply is seen to be cut.
async fn relay(stream: &mut TcpStream, reply: http::Response<kube::client::Body>, mut room: usize) -> io::Result<()> {
    let (head, mut body) = reply.into_parts();
    let mut text = format!("HTTP/1.1 {}\r\nconnection: close\r\ntransfer-encoding: chunked\r\n", head.status);
    for (name, value) in &head.headers {
        if !matches!(name.as_str(), "connection" | "content-length" | "transfer-encoding") {
            text += &format!("{name}: {}\r\n", value.to_str().unwrap());
        }
    }
    stream.write_all(format!("{text}\r\n").as_bytes()).await?;
    while let Some(frame) = body.frame().await {
        let data = frame.map_err(io::Error::other)?.into_data().unwrap_or_default();
        let sent = &data[..data.len().min(room)];
        if !sent.is_empty() {
            stream.write_all(&[format!("{:x}\r\n", sent.len()).as_bytes(), sent, b"\r\n"].concat()).await?;
        }
        room -= sent.len();
        if room == 0 {
            return Ok(());
        }
    }
    stream.write_all(b"0\r\n\r\n").await
}
