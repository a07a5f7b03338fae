//! What a claim asks for, and what a volume offers.

use serde::Deserialize;
use serde_json::Value;

use crate::k8s::{Kind, LabelSelector, NodeSelector, Object, Quantity, Requirements, Resources, api_structs};
use crate::snapshot::{Query, Snapshot};

/// It outranks `storageClassName`.
const CLASS_ANNOTATION: &str = "volume.beta.kubernetes.io/storage-class";

api_structs! {
    /// Of a pending claim, `kubectl describe` shows no size, access modes or selector.
    pub struct ClaimSpec {
        pub volume_name: String,
        pub volume_mode: String,
        pub access_modes: Vec<String>,
        pub resources: Requirements,
        pub selector: Option<LabelSelector>,
    }

    pub struct VolumeSpec {
        pub volume_mode: String,
        pub access_modes: Vec<String>,
        pub capacity: Resources,
        pub claim_ref: Option<ClaimRef>,
        pub node_affinity: VolumeAffinity,
    }

    pub struct ClaimRef {
        pub namespace: String,
        pub name: String,
        pub uid: String,
    }

    pub struct VolumeAffinity {
        pub required: Option<NodeSelector>,
    }
}

/// Of a claim or a volume. Empty if it has none.
pub fn class_of(object: &Object) -> &str {
    object.metadata.annotation(CLASS_ANNOTATION).or(object.spec["storageClassName"].as_str()).unwrap_or_default()
}

/// A claim that states none gets the default class. An empty one is stated.
pub fn has_stated_class(claim: &Object) -> bool {
    claim.metadata.annotation(CLASS_ANNOTATION).is_some() || claim.spec["storageClassName"].is_string()
}

/// The StatefulSet that made a claim, and the template. Such a claim is called `TEMPLATE-SET-ORDINAL`.
pub fn template_of<'a>(claim: &Object, snapshot: &'a Snapshot) -> Option<(&'a Object, &'a Value)> {
    let (stem, _) = claim.metadata.name.rsplit_once('-').filter(|(_, ordinal)| ordinal.parse::<u32>().is_ok())?;
    let sets = snapshot.objects_of(Kind::STATEFUL_SET);
    sets.filter(|set| set.metadata.namespace == claim.metadata.namespace).find_map(|set| {
        let name = stem.strip_suffix(&set.metadata.name)?.strip_suffix('-')?;
        let templates = set.at("/spec/volumeClaimTemplates")?.as_array()?;
        Some((set, templates.iter().find(|template| template["metadata"]["name"] == name)?))
    })
}

/// The least that a described claim asks for: what a quota counts, less the most that the other claims can ask for.
pub fn least_size(claim: &Object, snapshot: &Snapshot) -> Option<Quantity> {
    let namespace = &claim.metadata.namespace;
    let beside = |kind| {
        snapshot.ask(Query::list(kind, Some(namespace)), None);
        snapshot.objects_of(kind).filter(|object| object.metadata.namespace == *namespace)
    };
    let others = beside(Kind::PVC).filter(|other| other.metadata.name != claim.metadata.name);
    let sizes: Vec<Quantity> = others.map(|other| other.read("/status/capacity/storage")).collect::<Option<_>>()?;
    let used = |resource: &str| {
        beside(Kind::QUOTA).find_map(|it| it.read::<Resources>("/status/used")?.get(resource).copied())
    };
    let has_all = used("persistentvolumeclaims").is_none_or(|count| count == Quantity::whole(sizes.len() as i64 + 1));
    Some(sizes.into_iter().fold(used("requests.storage").filter(|_| has_all)?, |left, size| left - size))
}

impl ClaimSpec {
    /// What a description leaves out is taken from the StatefulSet that made the claim, if there is one.
    pub fn of(claim: &Object, snapshot: &Snapshot) -> Self {
        let own: Self = claim.read("/spec").unwrap_or_default();
        let template = own.size().is_none().then(|| template_of(claim, snapshot)).flatten();
        match template.and_then(|(_, template)| Self::deserialize(&template["spec"]).ok()) {
            Some(Self { access_modes, resources, .. }) => Self { access_modes, resources, ..own },
            None => own,
        }
    }

    pub fn size(&self) -> Option<Quantity> {
        self.resources.requests.get("storage").copied()
    }
}

impl VolumeSpec {
    pub fn of(volume: &Object) -> Self {
        volume.read("/spec").unwrap_or_default()
    }

    pub fn size(&self) -> Option<Quantity> {
        self.capacity.get("storage").copied()
    }
}
