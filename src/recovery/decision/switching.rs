//! The plan that moves a workload to another strategy.

use serde_json::{Value, json};

use super::plan::Build;
use super::{Action, DecisionInput, Plan, as_submitted, build_id, build_rerun, gitops, owner, successor};
use crate::k8s::{Kind, Manifest, Object, Pod};
use crate::recovery::switch::{ImageAndSource, Switch};
use crate::recovery::{ActionKind, PlanLine};
use crate::rules::Cause;
use crate::snapshot::Builders;
use crate::strategy::pod::{PlainPod, PullContext, Rebuild};
use crate::strategy::recipe::{Recipe, Run};
use crate::strategy::{Refusal, Strategy, Workload, image, notebook_job, redo};
use crate::text::{format_duration, some_of};

/// The label of a build that nbv made, whose value is the UID of the pod that it is for.
pub const BUILD_FOR: &str = "recovery.nbv/build-for";
/// The annotation with that pod's name.
pub const BUILD_FOR_POD: &str = "recovery.nbv/pod";
/// OpenShift's accounts for builds, which alone may push to its registry and run buildah.
pub const BUILD_ACCOUNTS: [(Strategy, &str); 2] = [(Strategy::S2i, "builder"), (Strategy::Tekton, "pipeline")];

/// The cluster stops an overdue build's pod, so its deadline comes after nbv's, which saves the logs first.
const DEADLINE_MARGIN_SECONDS: u64 = 30;

/// What a strategy would run. Whether the workload may be replaced with that is still open.
pub struct Draft {
    strategy: Strategy,
    next_run: NextRun,
    lines: Vec<PlanLine>,
    change: Option<String>,
    switch: Option<Switch>,
}

enum NextRun {
    /// A new pod in the bare pod's place, after `build` if there is one. `image` describes what it runs on.
    Pod { manifest: Value, image: String, build: Option<Box<(Manifest, Switch)>> },
    /// The successor of a notebook job.
    NotebookJob(Manifest),
    /// The PipelineRun that redoes a Build.
    PipelineRun(Manifest),
    /// The failed run, as it is.
    Unchanged,
}

/// A refusal rules out this strategy alone.
pub fn draft(input: &DecisionInput, workload: Option<&Workload>, strategy: Strategy) -> Result<Draft, Refusal> {
    let unseen = Builders::default();
    let builders = input.capabilities.map_or(&unseen, |capabilities| &capabilities.builders);
    let planner = Planner { input, strategy, builders, current: &input.observation.current };
    let origin = &input.observation.anchor;
    match (workload, strategy, planner.current.kind) {
        (Some(Workload::Pod(pod)), Strategy::Prebuilt, _) => planner.onto_prebuilt_image(pod),
        (Some(Workload::Pod(pod)), ..) => planner.onto_built_image(pod),
        (Some(Workload::NotebookJob(spec)), ..) => planner.notebook_job(spec),
        (Some(Workload::Build(build)), Strategy::Tekton, _) => planner.as_tekton(build),
        // The flags may differ from those of the PipelineRun that redid it before.
        (_, Strategy::Tekton, Kind::PIPELINE_RUN) if origin.kind == Kind::BUILD => planner.as_tekton(&origin.view()),
        (_, Strategy::S2i, Kind::BUILD) | (_, Strategy::Tekton, Kind::PIPELINE_RUN | Kind::TASK_RUN) => {
            Ok(planner.draft(NextRun::Unchanged, Vec::new()))
        }
        _ => Err(Refusal::new(format!("it does not apply to a {}", planner.current.subject().noun())).suggest(
            "builds are for pods without an owner and for notebook jobs; for this one, change the image in its spec",
        )),
    }
}

impl Draft {
    /// A refusal is about the workload, so no other strategy would get further.
    pub fn into_plan(self, input: &DecisionInput, cause: Cause, why: String) -> Result<Plan, Refusal> {
        let Self { strategy, next_run, mut lines, change, switch } = self;
        let action = match next_run {
            NextRun::Pod { manifest, image, build } => {
                refuse_if_reverted(&input.observation.current, &image)?;
                let manifest = Manifest::new(Kind::POD, manifest["metadata"].clone(), manifest["spec"].clone());
                let (old, manifest) = owner::replacement(input, manifest)?;
                match build.map(|build| *build) {
                    Some((build, switch)) => Action::Build(Build { build, old, manifest, switch }.into()),
                    None => Action::Replace { old, manifest },
                }
            }
            NextRun::NotebookJob(manifest) => Action::Rerun { manifest },
            NextRun::PipelineRun(run) => build_rerun::with_spec(input, run.kind, run.json["spec"].clone())?,
            NextRun::Unchanged => owner::repeat(input, None)?,
        };
        lines.extend(action.lines());
        Ok(Plan { strategy, cause, why, action, change, switch, lines })
    }
}

fn refuse_if_reverted(pod: &Manifest, image: &str) -> Result<(), Refusal> {
    let Some(manager) = gitops::manager(pod) else { return Ok(()) };
    Err(Refusal::new(format!("it needs another image, but {manager} manages it and would revert the change"))
        .suggest(format!("in its source, use {image}")))
}

struct Planner<'a> {
    input: &'a DecisionInput<'a>,
    strategy: Strategy,
    builders: &'a Builders,
    current: &'a Manifest,
}

impl Planner<'_> {
    fn draft(&self, next_run: NextRun, lines: Vec<PlanLine>) -> Draft {
        Draft { strategy: self.strategy, next_run, lines, change: None, switch: None }
    }

    fn onto_prebuilt_image(&self, pod: &PlainPod) -> Result<Draft, Refusal> {
        let options = &self.input.options.build;
        let manifest = pod.on_prebuilt_image(options)?;
        let image = options.prebuilt_image.as_deref().unwrap_or(pod.image());
        let source = pod.source(options).ok().map(|source| source.to_string());
        let cloning =
            source.as_ref().map_or("nothing, since nbv knows of no repository (--git-url names one)", String::as_str);
        let lines = vec![PlanLine::new("image", image), PlanLine::new("clone", cloning)];
        let switch = Switch { was: self.image_and_source_of(pod), now: ImageAndSource::new(image, source) };
        let next_run = NextRun::Pod { manifest, image: format!("image {image}"), build: None };
        Ok(Draft { switch: Some(switch), ..self.draft(next_run, lines) })
    }

    fn onto_built_image(&self, pod: &PlainPod) -> Result<Draft, Refusal> {
        let options = &self.input.options.build;
        let source = pod.source(options)?;
        let new_command = self.new_command(pod)?;
        let id = self.build_id();
        let events = self.input.observation.snapshot.events_of(&self.current.subject(), &self.current.meta.uid);
        let observed = PullContext { pod: &self.current.json, events, builders: self.builders };
        let Rebuild { recipe, pod: manifest } =
            pod.rebuild(self.strategy, image::with_new_tag(&self.output()?, &id), &observed, options)?;
        let stem: String = self.current.meta.name.chars().take(36).collect();
        let metadata = json!({
            "name": format!("{}-nbv-{id}", stem.trim_end_matches(['-', '.']).replace('.', "-")),
            "namespace": self.current.meta.namespace,
            "labels": {BUILD_FOR: self.current.meta.uid},
            "annotations": {BUILD_FOR_POD: self.current.meta.name},
        });
        let (build, mut lines) = self.build(&recipe, metadata, pod.service_account(), "a new tag")?;
        if let Some(clone) = pod.removable_clone() {
            let besides =
                (!clone.also_runs.is_empty()).then(|| format!(", and with it {}", some_of(&clone.also_runs, 4)));
            lines.push(PlanLine::new(
                "drop",
                format!("init container {}{}", clone.container, besides.unwrap_or_default()),
            ));
        }
        lines.extend(new_command.iter().map(|change| PlanLine::new("warning", change)));
        // A pod that goes on cloning for itself does not run the image's copy of the sources.
        let source = pod.checkout.as_ref().is_none_or(|clone| clone.is_removable).then(|| source.to_string());
        let switch = Switch { was: self.image_and_source_of(pod), now: ImageAndSource::new(&recipe.output, source) };
        let image = format!("an image built from {}, without its clone", recipe.source);
        let dropped = pod.removable_clone().filter(|clone| !clone.also_runs.is_empty());
        let dropped = dropped
            .map(|clone| format!("init container {} no longer runs {}", clone.container, clone.also_runs.join(", ")));
        let differences = dropped.into_iter().chain(new_command).reduce(|one, other| format!("{one}, and {other}"));
        let next_run = NextRun::Pod { manifest, image, build: Some((build, switch).into()) };
        Ok(Draft { change: differences, ..self.draft(next_run, lines) })
    }

    /// S2I makes its `run` script the image's `CMD`. A pass of that script says nothing about what failed.
    fn new_command(&self, pod: &PlainPod) -> Result<Option<String>, Refusal> {
        if self.strategy != Strategy::S2i || !pod.runs_image_command() {
            return Ok(None);
        }
        if self.is_asked_for() {
            return Ok(Some(format!("container {} runs S2I's run script in place of its image's command", pod.main)));
        }
        Err(Refusal::new(format!("container {} runs its image's command, which S2I replaces", pod.main))
            .suggest("give the container a command, or pass --strategy s2i to run the builder's run script"))
    }

    fn is_asked_for(&self) -> bool {
        self.input.options.strategy == Some(self.strategy)
    }

    fn notebook_job(&self, spec: &Value) -> Result<Draft, Refusal> {
        let successor = notebook_job::successor_spec(spec, self.strategy, &self.input.options.build)?;
        let image_and_source = |spec| {
            ImageAndSource::new(notebook_job::describe_image(spec), Some(notebook_job::source(spec).to_string()))
        };
        let switch = Switch { was: image_and_source(spec), now: image_and_source(&successor) };
        let mut lines = vec![
            PlanLine::new("image", &switch.now.image),
            PlanLine::new("source", notebook_job::source(&successor).to_string()),
        ];
        let loses_golden = notebook_job::compares_with_golden(spec) && self.strategy.builds();
        let change = loses_golden.then(|| "the operator skips the golden comparison on a built image".to_owned());
        lines.extend(change.iter().map(|change| PlanLine::new("warning", change)));
        let next_run = NextRun::NotebookJob(successor::manifest(self.current, Kind::NOTEBOOK_JOB, successor));
        Ok(Draft { change, switch: Some(switch), ..self.draft(next_run, lines) })
    }

    fn as_tekton(&self, build: &Object) -> Result<Draft, Refusal> {
        let mut recipe = redo::recipe(build, self.builders, &self.input.options.build)?;
        let (mut tag, mut kept) = ("in place of what that tag holds".to_owned(), String::new());
        // Nothing tests this image, and a push to the Build's own tag would roll it out.
        if !self.is_asked_for() {
            tag = format!("a new tag; --strategy tekton pushes to {} instead", recipe.output);
            kept = format!("{} is unchanged, and ", recipe.output);
            recipe.output = image::with_new_tag(&recipe.output, &self.build_id());
        }
        let own_account = build.spec["serviceAccount"].as_str().unwrap_or("default");
        let (run, lines) = self.build(&recipe, Value::Null, own_account, &tag)?;
        let how = if recipe.dockerfile.is_some() { "" } else { ", without an assemble script" };
        let change = format!("{kept}Tekton built {} from {}{how}", recipe.output, recipe.source);
        Ok(Draft { change: Some(change), ..self.draft(NextRun::PipelineRun(run), lines) })
    }

    /// The object that runs `recipe`, and its rows of the plan.
    fn build(
        &self,
        recipe: &Recipe,
        metadata: Value,
        own_account: &str,
        tag: &str,
    ) -> Result<(Manifest, Vec<PlanLine>), Refusal> {
        let options = &self.input.options.build;
        let is_there = |account: &&str| {
            self.input.capabilities.is_some_and(|capabilities| capabilities.accounts.contains(account))
        };
        let usual =
            BUILD_ACCOUNTS.into_iter().find(|&(strategy, _)| strategy == self.strategy).map(|(_, account)| account);
        let service_account = options.service_account.as_deref().or(usual.filter(is_there)).unwrap_or(own_account);
        let seconds = options.timeout.as_secs();
        let deadline_seconds = seconds.saturating_add(DEADLINE_MARGIN_SECONDS);
        let build = recipe.manifest(self.strategy, Run { metadata, service_account, deadline_seconds })?;
        let limit = format_duration(seconds.try_into().unwrap_or(i64::MAX));
        let unconfined = recipe.is_unconfined && self.strategy == Strategy::Tekton;
        let confinement = if unconfined { "; buildah runs without a seccomp or AppArmor profile" } else { "" };
        let mut lines = vec![
            PlanLine::new("build", format!("{}, within {limit}", recipe.describe(self.strategy))),
            PlanLine::new("account", format!("service account {service_account}{confinement}")),
            PlanLine::new("push", format!("{}, {tag}", recipe.output)),
        ];
        let gaps = self.builders.gaps.iter();
        lines.extend(gaps.map(|gap| PlanLine::new("unknown", format!("{}: {}", gap.hides, gap.what))));
        Ok((build, lines))
    }

    fn output(&self) -> Result<String, Refusal> {
        let meta = &self.current.meta;
        let internal =
            self.builders.registry_host.as_ref().map(|host| format!("{host}/{}/{}", meta.namespace, meta.name));
        let unknown = || {
            let detail =
                if self.builders.s2i { ": no ImageStream that it can read shows an internal registry" } else { "" };
            Refusal::new(format!("nbv does not know where to push the image{detail}"))
                .suggest("pass --output-image REGISTRY/REPOSITORY")
        };
        self.input.options.build.output_image.clone().or(internal).ok_or_else(unknown)
    }

    /// The same for every run of nbv until this build has an outcome, so that a run takes over another's build.
    fn build_id(&self) -> String {
        let attempts = self.input.history.attempts.iter();
        let concluded = attempts
            .filter(|attempt| {
                attempt.action != ActionKind::Build || attempt.failure.is_some() || attempt.switch.is_some()
            })
            .count();
        // An image that was built for an earlier spec must not be taken over.
        let spec = &as_submitted::pod(self.current).json["spec"];
        build_id::of(&self.current.meta.uid, spec, concluded, self.strategy, &self.input.options.build)
    }

    fn image_and_source_of(&self, pod: &PlainPod) -> ImageAndSource {
        let running = self.current.view::<Pod>().spec.container(&pod.main).map(|main| main.image.clone());
        ImageAndSource::new(running.unwrap_or_default(), pod.own_source().map(|source| source.to_string()))
    }
}
