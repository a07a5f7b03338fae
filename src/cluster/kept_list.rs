//! A list in a cache. It holds its items as the type that was asked for, which is far smaller than their JSON.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::cache::{self, ListOutcome};
use super::read::{Item, Listing, Page, page_size};
use super::transport::decode;
use super::{ApiError, Cluster, Request};
use crate::k8s::EventMeta;

/// For a list that may be a little old, if no watch keeps it current.
const COSTLY_LIST_LASTS: Duration = Duration::from_secs(15);

type Decoded = Result<Box<dyn Any>, String>;
/// By namespace and name.
type Items = BTreeMap<(String, String), Decoded>;

pub struct KeptList {
    pub request: Request,
    /// From which a watch goes on.
    pub version: RefCell<String>,
    pub is_watched: Cell<bool>,
    items: RefCell<Items>,
    decode: fn(&RawValue) -> Decoded,
}

impl KeptList {
    pub fn put(&self, item: &RawValue) {
        self.items.borrow_mut().insert(key_of(item), (self.decode)(item));
    }

    pub fn remove(&self, item: &RawValue) {
        self.items.borrow_mut().remove(&key_of(item));
    }
}

fn key_of(item: &RawValue) -> (String, String) {
    #[derive(Default, Deserialize)]
    struct Named {
        metadata: EventMeta,
    }
    let Named { metadata } = serde_json::from_str(item.get()).unwrap_or_default();
    (metadata.namespace, metadata.name)
}

fn decode_as<T: Item>(item: &RawValue) -> Decoded {
    serde_json::from_str::<T>(item.get()).map(|it| Box::new(it) as _).map_err(|error| error.to_string())
}

impl Cluster {
    pub(super) async fn list_from_cache<T: Item>(
        &self,
        request: &Request,
        is_wanted: impl Fn(&T) -> bool,
    ) -> Result<Listing<T>, ApiError> {
        let key = format!("{} {request:?}", std::any::type_name::<T>());
        let lasts = if request.may_be_old { COSTLY_LIST_LASTS } else { Duration::ZERO };
        let list = cache::kept_list(key, lasts, Box::pin(self.list_to_keep(request, decode_as::<T>))).await?;
        let mut listing = Listing::default();
        for item in list.items.borrow().values() {
            match item {
                Ok(item) => listing.items.extend(item.downcast_ref().filter(|it| is_wanted(it)).cloned()),
                Err(why) => listing.undecodable.push(why.clone()),
            }
        }
        Ok(listing)
    }

    async fn list_to_keep(&self, request: &Request, decode_item: fn(&RawValue) -> Decoded) -> ListOutcome {
        let add_page = |(items, version): &mut (Items, String), body: &[u8]| {
            let page: Page = decode(body)?;
            items.extend(page.items.into_iter().map(|item| (key_of(item), decode_item(item))));
            version.clone_from(&page.metadata.resource_version);
            Ok(page.metadata)
        };
        let (items, version) = self.paged(request, page_size(request), Default::default(), &add_page).await?;
        Ok(Rc::new(KeptList {
            request: request.clone(),
            version: version.into(),
            is_watched: Cell::new(false),
            items: items.into(),
            decode: decode_item,
        }))
    }
}
