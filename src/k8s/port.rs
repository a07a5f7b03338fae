//! A port as a probe or a Service refers to it: by number, or by the name that a container gives it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Port;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum PortRef {
    Number(i64),
    Name(String),
}

impl PortRef {
    pub fn of(text: &str) -> Self {
        text.parse().map_or_else(|_| Self::Name(text.to_owned()), Self::Number)
    }

    /// `None` for a name that none of `ports` has.
    pub fn number<'a>(&self, ports: impl IntoIterator<Item = &'a Port>) -> Option<u16> {
        match self {
            Self::Number(number) => u16::try_from(*number).ok(),
            Self::Name(name) => ports.into_iter().find(|port| port.name == *name).map(|port| port.container_port),
        }
    }
}

/// The API's own value for a port that is not set.
impl Default for PortRef {
    fn default() -> Self {
        Self::Number(0)
    }
}

impl fmt::Display for PortRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => write!(f, "{number}"),
            Self::Name(name) => f.write_str(name),
        }
    }
}
