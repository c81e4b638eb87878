//! Units of measure.

use std::fmt;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Div, Mul, Sub};
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A time in nanoseconds.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize, Deserialize, JsonSchema,
)]
#[serde(transparent)]
pub struct Nanos(pub f64);

impl From<Duration> for Nanos {
    fn from(duration: Duration) -> Self {
        Self(duration.as_nanos() as f64)
    }
}

/// Three significant digits in the largest unit that keeps the number at 1 or more.
impl fmt::Display for Nanos {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The limits are where rounding carries: 999.7 ns reads "1.00 µs", not "1000 ns".
        let (value, unit) = match self.0.abs() {
            ..999.5 => (self.0, "ns"),
            ..999.5e3 => (self.0 / 1e3, "µs"),
            ..999.5e6 => (self.0 / 1e6, "ms"),
            _ => (self.0 / 1e9, "s"),
        };
        let decimals = match value.abs() {
            ..9.995 => 2,
            ..99.95 => 1,
            _ => 0,
        };
        f.pad(&format!("{value:.decimals$} {unit}"))
    }
}

impl Add for Nanos {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

impl AddAssign for Nanos {
    fn add_assign(&mut self, other: Self) {
        self.0 += other.0;
    }
}

impl Sub for Nanos {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(self.0 - other.0)
    }
}

impl Mul<f64> for Nanos {
    type Output = Self;
    fn mul(self, factor: f64) -> Self {
        Self(self.0 * factor)
    }
}

impl Div<f64> for Nanos {
    type Output = Self;
    fn div(self, count: f64) -> Self {
        Self(self.0 / count)
    }
}

impl Div for Nanos {
    type Output = f64;
    fn div(self, other: Self) -> f64 {
        self.0 / other.0
    }
}

impl Sum for Nanos {
    fn sum<I: Iterator<Item = Self>>(times: I) -> Self {
        times.fold(Self(0.0), Add::add)
    }
}

#[cfg(test)]
mod tests {
    use super::Nanos;

    #[test]
    fn shows_three_digits_in_the_fitting_unit() {
        for (ns, text) in [
            (0.314, "0.31 ns"),
            (9.996, "10.0 ns"),
            (168.4, "168 ns"),
            (999.7, "1.00 µs"),
            (2310.0, "2.31 µs"),
            (-84_000.0, "-84.0 µs"),
            (1.9e8, "190 ms"),
            (4.4e12, "4400 s"),
        ] {
            assert_eq!(Nanos(ns).to_string(), text);
        }
    }
}
