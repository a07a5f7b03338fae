//! Exact resource quantities. Floating point would misjudge a request that just fits.

use std::ops::{Add, AddAssign, Mul, Sub, SubAssign};
use std::str::FromStr;

use serde::de::{Error, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

const BINARY_SUFFIXES: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const DECIMAL_SUFFIXES: [&str; 6] = ["k", "M", "G", "T", "P", "E"];
/// Kubernetes caps a quantity at 2^63 - 1 units.
const MAX_MILLI: i128 = i64::MAX as i128 * 1000;
/// This many digits fit the arithmetic, less those that a binary suffix adds.
const MAX_DIGITS: usize = 38;

/// Thousandths of a unit, rounded up as the scheduler rounds them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Quantity(i128);

impl Quantity {
    pub const ZERO: Self = Self(0);

    pub const fn from_milli(milli: i128) -> Self {
        Self(milli)
    }

    pub const fn whole(units: i64) -> Self {
        Self(units as i128 * 1000)
    }

    pub const fn milli(self) -> i128 {
        self.0
    }

    /// The exact amount as a manifest would give it for `resource`: `1500m`, `8`, `512Mi`.
    pub fn text(self, resource: &str) -> String {
        if self.0 % 1000 != 0 {
            return format!("{}m", self.0);
        }
        let units = self.0 / 1000;
        let mut forms = vec![units.to_string()];
        if units != 0 && Self::counts_bytes(resource) {
            for (base, suffixes) in [(1024_i128, BINARY_SUFFIXES), (1000, DECIMAL_SUFFIXES)] {
                let scales = (1..).map(|power| base.pow(power));
                let exact = suffixes.into_iter().zip(scales).filter(|(_, scale)| units % scale == 0);
                forms.extend(exact.map(|(suffix, scale)| format!("{}{suffix}", units / scale)));
            }
        }
        forms.into_iter().min_by_key(String::len).unwrap_or_default()
    }

    pub fn counts_bytes(resource: &str) -> bool {
        resource.ends_with("memory") && !resource.contains('/')
            || resource.ends_with("storage")
            || resource.starts_with("hugepages-")
    }
}

impl FromStr for Quantity {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        parse_milli(text.trim()).map(Self).ok_or_else(|| format!("`{text}` is no quantity such as 500m, 2 or 4Gi"))
    }
}

fn parse_milli(text: &str) -> Option<i128> {
    let (sign, text) = match text.strip_prefix('-') {
        Some(rest) => (-1, rest),
        None => (1, text.strip_prefix('+').unwrap_or(text)),
    };
    let (number, suffix) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if fraction.contains('.') || whole.len() + fraction.len() == 0 {
        return None;
    }
    let (factor, exponent) = parse_suffix(suffix)?;
    let all_digits = format!("{whole}{fraction}");
    let digits = all_digits.trim_start_matches('0');
    let (kept, dropped) = digits.split_at(digits.len().min(MAX_DIGITS - factor.ilog10() as usize));
    let rounding = i128::from(dropped.bytes().any(|digit| digit != b'0'));
    let mantissa = (kept.parse::<i128>().unwrap_or(0) + rounding) * factor;
    let exponent = exponent + 3 + dropped.len() as i64 - fraction.len() as i64;
    let scale = u32::try_from(exponent.abs()).ok().and_then(|power| 10_i128.checked_pow(power));
    let milli = match (mantissa, scale) {
        (0, _) => 0,
        _ if exponent >= 0 => scale.and_then(|scale| mantissa.checked_mul(scale)).unwrap_or(MAX_MILLI),
        (_, Some(scale)) => (mantissa - 1) / scale + 1,
        (_, None) => 1,
    };
    Some(sign * milli.min(MAX_MILLI))
}

/// A suffix as a binary factor and a power of ten.
fn parse_suffix(suffix: &str) -> Option<(i128, i64)> {
    if let Some(index) = BINARY_SUFFIXES.iter().position(|known| *known == suffix) {
        return Some((1 << (10 * (index + 1)), 0));
    }
    if let Some(index) = DECIMAL_SUFFIXES.iter().position(|known| *known == suffix) {
        return Some((1, 3 * (index as i64 + 1)));
    }
    let exponent = match suffix {
        "" => 0,
        "m" => -3,
        "u" => -6,
        "n" => -9,
        _ => suffix.strip_prefix(['e', 'E'])?.parse::<i32>().ok()?,
    };
    Some((1, exponent.into()))
}

impl Add for Quantity {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl Sub for Quantity {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl Mul<i64> for Quantity {
    type Output = Self;
    fn mul(self, times: i64) -> Self {
        Self(self.0.saturating_mul(times.into()))
    }
}

impl AddAssign for Quantity {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl SubAssign for Quantity {
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}

impl Serialize for Quantity {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.text(""))
    }
}

impl<'de> Deserialize<'de> for Quantity {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(QuantityVisitor)
    }
}

/// Manifests give quantities as strings or as bare numbers.
struct QuantityVisitor;

impl Visitor<'_> for QuantityVisitor {
    type Value = Quantity;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a quantity such as 500m, 2 or 4Gi")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Quantity, E> {
        text.parse().map_err(E::custom)
    }

    fn visit_i64<E: Error>(self, units: i64) -> Result<Quantity, E> {
        Ok(Quantity::whole(units))
    }

    fn visit_u64<E: Error>(self, units: u64) -> Result<Quantity, E> {
        self.visit_str(&units.to_string())
    }

    fn visit_f64<E: Error>(self, units: f64) -> Result<Quantity, E> {
        self.visit_str(&units.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_exactly() {
        for (text, milli) in [
            ("0.1", 100),
            ("1500m", 1500),
            ("1.5Gi", 1_610_612_736_000),
            ("16777217", 16_777_217_000),
            ("129e6", 129_000_000_000),
            ("1E", 10_i128.pow(21)),
            ("1n", 1),
            ("1e-999", 1),
            ("1e999", MAX_MILLI),
            ("99999999999999999999999Ei", MAX_MILLI),
            ("-.5", -500),
        ] {
            assert_eq!(text.parse(), Ok(Quantity(milli)), "{text}");
        }
        for text in ["", "Gi", "1GB", "1.2.3", "1 Gi", "1e", "."] {
            assert!(text.parse::<Quantity>().is_err(), "{text}");
        }
    }

    #[test]
    fn prints_as_a_manifest_would() {
        for (text, resource) in
            [("512Mi", "memory"), ("2G", "memory"), ("1024", "cpu"), ("250m", "cpu"), ("0", "memory")]
        {
            assert_eq!(text.parse::<Quantity>().unwrap().text(resource), text);
        }
    }
}
