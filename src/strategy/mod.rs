//! Other ways to run a workload: which one to take, and the manifests that carry it out. Nothing here does I/O.

mod checkout;
pub mod choice;
pub mod fallback;
pub mod image;
mod manifest;
pub mod notebook_job;
mod options;
mod path;
pub mod pod;
pub mod recipe;
pub mod redo;
pub mod rerun;
pub mod run;
mod s2i;
pub mod siblings;
mod source;
mod steps;
mod tekton;
mod workload;

pub use checkout::cloning_container;
pub use options::BuildOptions;
pub use source::split_userinfo;
pub use workload::Workload;

pub use crate::rules::Strategy;

/// Why a strategy cannot be taken.
#[derive(Clone, Debug, PartialEq)]
pub struct Unsuitable {
    pub why: String,
    /// What the user can do about it.
    pub advice: Option<String>,
}

impl Unsuitable {
    pub fn new(why: impl Into<String>) -> Self {
        Self { why: why.into(), advice: None }
    }

    pub fn advise(self, advice: impl Into<String>) -> Self {
        Self { advice: Some(advice.into()), ..self }
    }

    fn inline_credentials(holder: &str) -> Self {
        Self::new(format!("{holder} holds git credentials in clear text, and nbv copies none"))
            .advise("put them in a Secret, and pass --git-secret")
    }

    /// Something that nbv could not find, and that `flag` supplies.
    fn missing(why: impl Into<String>, flag: &str) -> Self {
        Self::new(why).advise(format!("pass {flag}"))
    }
}
