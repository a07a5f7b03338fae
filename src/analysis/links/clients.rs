//! Which workloads of a namespace have which Service's name among their settings.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::settings::{self, Setting};
use crate::analysis::Analyzer;
use crate::k8s::{Pod, Subject};
use crate::rules::Culprit;

/// By the first label of the host.
type ByName = HashMap<String, Vec<Client>>;

#[derive(Default)]
pub struct Clients(RefCell<HashMap<String, Rc<ByName>>>);

pub struct Client {
    pub workload: Subject,
    pub port: Option<u16>,
    pod: String,
}

impl Clients {
    pub fn of(&self, analyzer: &Analyzer, namespace: &str) -> Rc<ByName> {
        let index = || {
            let (mut by_name, mut seen) = (ByName::new(), HashSet::new());
            for pod in analyzer.links.directory.pods(namespace) {
                let workload = Culprit::workload(analyzer.snapshot, pod).object;
                for setting in own_settings(analyzer, pod) {
                    let (name, port) = (name_in(&setting).to_owned(), setting.address.port);
                    if seen.insert((workload.clone(), name.clone(), port)) {
                        let client = Client { workload: workload.clone(), port, pod: pod.metadata.name.clone() };
                        by_name.entry(name).or_default().push(client);
                    }
                }
            }
            Rc::new(by_name)
        };
        self.0.borrow_mut().entry(namespace.to_owned()).or_insert_with(index).clone()
    }
}

impl Client {
    /// Has a saved snapshot keep its settings for `name`.
    pub fn keep(&self, analyzer: &Analyzer, name: &str) -> &Self {
        let pod = analyzer.snapshot.pod(&self.workload.namespace, &self.pod);
        let settings = pod.into_iter().flat_map(|pod| own_settings(analyzer, pod));
        settings.filter(|setting| name_in(setting) == name).for_each(|setting| _ = setting.keep());
        self
    }
}

/// Workloads that read one ConfigMap would share one mistake, so that does not count as agreeing.
fn own_settings<'p>(analyzer: &Analyzer, pod: &'p Pod) -> Vec<Setting<'p>> {
    let all = pod.spec.all_containers().flat_map(|it| settings::of(analyzer.snapshot, pod, it, None, false));
    all.filter(|setting| !setting.is_shared()).collect()
}

fn name_in<'s>(setting: &'s Setting) -> &'s str {
    setting.address.host.split('.').next().unwrap_or_default()
}
