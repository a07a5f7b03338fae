//! Where the snapshot comes from: a cluster, with kubectl's flags, or files.

use std::path::PathBuf;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::{BackoffFlags, ConnectionFlags};
use crate::app::recover::unfinished_pod;
use crate::cli::retry::state_folder;
use crate::cluster::Cluster;
use crate::failure::{Failure, FailureKind};
use crate::gang::schedulers::any_group_kind;
use crate::k8s::{Kind, LabelSelector};
use crate::snapshot::{KindOrName, Selection};
use crate::source::{Source, live, naming, spelling};
use crate::wait;

#[derive(clap::Args)]
#[command(next_help_heading = "Source")]
pub struct SourceFlags {
    /// The namespace [default: the context's; with -f, every namespace]
    #[arg(short, long, env = "NBV_NAMESPACE")]
    namespace: Option<String>,
    /// Cover every namespace
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// Only objects with these labels, such as app=train
    #[arg(short = 'l', long)]
    selector: Option<LabelSelector>,
    /// Read saved or pasted text, a folder or an archive instead of a cluster; - is standard input
    #[arg(short = 'f', long = "filename", value_name = "FILE")]
    files: Vec<PathBuf>,
    /// With -f, take the files for manifests, and use the cluster's objects that they name
    #[arg(long, requires = "files", conflicts_with_all = ["logs", "selector", "all_namespaces"])]
    live: bool,
    /// With -f, a container's log
    #[arg(long = "log", value_name = "[POD/]CONTAINER=FILE", requires = "files")]
    logs: Vec<String>,
    #[command(flatten)]
    connection: ConnectionFlags,
    #[command(flatten)]
    pub backoff: BackoffFlags,
}

/// How a name without its kind or its namespace is looked up.
#[derive(Clone, Copy, Default)]
pub struct Lookup {
    /// It will be changed, so the start of its name is not enough.
    pub is_for_recovery: bool,
    /// A wait lets it turn up until then, and takes no guess either.
    pub until: Option<Instant>,
}

impl SourceFlags {
    pub async fn resolve(self, targets: Vec<KindOrName>, lookup: Lookup) -> Result<(Source, Selection), Failure> {
        let namespace = self.namespace.filter(|namespace| !namespace.is_empty() && !self.all_namespaces);
        let mut selection = Selection { namespace, targets, labels: self.selector };
        if selection.names_objects() && selection.labels.is_some() {
            return Err(Failure::usage("a name and -l cannot be combined", "give one or the other"));
        }
        if self.live && !selection.targets.is_empty() {
            return Err(Failure::usage(
                "--live takes its names from the manifests",
                "drop the names, or -f and --live",
            ));
        }
        if !self.files.is_empty() && !self.live {
            return Ok((Source::Files { paths: self.files, logs: self.logs }, selection));
        }
        let word = spelling::lone_word(&selection);
        let cluster = self.connection.connect(self.backoff.policy()).await;
        let cluster =
            cluster.map_err(|failure| spelling::unresolved(&selection, &failure.message).unwrap_or(failure))?;
        let namespace = selection.namespace.clone().unwrap_or_else(|| cluster.default_namespace.clone());
        if self.live {
            selection.targets = live::subjects(&self.files, &namespace)?.iter().map(KindOrName::of).collect();
            selection.namespace = None;
        } else if !self.all_namespaces {
            selection.namespace = Some(namespace);
        }
        if let Err(failure) = spelling::resolve_in_cluster(&mut selection, &cluster).await {
            let word = word.filter(|_| selection.targets.is_empty()).ok_or(failure)?;
            let found = lookup.find(&cluster, None, word, selection.namespace.as_deref()).await;
            selection.targets = vec![found.map_err(|failure| spelling::neither_kind_nor_name(word, failure))?];
        }
        // A gang answers to several names, and is sought in every namespace as it is.
        let is_sought =
            |it: &&mut KindOrName| it.namespace.is_none() && it.kind.is_namespaced() && it.kind != any_group_kind();
        for target in selection.targets.iter_mut().filter(is_sought).filter(|_| self.all_namespaces) {
            if let Some(name) = &target.name {
                *target = lookup.find(&cluster, Some(target.kind), name, None).await?;
            }
        }
        selection.narrow();
        Ok((Source::Cluster(Box::new(cluster)), selection))
    }
}

impl Lookup {
    async fn find(
        self,
        cluster: &Cluster,
        kind: Option<Kind>,
        name: &str,
        namespace: Option<&str>,
    ) -> Result<KindOrName, Failure> {
        const INTERVAL: Duration = Duration::from_secs(1);
        // A recovery that was interrupted may have deleted the very pod.
        if self.is_for_recovery
            && kind.is_none_or(|kind| kind == Kind::POD)
            && let Some(pod) = unfinished_pod(cluster, name, namespace, state_folder()).await?
        {
            return Ok(KindOrName::of(&pod));
        }
        loop {
            let may_turn_up = self.until.is_some_and(|until| Instant::now() < until);
            let removed = match self.until {
                Some(_) => wait::just_ended(cluster, name, namespace).await,
                None => Vec::new(),
            };
            match naming::in_cluster(cluster, kind, name, namespace, removed).await {
                Ok(found) if !found.is_guess => return Ok(found.target()),
                // The object that has the whole name may be about to be applied.
                Ok(_) | Err(Failure { kind: FailureKind::NoMatch, .. }) if may_turn_up => sleep(INTERVAL).await,
                Ok(found) if self.is_for_recovery || self.until.is_some() => {
                    let message = format!("nothing is called {name}, and a wait or a recovery does not act on a guess");
                    return Err(Failure::usage(message, format!("did you mean {}?", found.subject.kubectl_name())));
                }
                outcome => return outcome.map(|found| found.target()),
            }
        }
    }
}
