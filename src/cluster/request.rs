//! One request, as data that can be sent again.

use http::Method;
use serde_json::Value;

use crate::k8s::{Kind, Resource};

#[derive(Clone, Debug)]
pub struct Request {
    pub method: Method,
    /// The kind and namespace whose path comes before `path`. It may take discovery to learn that.
    collection: Option<(Kind, Option<String>)>,
    path: String,
    query: Vec<(&'static str, String)>,
    accept: &'static str,
    body: Option<(&'static str, Vec<u8>)>,
    pub(super) may_be_old: bool,
}

impl Request {
    /// A GET of `path`, which must be nbv's own text.
    pub fn path(path: &str) -> Self {
        Self {
            method: Method::GET,
            collection: None,
            path: path.to_owned(),
            query: Vec::new(),
            accept: "application/json",
            body: None,
            may_be_old: false,
        }
    }

    /// A GET of the resources of one `apiVersion`.
    pub fn api(api_version: &str) -> Self {
        match api_version.split_once('/') {
            Some((group, version)) => Self::path("/apis").child(group).child(version),
            None => Self::path("/api").child(api_version),
        }
    }

    /// A GET of every object of a kind, in one namespace or in all.
    pub fn list(kind: Kind, namespace: Option<&str>) -> Self {
        Self { collection: Some((kind, namespace.map(str::to_owned))), ..Self::path("") }
    }

    pub fn get(kind: Kind, namespace: &str, name: &str) -> Self {
        Self::list(kind, Some(namespace)).child(name)
    }

    /// Appends a name or a subresource. Whatever it holds, it stays one segment of the path.
    pub fn child(mut self, segment: &str) -> Self {
        let encoded: String = form_urlencoded::byte_serialize(segment.as_bytes()).collect();
        self.path.push('/');
        self.path += &if matches!(segment, "" | "." | "..") { format!("%20{segment}") } else { encoded };
        self
    }

    pub fn param(mut self, name: &'static str, value: impl ToString) -> Self {
        self.query.push((name, value.to_string()));
        self
    }

    pub fn accept(self, accept: &'static str) -> Self {
        Self { accept, ..self }
    }

    /// Asks for a list whose items have nothing but their metadata.
    pub fn metadata_only(self) -> Self {
        self.accept("application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json")
    }

    /// Lets the server answer from its cache, which may be a moment behind, and which does not page.
    pub fn allowing_servers_cache(self) -> Self {
        self.param("resourceVersion", 0)
    }

    /// The page after a token. The token holds the version, and the server refuses another.
    pub(super) fn continuing(mut self, token: &str) -> Self {
        self.query.retain(|(name, _)| *name != "resourceVersion");
        self.param("continue", token)
    }

    /// Marks a list that is costly, and that only explains what fresher objects show.
    pub fn may_be_old(self) -> Self {
        Self { may_be_old: true, ..self }
    }

    /// The kind, the namespace and any label selector, if that is all there is to it.
    pub(super) fn as_list_by_labels(&self) -> Option<(Kind, &str, Option<&str>)> {
        let (kind, namespace) = self.collection.as_ref()?;
        let selector = match self.query.as_slice() {
            [] => None,
            [("labelSelector", selector)] => Some(selector.as_str()),
            _ => return None,
        };
        Some((*kind, namespace.as_deref()?, selector))
    }

    pub fn with_body(self, method: Method, content_type: &'static str, body: &Value) -> Self {
        Self { method, body: Some((content_type, body.to_string().into_bytes())), ..self }
    }

    pub(super) fn kind(&self) -> Option<Kind> {
        self.collection.as_ref().map(|(kind, _)| *kind)
    }

    fn collection_path(&self, resource: Resource) -> String {
        let root = match resource.kind.group {
            "" => Self::path("/api").child(resource.version),
            group => Self::path("/apis").child(group).child(resource.version),
        };
        match self.collection.as_ref().and_then(|(_, namespace)| namespace.as_ref()).filter(|_| resource.is_namespaced)
        {
            Some(namespace) => root.child("namespaces").child(namespace).child(resource.plural).path,
            None => root.child(resource.plural).path,
        }
    }

    /// `resource` is that of [`Self::kind`].
    pub(super) fn to_http(&self, resource: Option<Resource>) -> Result<http::Request<kube::client::Body>, http::Error> {
        let path = resource.map(|resource| self.collection_path(resource)).unwrap_or_default() + &self.path;
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.query).finish();
        let uri = if query.is_empty() { path } else { format!("{path}?{query}") };
        let builder = http::Request::builder()
            .method(&self.method)
            .uri(uri)
            .header(http::header::ACCEPT, self.accept)
            .header(http::header::USER_AGENT, concat!("nbv/", env!("CARGO_PKG_VERSION")));
        match &self.body {
            Some((content_type, body)) => {
                builder.header(http::header::CONTENT_TYPE, *content_type).body(body.clone().into())
            }
            None => builder.body(kube::client::Body::empty()),
        }
    }
}
