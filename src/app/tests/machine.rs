//! Runs `nbv retry` against the scripted cluster, and lets a test interfere with every request.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use async_trait::async_trait;
use kube::client::Body;
use serde_json::Value;
use tempfile::TempDir;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::api::{Api, Call, Reply};
use super::audit::Audit;
use super::controllers::Controllers;
use super::workloads::Workload;
use crate::app::FailOn;
use crate::app::recover::Request;
use crate::backoff::Backoff;
use crate::backoff::tests::DEFAULTS;
use crate::cluster::Cluster;
use crate::execute::{Approver, Environment, Observer, Settings};
use crate::k8s::Subject;
use crate::recovery::{Outcome, PlanLine, RecoveryOptions, Strategy};
use crate::report::DiagnosisReport;
use crate::strategy::BuildOptions;

pub const POLICY: Backoff = Backoff { max_retries: 2, max_total_retries: 3, max: Duration::from_secs(4), ..DEFAULTS };

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// The server answers with this code, and does nothing.
    Refuse(u16),
    /// The request is carried out, and then the connection breaks.
    LoseReply,
    /// The connection breaks, and the request is carried out some seconds later.
    Delay,
    KillBefore,
    KillAfter,
    /// As Ctrl-C, SIGTERM or SIGHUP. The request is carried out, and its reply comes too late.
    Stop,
}

/// Called before each request. It may change the cluster.
type Interference = Box<dyn FnMut(&mut World, &Call) -> Option<Fault> + Send>;

pub struct World {
    pub api: Api,
    pub controllers: Controllers,
    pub audit: Audit,
    pub workload: Workload,
    /// Every step and plan, to explain a failed test.
    pub transcript: Vec<String>,
    /// The next answers to plans, last first. After them, every answer is yes.
    pub answers: Vec<bool>,
    interference: Option<Interference>,
    runs: usize,
    last_turn: (u32, i64),
}

#[derive(Clone)]
pub struct Shared(Arc<Mutex<World>>);

/// Where nbv runs, with its own state folder.
pub struct Machine {
    world: Shared,
    state: TempDir,
}

struct Person {
    world: Shared,
    run: usize,
}

impl World {
    /// Controllers have nothing to do until a write, or the next second.
    fn take_turn(&mut self) {
        let moment = (self.api.serial, self.api.now().as_second());
        if std::mem::replace(&mut self.last_turn, moment) == moment {
            return;
        }
        let collected = self.controllers.take_turn(&mut self.api);
        self.audit.judge_turn(&self.api, &collected);
    }

    fn carry_out(&mut self, run: usize, call: &Call) -> Reply {
        let reply = self.api.answer(call);
        if call.path.ends_with("/namespaces/ml") {
            self.audit.note_namespace_read(run, &self.api);
        }
        if call.is_write() {
            self.transcript.push(format!("run {run}: {} {} -> {}", call.method, call.path, reply.code));
        }
        if call.is_write() && call.method == "PATCH" && reply.code == 200 {
            self.audit.note_patch(&self.api);
        }
        if let Some(change) = &reply.change {
            self.audit.judge(run, change, self.workload);
        }
        self.audit.judge_turn(&self.api, &[]);
        reply
    }

    #[track_caller]
    pub fn require(&self, holds: bool, what: &str) {
        assert!(holds, "{what}, after:\n{}", self.transcript.join("\n"));
    }

    /// No write broke a rule, and no pod is left deleted.
    #[track_caller]
    pub fn require_nothing_lost(&self, when: &str) {
        self.require(self.audit.violations.is_empty(), &format!("{when}: {:#?}", self.audit.violations));
        self.require(self.audit.owed.is_none(), &format!("{when}: the pod is lost"));
    }
}

impl Shared {
    /// A cluster in which `workload` has failed.
    pub async fn new(workload: Workload, controllers: Controllers) -> Self {
        let mut api = Api::new();
        api.create(workload.manifest());
        let audit = Audit::default();
        let (transcript, answers, interference) = (Vec::new(), Vec::new(), None);
        let world =
            World { api, controllers, audit, workload, transcript, answers, interference, runs: 0, last_turn: (0, 0) };
        let shared = Self(Arc::new(Mutex::new(world)));
        shared.pass(3).await;
        shared
    }

    pub fn lock(&self) -> MutexGuard<'_, World> {
        self.0.lock().unwrap()
    }

    pub async fn pass(&self, seconds: u32) {
        for _ in 0..seconds {
            sleep(Duration::from_secs(1)).await;
            self.lock().take_turn();
        }
    }

    pub fn interfere(&self, with: impl FnMut(&mut World, &Call) -> Option<Fault> + Send + 'static) {
        self.lock().interference = Some(Box::new(with));
    }

    pub fn leave_alone(&self) {
        self.lock().interference = None;
    }

    /// `None` if the connection broke.
    async fn exchange(self, run: usize, call: Call, kill: CancellationToken, stop: CancellationToken) -> Option<Reply> {
        sleep(Duration::from_millis(5)).await;
        // The client's connection pool outlives the run that was dropped.
        if kill.is_cancelled() {
            return None;
        }
        let (fault, reply) = {
            let mut world = self.lock();
            world.take_turn();
            let mut interference = world.interference.take();
            let fault = interference.as_mut().and_then(|interfere| interfere(&mut world, &call));
            world.interference = interference;
            world
                .transcript
                .extend(fault.map(|fault| format!("run {run}: {fault:?} at {} {}", call.method, call.path)));
            let lands = matches!(fault, None | Some(Fault::LoseReply | Fault::KillAfter | Fault::Stop));
            (fault, lands.then(|| world.carry_out(run, &call)))
        };
        match fault {
            None => return reply,
            Some(Fault::Refuse(code)) => return Some(Reply::refused(code, "injected")),
            Some(Fault::LoseReply) => return None,
            Some(Fault::Delay) => {
                tokio::spawn(async move {
                    sleep(Duration::from_secs(3)).await;
                    self.lock().carry_out(run, &call);
                });
                return None;
            }
            Some(Fault::KillBefore | Fault::KillAfter) => kill.cancel(),
            Some(Fault::Stop) => stop.cancel(),
        }
        sleep(Duration::from_secs(1)).await;
        None
    }

    fn client(&self, run: usize, kill: &CancellationToken, stop: &CancellationToken) -> kube::Client {
        let (world, kill, stop) = (self.clone(), kill.clone(), stop.clone());
        let service = tower::service_fn(move |request: http::Request<Body>| {
            let (world, kill, stop) = (world.clone(), kill.clone(), stop.clone());
            async move {
                let (head, body) = request.into_parts();
                let call = Call {
                    method: head.method.to_string(),
                    path: head.uri.path().to_owned(),
                    query: form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes())
                        .into_owned()
                        .collect(),
                    body: serde_json::from_slice(&body.collect_bytes().await.unwrap()).unwrap_or_default(),
                };
                let reply = world.exchange(run, call, kill, stop).await.ok_or("connection reset")?;
                let body = if let Value::String(text) = reply.body { text } else { reply.body.to_string() };
                Ok::<_, &str>(http::Response::builder().status(reply.code).body(Body::from(body.into_bytes())).unwrap())
            }
        });
        kube::Client::new(service, "default")
    }
}

impl Machine {
    pub fn new(world: &Shared) -> Self {
        // Syncing to a disk would be most of each run.
        let state = TempDir::new_in("/dev/shm").or_else(|_| TempDir::new()).unwrap();
        Self { world: world.clone(), state }
    }

    /// `None` if it was killed, or ended with an error before any recovery.
    pub async fn retry(&self) -> Option<DiagnosisReport> {
        let (run, selection, now) = {
            let mut world = self.world.lock();
            world.runs += 1;
            (world.runs, world.workload.selection(), world.api.now())
        };
        let [kill, stop, abort] = [(); 3].map(|()| CancellationToken::new());
        let cluster = Cluster::new(self.world.client(run, &kill, &stop), "https://cluster".to_owned(), POLICY, now);
        let request = Request {
            cluster: &cluster,
            selection: &selection,
            settings: Settings { options: options(), dry_run: false, reset: false, concurrency: 1 },
            takes_all: false,
            fail_on: FailOn::Any,
            deadline: Instant::now() + Duration::from_secs(200),
            state_folder: Some(self.state.path().to_owned()),
        };
        let person = Person { world: self.world.clone(), run };
        let environment = Environment { observer: &person, approver: &person, stop, abort };
        let recovery = async { request.diagnose().await?.recover(&environment).await };
        let ended = kill.run_until_cancelled(recovery).await;
        kill.cancel();
        let said = ended.as_ref().map(|ended| ended.as_ref().map(|it| &it.report.recoveries).map_err(|it| &it.message));
        self.world.lock().transcript.push(format!("run {run} ended: {said:?}"));
        Some(ended?.ok()?.report)
    }

    /// `None` also if the workload needed nothing.
    pub async fn outcome(&self) -> Option<Outcome> {
        Some(self.retry().await?.recoveries?.first()?.outcome)
    }
}

fn options() -> RecoveryOptions {
    let image = |name: &str| format!("registry.example.com/ml/{name}");
    let build = BuildOptions {
        output_image: Some(image("built")),
        prebuilt_image: Some(image("prebuilt:1")),
        git_image: image("git:1"),
        buildah_image: image("buildah:1"),
        timeout: Duration::from_secs(100),
        ..BuildOptions::default()
    };
    RecoveryOptions { may_fall_back: true, build, ..RecoveryOptions::default() }
}

impl Observer for Person {
    fn step(&self, _: &Subject, strategy: Strategy, text: &str) {
        self.world.lock().transcript.push(format!("run {}: [{strategy}] {text}", self.run));
    }
}

#[async_trait(?Send)]
impl Approver for Person {
    async fn approve(&self, _: &str, lines: &[PlanLine]) -> bool {
        sleep(Duration::from_secs(1)).await;
        let mut world = self.world.lock();
        let is_agreed = world.answers.pop().unwrap_or(true);
        let plan: Vec<String> = lines.iter().map(|line| format!("{} {}", line.label, line.text)).collect();
        world.transcript.push(format!("run {}: agreed {is_agreed} to {plan:?}", self.run));
        if is_agreed {
            world.audit.agree(self.run, lines);
        }
        is_agreed
    }
}
