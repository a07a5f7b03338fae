//! A plain pod, moved onto a built image and back onto its pre-built one.

mod base;
mod built;
mod mounts;
#[cfg(test)]
mod tests;

use serde_json::{Value, json};

use self::built::Undo;
use self::mounts::VolumePath;
use super::checkout::{Checkout, SetAtRunTime};
use super::manifest::{edit_list, field, items, named, named_mut, set, take_named, text, without_nulls};
use super::recipe::{Destination, Recipe};
use super::source::GitSource;
use super::{BuildOptions, Refusal, Strategy, path, steps};
pub use built::hide_stored_clone;

pub use base::PullContext;
pub use built::pin;

/// Where a container that fills a volume mounts it.
const VOLUME_ROOT: &str = "/nbv-volume";
/// ssh needs a user that the image knows, and nearly every image knows this one.
const NOBODY: u32 = 65534;

#[derive(Clone)]
pub struct PlainPod {
    /// The pod on its pre-built image and with its clone, even if it now runs a built one.
    manifest: Value,
    /// The container that runs the sources.
    pub main: String,
    pub checkout: Option<Checkout>,
    /// How nbv built the image that it runs now.
    pub built_by: Option<Strategy>,
}

/// A build, and the pod that will run its image.
pub struct Rebuild {
    pub recipe: Recipe,
    pub pod: Value,
}

impl PlainPod {
    pub fn read(pod: &Value, failed_container: Option<&str>) -> Self {
        let mut manifest = pod.clone();
        let undo = Undo::take_from(&mut manifest);
        let built_by = undo.as_ref().map(|undo| undo.strategy);
        let recorded_main = undo.map(|undo| undo.apply(&mut manifest));
        let checkout = Checkout::find(&manifest);
        let main = recorded_main.unwrap_or_else(|| main_container(&manifest, checkout.as_ref(), failed_container));
        Self { manifest, main, checkout, built_by }
    }

    /// The pre-built image.
    pub fn image(&self) -> &str {
        text(&self.main_container()["image"])
    }

    pub fn service_account(&self) -> &str {
        self.manifest["spec"]["serviceAccountName"].as_str().unwrap_or("default")
    }

    /// The init container that a built image makes unnecessary.
    pub fn removable_clone(&self) -> Option<&Checkout> {
        self.checkout.as_ref().filter(|checkout| checkout.is_removable)
    }

    /// The build of `strategy` that pushes to `output`, and the pod on that image.
    pub fn rebuild(
        &self,
        strategy: Strategy,
        output: String,
        observed: &PullContext,
        options: &BuildOptions,
    ) -> Result<Rebuild, Refusal> {
        let source = self.source(options)?;
        let (pod, destination) = self.cloning(&source, options)?.on_built_image(strategy, &output, options)?;
        let recipe = Recipe {
            base_image: self.base_image(observed, options).map_err(|refusal| refusal.suggest("pass --base-image"))?,
            search_registries: observed.search_registries(),
            destination: Some(destination),
            pull_secrets: self.pull_secrets(strategy, observed, options),
            architecture: self.manifest["spec"]["nodeSelector"]["kubernetes.io/arch"].as_str().map(str::to_owned),
            ..Recipe::new(source, output, options)
        };
        Ok(Rebuild { recipe, pod })
    }

    /// Whether the main container runs its image's `CMD`, having no `command` or `args` of its own.
    pub fn runs_image_command(&self) -> bool {
        ["command", "args"].iter().all(|list| items(&self.main_container()[list]).next().is_none())
    }

    /// The pod on the pre-built image, cloning its sources if it has any.
    pub fn on_prebuilt_image(&self, options: &BuildOptions) -> Result<Value, Refusal> {
        let mut pod =
            if options.changes_source() { self.cloning(&self.source(options)?, options)? } else { self.clone() };
        if let Some(image) = &options.prebuilt_image {
            pod.edit_main(|main| set(main, &["image"], image.as_str()));
        }
        Ok(pod.manifest)
    }

    /// What the pod itself clones, as far as its spec tells.
    pub fn own_source(&self) -> Option<GitSource> {
        let checkout = self.checkout.as_ref()?;
        Some(GitSource {
            url: checkout.url.clone().ok()?,
            git_ref: checkout.git_ref.clone().ok()?,
            ..GitSource::default()
        })
    }

    /// What to build: the pod's own source, with the flags applied.
    pub fn source(&self, options: &BuildOptions) -> Result<GitSource, Refusal> {
        let Some(checkout) = &self.checkout else {
            let unknown = || Refusal::missing("no container of the pod clones a repository", "--git-url");
            return options.git_url.as_ref().map(|_| options.applied_to(GitSource::default())).ok_or_else(unknown);
        };
        let unreadable = |what: &str, flag: &str| {
            Refusal::missing(
                format!("the {what} that container {} clones is not in its spec", checkout.container),
                flag,
            )
        };
        let url = options.git_url.clone().map_or_else(|| checkout.url.clone(), Ok);
        let git_ref = options.git_ref.clone().map_or_else(|| checkout.git_ref.clone(), |name| Ok(Some(name)));
        let source = options.applied_to(GitSource {
            url: url.map_err(|SetAtRunTime| unreadable("repository", "--git-url"))?,
            git_ref: git_ref.map_err(|SetAtRunTime| unreadable("ref", "--git-ref"))?,
            submodules: checkout.submodules,
            secret: checkout.secret.clone(),
        });
        if checkout.has_inline_credentials && source.secret.is_none() && options.git_url.is_none() {
            return Err(Refusal::inline_credentials(&format!("container {}", checkout.container)));
        }
        Ok(source)
    }

    /// This pod with an init container that clones `source`: its own if that will do, else nbv's.
    fn cloning(&self, source: &GitSource, options: &BuildOptions) -> Result<Self, Refusal> {
        let will_do = |own: &Checkout| !own.is_removable || !(own.has_inline_credentials || options.changes_source());
        if self.checkout.as_ref().is_some_and(will_do) {
            return Ok(self.clone());
        }
        let mut pod = self.clone();
        let volume_path = pod.make_room(options)?;
        let name = self.checkout.as_ref().map_or("git-clone", |own| &own.container);
        let clone = steps::clone(name, &options.git_image, source, &path::join(VOLUME_ROOT, &volume_path.inner));
        let clone = pod.with_allowed_user(pod.filling(&volume_path, clone));
        pod.edit_list("initContainers", |containers| match containers.iter_mut().find(|own| own["name"] == name) {
            Some(own) => *own = clone,
            None => containers.insert(0, clone),
        });
        if let Some(volume) = steps::secret_volume(source) {
            take_named(pod.spec_mut(), "volumes", text(&volume["name"]));
            pod.edit_list("volumes", |volumes| volumes.push(volume));
        }
        pod.checkout = Checkout::find(&pod.manifest);
        Ok(pod)
    }

    /// The place in a volume where the sources belong, on a new volume if none is there.
    fn make_room(&mut self, options: &BuildOptions) -> Result<VolumePath, Refusal> {
        if self.checkout.is_some() && options.clone_path.is_none() {
            return self.clone_folder();
        }
        let folder = options.clone_path.as_deref().unwrap_or(Destination::USUAL);
        match VolumePath::of(self.main_container(), folder) {
            Some(volume_path) if self.checkout.is_some() || volume_path.is_scratch(&self.manifest) => Ok(volume_path),
            Some(volume_path) => Err(Refusal::missing(
                format!("volume {} would hide sources at {folder}", volume_path.volume),
                "--clone-path",
            )),
            None => {
                let volume = "nbv-sources";
                self.edit_list("volumes", |volumes| volumes.push(json!({"name": volume, "emptyDir": {}})));
                let mount = json!({"name": volume, "mountPath": folder});
                self.edit_main(|main| edit_list(main, "volumeMounts", |mounts| mounts.push(mount)));
                Ok(VolumePath { volume: volume.to_owned(), inner: String::new() })
            }
        }
    }

    fn clone_folder(&self) -> Result<VolumePath, Refusal> {
        let volume_path = self.checkout.as_ref().and_then(|checkout| VolumePath::of_clone(&self.manifest, checkout));
        volume_path.ok_or_else(|| {
            Refusal::missing("nbv cannot tell in which volume and folder the clone lands", "--clone-path")
        })
    }

    /// Makes `container` one that writes to `volume_path`, with no more privilege than the main container has.
    fn filling(&self, volume_path: &VolumePath, mut container: Value) -> Value {
        edit_list(&mut container, "volumeMounts", |mounts| {
            mounts.push(json!({"name": volume_path.volume, "mountPath": VOLUME_ROOT}))
        });
        for shared in ["securityContext", "resources"] {
            set(&mut container, &[shared], self.main_container()[shared].clone());
        }
        without_nulls(container)
    }

    /// The git image's user is root, which `runAsNonRoot` refuses. The main container's user is known only to its
    /// image, so the clone takes another and leaves its files writable by any.
    fn with_allowed_user(&self, mut clone: Value) -> Value {
        let contexts = [&clone["securityContext"], &self.manifest["spec"]["securityContext"]];
        let setting = |name: &str| contexts.iter().map(|context| &context[name]).find(|value| !value.is_null());
        if setting("runAsNonRoot") == Some(&Value::Bool(true)) && setting("runAsUser").is_none() {
            set(&mut clone, &["securityContext", "runAsUser"], NOBODY);
            edit_list(&mut clone, "env", |env| env.push(steps::variable(steps::SHARED, "true")));
        }
        clone
    }

    fn main_container(&self) -> &Value {
        named(&self.manifest["spec"]["containers"], &self.main).unwrap_or(&Value::Null)
    }

    fn spec_mut(&mut self) -> &mut Value {
        field(&mut self.manifest, &["spec"])
    }

    fn edit_main(&mut self, edit: impl FnOnce(&mut Value)) {
        let containers = self.manifest.pointer_mut("/spec/containers");
        if let Some(main) = containers.and_then(|containers| named_mut(containers, &self.main)) {
            edit(main);
        }
    }

    fn edit_list(&mut self, list: &str, edit: impl FnOnce(&mut Vec<Value>)) {
        edit_list(self.spec_mut(), list, edit);
    }
}

/// The container that failed, else the first that sees the clone, else the first.
fn main_container(pod: &Value, checkout: Option<&Checkout>, failed: Option<&str>) -> String {
    let spec = &pod["spec"];
    let volume_path = checkout.and_then(|checkout| VolumePath::of_clone(pod, checkout));
    let reader = || {
        items(&spec["containers"])
            .find(|container| volume_path.as_ref().is_some_and(|volume_path| volume_path.is_mounted_by(container)))
    };
    let main = failed.and_then(|name| named(&spec["containers"], name)).or_else(reader);
    text(&main.unwrap_or(&spec["containers"][0])["name"]).to_owned()
}
