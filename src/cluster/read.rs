//! Reads single objects and paged lists.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::transport::decode;
use super::{ApiError, Cluster, Request};
use crate::k8s::{Kind, Object, Stated};

const PAGE_SIZE: usize = 500;
/// How often a list starts over after its continue token expired.
const MAX_RESTARTS: usize = 2;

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

impl<T: DeserializeOwned> Listing<T> {
    fn add_page(&mut self, body: &[u8], is_wanted: impl Fn(&T) -> bool) -> Result<ListMeta, ApiError> {
        let page: Page = decode(body)?;
        for item in page.items {
            match serde_json::from_str(item.get()) {
                Ok(item) => self.items.extend(Some(item).filter(&is_wanted)),
                Err(error) => self.undecodable.push(error.to_string()),
            }
        }
        Ok(page.metadata)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ListMeta {
    pub r#continue: String,
    pub resource_version: String,
}

/// Both fields are required, so that some other JSON never passes for an empty list.
#[derive(Deserialize)]
struct Page<'a> {
    metadata: ListMeta,
    #[serde(borrow, deserialize_with = "crate::k8s::null_as_default")]
    items: Vec<&'a RawValue>,
}

impl Cluster {
    /// `None` if there is no such object.
    pub async fn get<T: DeserializeOwned>(
        &self,
        kind: Kind,
        namespace: &str,
        name: &str,
    ) -> Result<Option<T>, ApiError> {
        match self.call(&Request::get(kind, namespace, name)).await {
            Err(error) if error.is_not_found() => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    /// A 404 means that the cluster does not serve the kind.
    pub async fn list<T: DeserializeOwned>(&self, request: &Request) -> Result<Listing<T>, ApiError> {
        self.list_where(request, |_| true).await
    }

    /// Drops the other items page by page, so that a long list never sits in memory.
    pub async fn list_where<T: DeserializeOwned>(
        &self,
        request: &Request,
        is_wanted: impl Fn(&T) -> bool,
    ) -> Result<Listing<T>, ApiError> {
        self.paged(request, PAGE_SIZE, |listing: &mut Listing<T>, body| listing.add_page(body, &is_wanted)).await
    }

    /// The whole list, or `None` if it has more than `most` items.
    pub async fn list_if_short<T: DeserializeOwned>(
        &self,
        request: &Request,
        most: usize,
    ) -> Result<Option<Listing<T>>, ApiError> {
        let request = request.clone().param("limit", most);
        let body = self.retrying(ApiError::is_retryable, || self.send_once(&request)).await?;
        let mut listing = Listing::default();
        Ok(listing.add_page(&body, |_| true)?.r#continue.is_empty().then_some(listing))
    }

    /// The items of a built-in list do not say what kind they are, so this fills it in.
    pub async fn list_objects(&self, kind: Kind, request: &Request) -> Result<Listing<Object>, ApiError> {
        let listing: Listing<Stated> = self.list(request).await?;
        let api_version = self.resource(kind).await?.api_version();
        let items = listing.items.into_iter().map(|item| item.of_kind(&api_version, kind.name)).collect();
        Ok(Listing { items, undecodable: listing.undecodable })
    }

    /// Folds every page of a list into one value.
    pub(super) async fn paged<T: Default>(
        &self,
        request: &Request,
        page_size: usize,
        add_page: impl Fn(&mut T, &[u8]) -> Result<ListMeta, ApiError>,
    ) -> Result<T, ApiError> {
        let first_page = request.clone().param("limit", page_size);
        let (mut whole, mut token, mut restarts) = (T::default(), String::new(), 0);
        loop {
            let page = if token.is_empty() { first_page.clone() } else { first_page.clone().param("continue", &token) };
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
