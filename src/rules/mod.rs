//! The causes, the rules that detect each, and the findings that those make.

pub mod calls;
mod cause;
pub mod causes;
mod change;
mod context;
mod culprit;
mod finding;
mod implication;
mod location;
pub mod log;
pub mod outage;
mod recommendation;
mod retry;
mod rule;
mod scope;
mod suggestion;
mod termination;

pub use cause::{Cause, SHORT_RESOURCE};
pub use change::{Change, ChangedField};
pub use context::RuleContext;
pub use culprit::{AtFault, Culprit};
pub use finding::{Confidence, Evidence, Exit, Finding};
pub use implication::{Fallback, Stage, WaitPolicy};
pub use location::Location;
pub use recommendation::{Recommendation, RecommendationRule, Strategy};
pub use retry::Retry;
pub use rule::{Advice, Input, Matcher, Pull, Rule, RuleText};
pub use scope::{RuleScope, scoping_words};
pub use suggestion::Suggestion;
pub use termination::Termination;
