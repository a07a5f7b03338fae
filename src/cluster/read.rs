//! Reads single objects and paged lists.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::cache::{self, Policy};
use super::from_lists::read_as;
use super::transport::decode;
use super::{ApiError, Cluster, Request};
use crate::k8s::{Kind, Object, Stated};

/// How often a list starts over after its continue token expired.
const MAX_RESTARTS: usize = 2;

type AddPage<'a, T> = dyn Fn(&mut T, &[u8]) -> Result<ListMeta, ApiError> + 'a;

/// The items of a list. One that cannot be decoded does not spoil the others.
pub struct Listing<T> {
    pub items: Vec<T>,
    /// Why each of the other items could not be decoded.
    pub undecodable: Vec<String>,
}

impl<T> Default for Listing<T> {
    fn default() -> Self {
        Self { items: Vec::new(), undecodable: Vec::new() }
    }
}

/// What a list can be read as. A cache hands out copies.
pub trait Item: DeserializeOwned + Clone + 'static {}

impl<T: DeserializeOwned + Clone + 'static> Item for T {}

impl<T: DeserializeOwned> Listing<T> {
    fn add_page(&mut self, body: &[u8], is_wanted: impl Fn(&T) -> bool) -> Result<ListMeta, ApiError> {
        let page: Page = decode(body)?;
        self.add(page.items, is_wanted);
        Ok(page.metadata)
    }

    pub(super) fn add<'a>(&mut self, items: impl IntoIterator<Item = &'a RawValue>, is_wanted: impl Fn(&T) -> bool) {
        for item in items {
            match serde_json::from_str(item.get()) {
                Ok(item) => self.items.extend(Some(item).filter(&is_wanted)),
                Err(error) => self.undecodable.push(error.to_string()),
            }
        }
    }
}

/// Each page is a round trip, and events are small.
pub(super) fn page_size(list: &Request) -> usize {
    if list.kind() == Some(Kind::EVENT) { 2000 } else { 500 }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ListMeta {
    pub r#continue: String,
    pub resource_version: String,
    /// Only a list without a selector has it.
    pub remaining_item_count: Option<usize>,
}

/// Both fields are required, so that some other JSON never passes for an empty list.
#[derive(Deserialize)]
pub(super) struct Page<'a> {
    pub metadata: ListMeta,
    #[serde(borrow, deserialize_with = "crate::k8s::null_as_default")]
    pub items: Vec<&'a RawValue>,
}

impl Cluster {
    /// `None` if there is no such object.
    pub async fn get<T: DeserializeOwned>(
        &self,
        kind: Kind,
        namespace: &str,
        name: &str,
    ) -> Result<Option<T>, ApiError> {
        if let Some(found) = Box::pin(self.get_from_list(kind, namespace, name)).await {
            return found.map(read_as).transpose();
        }
        let request = Request::get(kind, namespace, name);
        let read = self.retrying(ApiError::is_retryable, || self.send_once(&request));
        // What a wait cannot watch, it reads each time.
        let body = if cache::is_watching() { read.await } else { cache::kept(|| format!("{request:?}"), read).await };
        match body {
            Err(error) if error.is_not_found() => Ok(None),
            body => decode(&body?).map(Some),
        }
    }

    /// A 404 means that the cluster does not serve the kind.
    pub async fn list<T: Item>(&self, request: &Request) -> Result<Listing<T>, ApiError> {
        self.list_where(request, |_| true).await
    }

    /// Without a cache, it drops the other items page by page, so that a long list never sits in memory.
    pub async fn list_where<T: Item>(
        &self,
        request: &Request,
        is_wanted: impl Fn(&T) -> bool,
    ) -> Result<Listing<T>, ApiError> {
        self.list_wanted(request, &is_wanted).await
    }

    /// Compiled once a type, and not once a caller.
    async fn list_wanted<T: Item>(
        &self,
        request: &Request,
        is_wanted: &dyn Fn(&T) -> bool,
    ) -> Result<Listing<T>, ApiError> {
        if let Some(mut listing) = Box::pin(self.select_from_list(request)).await {
            listing.items.retain(is_wanted);
            return Ok(listing);
        }
        if cache::by_policy(|policy| request.may_be_old || !matches!(policy, Policy::Recovery)) == Some(true) {
            return Box::pin(self.list_from_cache(request, is_wanted)).await;
        }
        let add_page = |listing: &mut Listing<T>, body: &[u8]| listing.add_page(body, is_wanted);
        self.paged(request, page_size(request), Default::default(), &add_page).await
    }

    /// It is the whole list unless its metadata has a continue token.
    pub async fn first_page<T: Item>(
        &self,
        request: &Request,
        size: usize,
    ) -> Result<(Listing<T>, ListMeta), ApiError> {
        let request = request.clone().param("limit", size);
        let body = self.retrying(ApiError::is_retryable, || self.send_once(&request)).await?;
        let mut listing = Listing::default();
        let meta = listing.add_page(&body, |_| true)?;
        Ok((listing, meta))
    }

    /// The whole list, from its first page and that page's continue token.
    pub async fn list_on<T: Item>(
        &self,
        request: &Request,
        start: (Listing<T>, String),
    ) -> Result<Listing<T>, ApiError> {
        let add_page = |listing: &mut Listing<T>, body: &[u8]| listing.add_page(body, |_| true);
        self.paged(request, 2 * page_size(request), start, &add_page).await
    }

    /// The items of a built-in list do not say what kind they are, so this fills it in.
    pub async fn list_objects(&self, kind: Kind, request: &Request) -> Result<Listing<Object>, ApiError> {
        let listing: Listing<Stated> = self.list(request).await?;
        let api_version = self.resource(kind).await?.api_version();
        let items = listing.items.into_iter().map(|item| item.of_kind(&api_version, kind.name)).collect();
        Ok(Listing { items, undecodable: listing.undecodable })
    }

    /// Folds every page of a list into one value. `start` is that value so far, and the token of the next page.
    pub(super) async fn paged<T: Default>(
        &self,
        request: &Request,
        page_size: usize,
        start: (T, String),
        add_page: &AddPage<'_, T>,
    ) -> Result<T, ApiError> {
        let first_page = request.clone().param("limit", page_size);
        let ((mut whole, mut token), mut restarts) = (start, 0);
        loop {
            let page = if token.is_empty() { first_page.clone() } else { first_page.clone().continuing(&token) };
            match self.retrying(ApiError::is_retryable, || self.send_once(&page)).await {
                Ok(body) => match add_page(&mut whole, &body)?.r#continue {
                    next if next.is_empty() => return Ok(whole),
                    next if next == token => return Err(ApiError::Garbled("its pages never end".to_owned())),
                    next => token = next,
                },
                Err(error) if error.code() == Some(410) && !token.is_empty() && restarts < MAX_RESTARTS => {
                    (whole, token, restarts) = (T::default(), String::new(), restarts + 1);
                }
                Err(error) => return Err(error),
            }
        }
    }
}
