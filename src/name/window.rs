//! Sixteen bytes of a name as one integer, so that labels are found, hashed and compared in registers.

/// The last byte is the lowest, and zeros stand where the name has none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Window([u64; 2]);

pub(super) const WINDOW_BYTES: usize = 16;

/// `MASKS[n]` keeps a window's last n bytes. It is long enough for any count of a word's bits.
static MASKS: [[u64; 2]; 65] = {
    let (mut masks, mut bytes) = ([[u64::MAX; 2]; 65], 0);
    while bytes < WINDOW_BYTES {
        let mask = (1u128 << (8 * bytes)) - 1;
        masks[bytes] = [mask as u64, (mask >> 64) as u64];
        bytes += 1;
    }
    masks
};

impl Window {
    /// The bytes before `end`. For a name of 8 bytes or more, this takes two loads and no branch.
    #[inline(always)]
    pub(super) fn before(name: &[u8], end: usize) -> Self {
        let word_before = |end: usize| {
            let word = u64::from_be_bytes(*name.get(..end.max(8))?.last_chunk()?);
            Some(word.unbounded_shr(8 * (end.max(8) - end) as u32))
        };
        match (word_before(end), word_before(end.saturating_sub(8))) {
            (Some(near), Some(far)) => Self([near, far]),
            _ => Self([name.iter().take(end).fold(0, |word, &byte| word << 8 | u64::from(byte)), 0]),
        }
    }

    /// Bit n is set if the nth byte from the end is a dot.
    #[inline(always)]
    pub(super) fn dots(self) -> u64 {
        const LOW_BITS: u64 = u64::MAX / 255 * 0x7f;
        let [near, far] = self.0.map(|word| {
            // Dots become zero, only a zero byte gets its top bit, and the product gathers those bits.
            let word = word ^ (u64::MAX / 255 * u64::from(b'.'));
            let tops = !(((word & LOW_BITS) + LOW_BITS) | word | LOW_BITS);
            tops.wrapping_mul(0x0002_0408_1020_4081) >> 56
        });
        far << 8 | near
    }

    #[inline(always)]
    pub(super) fn last(self, bytes: usize) -> Self {
        let mask = MASKS[bytes.min(64)];
        Self([self.0[0] & mask[0], self.0[1] & mask[1]])
    }

    /// A hash of so many bits.
    #[inline(always)]
    pub(super) fn hash(self, bits: u32) -> usize {
        let [near, far] = self.0;
        (near.wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(far.wrapping_mul(0xd6e8_feb8_6659_fd93)) >> (64 - bits))
            as usize
    }

    /// Equality without a branch.
    #[inline(always)]
    pub(super) fn is(self, other: Self) -> bool {
        (self.0[0] ^ other.0[0]) | (self.0[1] ^ other.0[1]) == 0
    }
}
