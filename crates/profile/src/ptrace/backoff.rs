//! Tries a thing less and less often while it does not pay.

pub struct Backoff {
    longest_rest: u32,
    /// The turns to sit out between two tries, and how many of them are left.
    rest: u32,
    left: u32,
}

impl Backoff {
    pub fn up_to(longest_rest: u32) -> Self {
        Self { longest_rest, rest: 0, left: 0 }
    }

    /// Takes a turn, and says whether to try in it.
    pub fn is_due(&mut self) -> bool {
        let due = self.left == 0;
        self.left = self.left.saturating_sub(1);
        due
    }

    pub fn tried(&mut self, paid: bool) {
        self.rest = if paid { 0 } else { (self.rest * 2 + 1).min(self.longest_rest) };
        self.left = self.rest;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rests_double_up_to_the_longest_and_end_with_a_success() {
        let mut backoff = Backoff::up_to(7);
        let tries = (0..33).filter(|&turn| {
            let due = backoff.is_due();
            if due {
                backoff.tried(turn >= 30);
            }
            due
        });
        assert_eq!(tries.collect::<Vec<_>>(), [0, 2, 6, 14, 22, 30, 31, 32]);
    }
}
