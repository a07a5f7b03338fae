//! Which run may act on a workload. It is an annotation, so it needs no permission beyond the history's.
//!
//! The clock only decides when a silent run may be replaced. What keeps two runs from both acting is that
//! every write names the version of the object that it was derived from.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::k8s::Meta;

pub const CLAIM: &str = "recovery.nbv/claim";
pub const CLAIM_LIFE: SignedDuration = SignedDuration::from_secs(90);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub run: String,
    pub renewed: Timestamp,
}

impl Claim {
    pub fn of(meta: &Meta) -> Option<Self> {
        serde_json::from_str(meta.annotation(CLAIM)?).ok()
    }

    pub fn text(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    /// A claim from a clock that runs far ahead must not last until that clock's time comes.
    pub fn is_live(&self, now: Timestamp) -> bool {
        now.duration_since(self.renewed).abs() < CLAIM_LIFE
    }
}
