//! Which volume a path lies on, and who else can see it.

use serde_json::Value;

use crate::strategy::checkout::Checkout;
use crate::strategy::manifest::{items, named, text};
use crate::strategy::path;
use crate::strategy::recipe::Destination;

/// A folder of a volume, which each container may see at another path.
pub struct VolumePath {
    pub volume: String,
    /// From the volume's root.
    pub inner: String,
}

impl VolumePath {
    /// Where `folder` of `container` lies, or `None` if that is in the container's own files.
    pub fn of(container: &Value, folder: &str) -> Option<Self> {
        let covering =
            mounts(container).filter_map(|mount| Some((mount, path::below(text(&mount["mountPath"]), folder)?)));
        let (mount, rest) = covering.min_by_key(|(_, rest)| rest.len())?;
        Some(Self { volume: text(&mount["name"]).to_owned(), inner: path::join(text(&mount["subPath"]), &rest) })
    }

    pub fn of_clone(pod: &Value, checkout: &Checkout) -> Option<Self> {
        Self::of(named(&pod["spec"]["initContainers"], &checkout.container)?, checkout.path.as_ref()?)
    }

    /// On a volume that lives and dies with the pod.
    pub fn is_scratch(&self, pod: &Value) -> bool {
        named(&pod["spec"]["volumes"], &self.volume).is_some_and(|volume| volume.get("emptyDir").is_some())
    }

    pub fn is_mounted_by(&self, container: &Value) -> bool {
        mounts(container).any(|mount| mount["name"] == *self.volume)
    }

    /// Where the image can hold these files in the volume's stead, if `main` alone would miss the volume.
    pub fn in_image(&self, pod: &Value, main: &Value) -> Option<Destination> {
        let containers = items(&pod["spec"]["initContainers"]).chain(items(&pod["spec"]["containers"]));
        let uses: Vec<&Value> = containers.flat_map(mounts).filter(|mount| mount["name"] == *self.volume).collect();
        let &[mount] = uses.as_slice() else { return None };
        let writable = path::join(text(&mount["mountPath"]), "");
        let covering = mounts(main).filter(|other| path::below(text(&other["mountPath"]), &writable).is_some());
        let is_dispensable = self.is_scratch(pod)
            && self.is_mounted_by(main)
            && covering.count() == 1
            && mount.get("subPath").or(mount.get("subPathExpr")).is_none()
            && main["securityContext"]["readOnlyRootFilesystem"] != true;
        is_dispensable.then(|| Destination { sources: path::join(&writable, &self.inner), writable })
    }
}

fn mounts(container: &Value) -> impl Iterator<Item = &Value> {
    items(&container["volumeMounts"])
}
