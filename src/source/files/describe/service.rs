//! Services, Endpoints, NetworkPolicies and ConfigMaps.

use super::Description;
use super::outline::Block;

/// `None` for any other kind.
pub fn read(_page: Block, _text: &str) -> Option<Description> {
    None
}
