//! The parts of Kubernetes objects that nbv reads.
//!
//! These types are leaner and more forgiving than the generated API types: they accept any server
//! version, unknown fields and `null`. They lose data, so nothing is ever written back from them.

/// Declares camelCase API structs whose fields may be absent or `null`, and are left out when empty.
macro_rules! api_structs {
    ($($(#[$outer:meta])* pub struct $name:ident {
        $($(#[$inner:meta])* pub $field:ident: $type:ty,)*
    })*) => {$(
        #[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        $(#[$outer])*
        pub struct $name {$(
            $(#[$inner])*
            #[serde(
                skip_serializing_if = "crate::k8s::is_default",
                deserialize_with = "crate::k8s::null_as_default"
            )]
            pub $field: $type,
        )*}
    )*};
}
pub(crate) use api_structs;

mod address;
mod consulted;
mod event;
mod image;
mod kind;
mod manifest;
mod meta;
mod network_policy;
mod node;
mod object;
mod placement;
mod pod;
mod pod_health;
mod pod_status;
mod port;
mod quantity;
mod resource;
mod selector;
mod service;
mod workflow;

pub use address::{Address, is_host, is_only_an_address, names_a_host};
pub use consulted::Consulted;
pub use event::*;
pub use image::{ImageName, PublishedImage};
pub use kind::*;
pub use manifest::*;
pub use meta::*;
pub use network_policy::{Connection, Direction};
pub use node::*;
pub use object::*;
pub use placement::*;
pub use pod::*;
pub use pod_health::{has_succeeded, is_plainly_healthy};
pub use pod_status::*;
pub use port::PortRef;
pub use quantity::*;
pub use resource::*;
pub use selector::*;
pub use service::*;
pub use workflow::{NODE_PARAMETERS, WorkflowNode};

use serde::{Deserialize, Deserializer};

/// A sorted vector: a tree's nodes would cost more than the few entries that most maps hold.
pub type Map<V> = litemap::LiteMap<String, V>;
pub type Labels = Map<String>;
pub type Resources = Map<Quantity>;

pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

pub fn null_as_default<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Default + Deserialize<'de>,
{
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}
