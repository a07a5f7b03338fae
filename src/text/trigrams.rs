//! Rules out, in a few steps, most of the phrases that a text does not hold.

/// One bit for each run of three bytes in a text. Runs may share a bit, so it can only tell that a phrase is absent.
pub struct Trigrams<const WORDS: usize>([u64; WORDS]);

impl<const WORDS: usize> Trigrams<WORDS> {
    pub fn of(text: &str) -> Self {
        let mut words = [0; WORDS];
        text.as_bytes().windows(3).map(Self::place).for_each(|(word, bit)| words[word] |= bit);
        Self(words)
    }

    /// A `*` in the phrase stands for any text.
    pub fn may_hold(&self, phrase: &str) -> bool {
        let is_set = |(word, bit): (usize, u64)| self.0[word] & bit != 0;
        phrase.as_bytes().windows(3).all(|run| is_set(Self::place(run)) || run.contains(&b'*'))
    }

    fn place(run: &[u8]) -> (usize, u64) {
        let hash = u32::from_le_bytes([run[0], run[1], run[2], 0]).wrapping_mul(0x9E37_79B1) >> 14;
        ((hash >> 6) as usize % WORDS, 1 << (hash % 64))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #![proptest_config(crate::seeded(500))]
        #[test]
        fn no_part_of_a_text_is_ruled_out(before in ".*", first in ".*", between in ".*", last in ".*") {
            let trigrams = Trigrams::<8>::of(&format!("{before}{first}{between}{last}"));
            assert!(trigrams.may_hold(&first) && trigrams.may_hold(&format!("{first}*{last}")));
        }
    }

    #[test]
    fn another_phrase_is() {
        assert!(!Trigrams::<8>::of("no module named torch").may_hold("connection * refused"));
    }
}
