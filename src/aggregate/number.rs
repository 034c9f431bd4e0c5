//! The arithmetic that the numeric aggregates need, over every width.

use std::cmp::Ordering;

use arrow::datatypes::i256;
use bytemuck::{Pod, Zeroable};

/// A value as an array stores it.
pub trait Native: Pod + Send + Sync {
    /// Orders as the value does, with NaN greatest.
    type Key: Ord + Pod;
    /// The least and the greatest key.
    const KEYS: [Self::Key; 2];

    fn key(self) -> Self::Key;
    fn from_key(key: Self::Key) -> Self;
    fn to_f64(self) -> f64;
    /// `self - other`, rounded only after the subtraction.
    fn minus(self, other: Self) -> f64;
}

/// An integer type that sums are held in.
pub trait Integer: Native + Ord {
    fn overflowing_add(self, other: Self) -> (Self, bool);
    /// The greatest number with this many digits, and its negative.
    fn bounds(digits: u8) -> Option<(Self, Self)>;
}

macro_rules! integers {
    ($($type:ty)*) => {$(
        impl Native for $type {
            type Key = Self;
            const KEYS: [Self; 2] = [Self::MIN, Self::MAX];

            fn key(self) -> Self {
                self
            }

            fn from_key(key: Self) -> Self {
                key
            }

            fn to_f64(self) -> f64 {
                self as f64
            }

            fn minus(self, other: Self) -> f64 {
                (self.abs_diff(other) as f64).copysign(f64::from(self.cmp(&other) as i8))
            }
        }

        impl Integer for $type {
            fn overflowing_add(self, other: Self) -> (Self, bool) {
                self.overflowing_add(other)
            }

            fn bounds(digits: u8) -> Option<(Self, Self)> {
                let greatest = Self::checked_pow(10, digits.into())? - 1;
                Some((greatest.checked_neg()?, greatest))
            }
        }
    )*};
}
integers!(i8 i16 i32 i64 i128 u8 u16 u32 u64);

macro_rules! floats {
    ($($type:ty: $signed:ty, $unsigned:ty;)*) => {$(
        impl Native for $type {
            type Key = $signed;
            const KEYS: [$signed; 2] = [<$signed>::MIN, <$signed>::MAX];

            fn key(self) -> $signed {
                let bits = if self.is_nan() { Self::NAN } else { self }.to_bits() as $signed;
                // A negative float's other bits count away from zero, so they are flipped.
                bits ^ ((bits >> (<$signed>::BITS - 1)) as $unsigned >> 1) as $signed
            }

            fn from_key(key: $signed) -> Self {
                Self::from_bits(key as $unsigned ^ ((key >> (<$signed>::BITS - 1)) as $unsigned >> 1))
            }

            fn to_f64(self) -> f64 {
                self.into()
            }

            fn minus(self, other: Self) -> f64 {
                self.to_f64() - other.to_f64()
            }
        }
    )*};
}
floats! { f32: i32, u32; f64: i64, u64; }

/// The digits of a decimal256, as plain bytes.
#[derive(Clone, Copy, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Int256([u8; 32]);

impl Int256 {
    fn new(value: i256) -> Self {
        Self(value.to_le_bytes())
    }

    fn get(self) -> i256 {
        i256::from_le_bytes(self.0)
    }
}

impl Ord for Int256 {
    fn cmp(&self, other: &Self) -> Ordering {
        self.get().cmp(&other.get())
    }
}

impl PartialOrd for Int256 {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Native for Int256 {
    type Key = Self;
    const KEYS: [Self; 2] = [Self(i256::MIN.to_le_bytes()), Self(i256::MAX.to_le_bytes())];

    fn key(self) -> Self {
        self
    }

    fn from_key(key: Self) -> Self {
        key
    }

    fn to_f64(self) -> f64 {
        let (low, high) = self.get().to_parts();
        self.get().to_i128().map_or(high as f64 * 2f64.powi(128) + low as f64, |small| small as f64)
    }

    fn minus(self, other: Self) -> f64 {
        // Two numbers of 76 digits are less than 2^255 apart.
        Self::new(self.get().wrapping_sub(other.get())).to_f64()
    }
}

impl Integer for Int256 {
    fn overflowing_add(self, other: Self) -> (Self, bool) {
        let (sum, overflowed) = self.get().overflowing_add(other.get());
        (Self::new(sum), overflowed)
    }

    fn bounds(digits: u8) -> Option<(Self, Self)> {
        let greatest = i256::from_i128(10).checked_pow(digits.into())? - i256::ONE;
        Some((Self::new(-greatest), Self::new(greatest)))
    }
}
