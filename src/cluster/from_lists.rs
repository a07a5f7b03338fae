//! Under a cache, answers a request for one object, or for those with some labels, from a list.

use std::rc::Rc;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;

use super::cache::{self, Policy};
use super::read::{Item, Listing};
use super::{ApiError, Cluster, Request};
use crate::k8s::{Kind, LabelSelector, Meta};
use crate::workloads;

/// With fewer workloads in a namespace, their own requests are the lesser load.
const MANY_WORKLOADS: usize = 3;
/// So they are if the list is longer than this for each, or than one page.
const ITEMS_A_WORKLOAD: usize = 50;
const MOST_ITEMS: usize = 1000;

/// An item as the server sent it.
#[derive(Clone, Deserialize)]
#[serde(try_from = "Box<RawValue>")]
struct Whole {
    meta: Meta,
    json: Box<RawValue>,
}

impl TryFrom<Box<RawValue>> for Whole {
    type Error = serde_json::Error;

    fn try_from(json: Box<RawValue>) -> Result<Self, Self::Error> {
        #[derive(Deserialize)]
        struct Head {
            metadata: Meta,
        }
        Ok(Self { meta: serde_json::from_str::<Head>(json.get())?.metadata, json })
    }
}

/// How many workloads a dry run reads in the namespace, if that is many.
pub(super) fn many_workloads(namespace: &str) -> Option<usize> {
    let count =
        |policy: &Policy| if let Policy::DryRun(counts) = policy { counts.get(namespace).copied() } else { None };
    cache::by_policy(count)?.filter(|count| *count >= MANY_WORKLOADS)
}

impl Cluster {
    /// The JSON of the object, or that there is none. `None` if no list can tell.
    pub(super) async fn get_from_list(&self, kind: Kind, namespace: &str, name: &str) -> Option<Option<Value>> {
        let items = match cache::is_watching() {
            // Only a list has a version from which to watch.
            true => {
                let list = Request::list(kind, Some(namespace)).param("fieldSelector", format!("metadata.name={name}"));
                let listing: Listing<Whole> = self.list_from_cache(&list, |_| true).await.ok()?;
                listing.undecodable.is_empty().then(|| listing.items.into())?
            }
            false => self.all_in_namespace(kind, namespace).await?,
        };
        let Some(item) = items.iter().find(|item| item.meta.name == name) else { return Some(None) };
        // The items of a built-in list do not say what kind they are.
        let mut json: Value = serde_json::from_str(item.json.get()).ok()?;
        (json["apiVersion"], json["kind"]) = (self.resource(kind).await.ok()?.api_version().into(), kind.name.into());
        Some(Some(json))
    }

    pub(super) async fn select_from_list<T: Item>(&self, request: &Request) -> Option<Listing<T>> {
        let (kind, namespace, selector) = request.as_list_by_labels()?;
        let items = self.all_in_namespace(kind, namespace).await?;
        let selector: LabelSelector = selector.map_or(Some(LabelSelector::default()), |it| it.parse().ok())?;
        let mut listing = Listing::default();
        listing.add(items.iter().filter(|item| selector.matches(&item.meta.labels)).map(|item| &*item.json), |_| true);
        Some(listing)
    }

    async fn all_in_namespace(&self, kind: Kind, namespace: &str) -> Option<Rc<[Whole]>> {
        let count = many_workloads(namespace).filter(|_| workloads::has_row(kind))?;
        let list = Request::list(kind, Some(namespace));
        let read = async {
            let (listing, rest) = self.first_page(&list, MOST_ITEMS.min(count * ITEMS_A_WORKLOAD)).await?;
            Ok::<_, ApiError>(
                (rest.r#continue.is_empty() && listing.undecodable.is_empty()).then(|| listing.items.into()),
            )
        };
        cache::kept(|| format!("{list:?}"), Box::pin(read)).await.ok()?
    }
}

pub(super) fn read_as<T: DeserializeOwned>(json: Value) -> Result<T, ApiError> {
    serde_json::from_value(json).map_err(|error| ApiError::Garbled(error.to_string()))
}
