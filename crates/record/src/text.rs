//! Numbers as people read them.

/// An exact count with its thousands grouped, such as `200,000`.
pub fn count(number: u64) -> String {
    let digits = number.to_string();
    let mut text = String::new();
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// A size, such as `1 byte`, `512 bytes`, `4.0 KiB` or `128 MiB`.
pub fn bytes(size: u64) -> String {
    match size {
        1 => return "1 byte".to_owned(),
        ..1024 => return format!("{} bytes", count(size)),
        _ => {}
    }
    let (mut value, mut unit) = (size as f64 / 1024.0, "KiB");
    for larger in ["MiB", "GiB", "TiB", "PiB", "EiB"] {
        // The limit is where rounding carries: one byte short of a MiB reads "1.0 MiB".
        if value >= 1023.5 {
            (value, unit) = (value / 1024.0, larger);
        }
    }
    let decimals = usize::from(value < 99.95);
    format!("{value:.decimals$} {unit}")
}

#[cfg(test)]
mod tests {
    #[test]
    fn groups_thousands() {
        for (number, text) in [(0, "0"), (999, "999"), (1000, "1,000"), (20_000_001, "20,000,001")]
        {
            assert_eq!(super::count(number), text);
        }
    }

    #[test]
    fn shows_sizes_in_the_fitting_unit() {
        for (size, text) in [
            (0, "0 bytes"),
            (1, "1 byte"),
            (1023, "1,023 bytes"),
            (4096, "4.0 KiB"),
            ((1 << 20) - 1, "1.0 MiB"),
            (128 << 20, "128 MiB"),
            (u64::MAX, "16.0 EiB"),
        ] {
            assert_eq!(super::bytes(size), text);
        }
    }
}
