//! The edit that puts a pod on a built image, and the record by which it is undone.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::mounts::VolumePath;
use super::{PlainPod, VOLUME_ROOT};
use crate::k8s::{Consulted, Meta};
use crate::strategy::manifest::{edit_list, field, items, named_mut, remove, set, take_named};
use crate::strategy::recipe::Destination;
use crate::strategy::{BuildOptions, Refusal, Strategy, path, sharing, steps};

const ANNOTATION: &str = "strategy.nbv/prebuilt";
const VERSION: u32 = 1;
const COPIER: &str = "nbv-sources";

/// What was taken out of the pod. It travels with the pod, so that any machine can put it back.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Undo {
    version: u32,
    pub strategy: Strategy,
    container: String,
    image: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    clone: Option<Value>,
    #[serde(default)]
    clone_position: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    volume: Option<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    mount: Option<Value>,
}

impl PlainPod {
    /// The pod on `image` without its clone, and where that image must hold the sources.
    pub(super) fn on_built_image(
        mut self,
        strategy: Strategy,
        image: &str,
        options: &BuildOptions,
    ) -> Result<(Value, Destination), Refusal> {
        let mut undo = Undo {
            version: VERSION,
            strategy,
            container: self.main.clone(),
            image: self.image().to_owned(),
            clone: None,
            clone_position: 0,
            volume: None,
            mount: None,
        };
        let destination = match self.removable_clone().map(|checkout| checkout.container.clone()) {
            Some(clone) => self.replace_clone(&clone, image, &mut undo)?,
            None => Destination::usual(),
        };
        self.edit_main(|main| {
            set(main, &["image"], image);
            if main["imagePullPolicy"] == "Never" {
                set(main, &["imagePullPolicy"], "IfNotPresent");
            }
        });
        // A registry that asks for credentials to push usually asks for them to pull.
        let pull_secret = options.push_secret.as_ref().map(|name| json!({"name": name}));
        self.edit_list("imagePullSecrets", |secrets| secrets.extend(pull_secret.filter(|new| !secrets.contains(new))));
        let annotations = field(&mut self.manifest, &["metadata", "annotations"]);
        // It is a copy of the old spec, with any credential that the clone held.
        remove(annotations, "kubectl.kubernetes.io/last-applied-configuration");
        set(annotations, &[ANNOTATION], json!(undo).to_string());
        Ok((self.manifest, destination))
    }

    /// Puts the sources where the clone put them: by dropping the volume that would hide them, else by a copy.
    fn replace_clone(&mut self, clone: &str, image: &str, undo: &mut Undo) -> Result<Destination, Refusal> {
        let volume_path = self.clone_folder()?;
        let position =
            items(&self.manifest["spec"]["initContainers"]).take_while(|other| other["name"] != clone).count();
        (undo.clone_position, undo.clone) = (position, take_named(self.spec_mut(), "initContainers", clone));
        // An S2I builder decides for itself where the sources go.
        let is_possible = |place: &Destination| undo.strategy == Strategy::Tekton || *place == Destination::usual();
        if let Some(destination) = volume_path.in_image(&self.manifest, self.main_container()).filter(is_possible) {
            undo.volume = take_named(self.spec_mut(), "volumes", &volume_path.volume);
            self.edit_main(|main| undo.mount = take_named(main, "volumeMounts", &volume_path.volume));
            return Ok(destination);
        }
        let copier = self.filling(&volume_path, copier(image, &volume_path, volume_path.is_scratch(&self.manifest)));
        self.edit_list("initContainers", |containers| containers.insert(position, copier));
        Ok(Destination::usual())
    }
}

/// Like git, it leaves alone a folder of a lasting volume that already has files.
fn copier(image: &str, volume_path: &VolumePath, is_scratch: bool) -> Value {
    let guard = if is_scratch { "" } else { r#"[ -n "$(ls -A "$2")" ] && echo "kept the files in $2" || "# };
    let script = format!(r#"mkdir -p "$2"; {guard}cp -R "$1/." "$2""#);
    let target = steps::literal(&path::join(VOLUME_ROOT, &volume_path.inner));
    json!({"name": COPIER, "image": image, "command": ["sh", "-ec", script, "copy", Destination::USUAL, target]})
}

impl Undo {
    pub fn take_from(pod: &mut Value) -> Option<Self> {
        let annotations = pod.pointer_mut("/metadata/annotations")?;
        let text = annotations[ANNOTATION].as_str()?;
        let undo = serde_json::from_str::<Self>(text).ok().filter(|undo| undo.version == VERSION)?;
        Consulted::note_entry(ANNOTATION, text);
        remove(annotations, ANNOTATION);
        Some(undo)
    }

    /// Gives the name of the main container.
    pub fn apply(self, pod: &mut Value) -> String {
        let spec = field(pod, &["spec"]);
        take_named(spec, "initContainers", COPIER);
        if let Some(clone) = self.clone {
            edit_list(spec, "initContainers", |list| list.insert(self.clone_position.min(list.len()), clone));
        }
        edit_list(spec, "volumes", |volumes| volumes.extend(self.volume));
        if let Some(main) = named_mut(field(spec, &["containers"]), &self.container) {
            set(main, &["image"], self.image);
            edit_list(main, "volumeMounts", |mounts| mounts.extend(self.mount));
        }
        self.container
    }
}

/// For a saved snapshot: the annotation holds the whole container that cloned.
pub fn hide_stored_clone(pod: &mut Meta) {
    let Some(text) = pod.annotations.get_mut(ANNOTATION) else { return };
    if let Ok(undo) = serde_json::from_str::<Undo>(text) {
        *text = json!(Undo { clone: undo.clone.as_ref().map(sharing::container_stand_in), ..undo }).to_string();
    }
}

/// Replaces the tag that a build pushed with its digest.
pub fn pin(pod: &mut Value, tagged: &str, pinned: &str) {
    for list in ["initContainers", "containers"] {
        edit_list(field(pod, &["spec"]), list, |containers| {
            for container in containers.iter_mut().filter(|container| container["image"] == tagged) {
                set(container, &["image"], pinned);
            }
        });
    }
}
