//! How many bits a lane has, and how they are read.

/// The bits in each lane of a word. A mask has the width of the words that it selects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Width {
    /// One byte.
    Bits8,
    /// Two bytes.
    Bits16,
    /// Four bytes. As a float, it is binary32.
    Bits32,
    /// Eight bytes. As a float, it is binary64.
    Bits64,
}

/// How a word is read as an integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sign {
    /// In two's complement.
    Signed,
    /// From zero up.
    Unsigned,
}

impl Width {
    /// Every width, the narrowest first. `width as usize` is its position here.
    pub const ALL: [Self; 4] = [Self::Bits8, Self::Bits16, Self::Bits32, Self::Bits64];

    /// The bytes in a lane.
    #[inline]
    pub const fn bytes(self) -> usize {
        1 << self as usize
    }

    /// The bits in a lane.
    #[inline]
    pub const fn bits(self) -> u8 {
        8 << self as u8
    }

    /// A lane with every bit set.
    #[inline]
    pub const fn ones(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    /// The highest bit of a lane.
    #[inline]
    pub const fn sign_bit(self) -> u64 {
        1 << (self.bits() - 1)
    }

    /// The next wider one, unless this is the widest.
    pub fn doubled(self) -> Option<Self> {
        Self::ALL.get(self as usize + 1).copied()
    }

    /// A lane repeated through 64 bits.
    #[inline]
    pub const fn repeat(self, lane: u64) -> u64 {
        const SPREAD: [u64; 4] = [0x0101_0101_0101_0101, 0x0001_0001_0001_0001, 0x0000_0001_0000_0001, 1];
        (lane & self.ones()) * SPREAD[self as usize]
    }

    /// The integer that a lane stands for.
    #[inline]
    pub const fn integer(self, sign: Sign, lane: u64) -> i128 {
        let unused = 64 - self.bits();
        match sign {
            Sign::Signed => ((lane << unused) as i64 >> unused) as i128,
            Sign::Unsigned => (lane & self.ones()) as i128,
        }
    }

    /// The least and the greatest integer that a lane can stand for.
    #[inline]
    pub const fn limits(self, sign: Sign) -> (i128, i128) {
        match sign {
            Sign::Signed => (-(self.sign_bit() as i128), self.sign_bit() as i128 - 1),
            Sign::Unsigned => (0, self.ones() as i128),
        }
    }

    /// The bits of the nearest float of this width, which is 32 or 64 bits.
    #[inline]
    pub const fn float_bits(self, number: f64) -> u64 {
        match self {
            Self::Bits64 => number.to_bits(),
            _ => (number as f32).to_bits() as u64,
        }
    }

    /// The float that a lane of 32 or 64 bits stands for.
    #[inline]
    pub const fn float(self, lane: u64) -> f64 {
        match self {
            Self::Bits64 => f64::from_bits(lane),
            _ => f32::from_bits(lane as u32) as f64,
        }
    }

    /// The bits of the exponent in a float of 32 or 64 bits.
    #[inline]
    pub const fn exponent_bits(self) -> u64 {
        self.float_bits(f64::INFINITY)
    }
}
