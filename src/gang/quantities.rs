//! Amounts of resources in words.

use super::fit::POD_SLOTS;
use crate::k8s::Quantity;

/// `8 nvidia.com/gpu`, `1500m cpu`, `64Gi memory`.
pub fn amount(resource: &str, quantity: Quantity) -> String {
    match resource {
        POD_SLOTS if quantity == Quantity::whole(1) => "1 pod slot".to_owned(),
        POD_SLOTS => format!("{} pod slots", figure(resource, quantity)),
        _ => format!("{} {resource}", figure(resource, quantity)),
    }
}

/// The exact quantity, unless it is an unwieldy number of bytes, which is rounded down.
pub fn figure(resource: &str, quantity: Quantity) -> String {
    const LONGEST_EXACT: usize = 6;
    let quantity = quantity.max(Quantity::ZERO);
    let exact = quantity.text(resource);
    if exact.len() <= LONGEST_EXACT || !Quantity::counts_bytes(resource) {
        return exact;
    }
    let tenths = |shift: u32| quantity.milli() / (100 << shift);
    let rounded = [(40, "Ti"), (30, "Gi"), (20, "Mi")].into_iter().find(|(shift, _)| tenths(*shift) >= 10);
    rounded.map_or(exact, |(shift, unit)| format!("{}.{}{unit}", tenths(shift) / 10, tenths(shift) % 10))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounds_only_unwieldy_bytes() {
        let shown = |resource, text: &str| figure(resource, text.parse().unwrap());
        assert_eq!(shown("memory", "16310348Ki"), "15.5Gi");
        assert_eq!(shown("memory", "1536Mi"), "1536Mi");
        assert_eq!(shown("cpu", "1234567m"), "1234567m");
        assert_eq!(shown("cpu", "-2"), "0");
    }
}
