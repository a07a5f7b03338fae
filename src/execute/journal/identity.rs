//! What tells a namespace from every other of its name, in this cluster or in one that has taken over its address.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::cluster::{ApiError, Cluster};
use crate::k8s::{Kind, Meta, Object};

/// Each UID is missing where the credentials may not read it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NamespaceIdentity {
    /// Empty if there is no such namespace.
    pub uid: Option<String>,
    /// That of its `default` service account, which is made with it and which narrower roles can read.
    pub account_uid: Option<String>,
    #[serde(skip)]
    pub created: Option<Timestamp>,
}

impl NamespaceIdentity {
    pub async fn read(cluster: &Cluster, namespace: &str) -> Result<Self, ApiError> {
        let read = async |kind, name: &str| match cluster.get::<Object>(kind, namespace, name).await {
            Ok(found) => Ok(Some(found.unwrap_or_default().metadata)),
            Err(error) if error.is_forbidden() => Ok(None),
            Err(error) => Err(error),
        };
        let (own, account) =
            futures::try_join!(read(Kind::NAMESPACE, namespace), read(Kind::SERVICE_ACCOUNT, "default"))?;
        let account = account.filter(|account: &Meta| !account.uid.is_empty());
        let created = own.as_ref().or(account.as_ref()).and_then(|meta| meta.creation_timestamp);
        Ok(Self { uid: own.map(|meta| meta.uid), account_uid: account.map(|meta| meta.uid), created })
    }

    /// `None` if the two have no UID to compare.
    pub fn is_same(&self, other: &Self) -> Option<bool> {
        let pair =
            self.uid.as_ref().zip(other.uid.as_ref()).or(self.account_uid.as_ref().zip(other.account_uid.as_ref()));
        pair.map(|(ours, theirs)| ours == theirs)
    }

    pub fn best_uid(&self) -> Option<&str> {
        self.uid.as_deref().filter(|uid| !uid.is_empty()).or(self.account_uid.as_deref())
    }
}
