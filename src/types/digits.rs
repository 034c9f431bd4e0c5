//! Numbers of any type in one exact form, so that they can be compared and converted.

use arrow::datatypes::i256;

/// `digits * 10^-scale`, without trailing zeros, so that equal numbers are equal here.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Digits {
    digits: i256,
    scale: i32,
}

const TEN: i256 = i256::from_i128(10);

impl Digits {
    pub fn new(mut digits: i256, mut scale: i32) -> Self {
        if digits == i256::ZERO {
            return Self { digits, scale: 0 };
        }
        while digits % TEN == i256::ZERO {
            (digits, scale) = (digits / TEN, scale - 1);
        }
        Self { digits, scale }
    }

    /// Reads `-1.50` or `1e-05`.
    pub fn parse(text: &str) -> Option<Self> {
        let (number, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let unsigned = whole.strip_prefix(['+', '-']).unwrap_or(whole);
        if !unsigned.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let scale = i32::from(i16::try_from(fraction.len()).ok()?);
        let exponent = i32::from(exponent.parse::<i16>().ok()?);
        Some(Self::new(format!("{whole}{fraction}").parse().ok()?, scale - exponent))
    }

    /// A float means the number that it prints as, or the whole number that it is.
    pub fn of_float(value: f64) -> Option<Self> {
        match value.fract() == 0.0 && value.abs() < u64::MAX as f64 {
            true => Some(Self::new(i256::from_i128(value as i128), 0)),
            false => Self::parse(&format!("{value:e}")),
        }
    }

    /// The digits of this number as a decimal of that scale.
    pub fn at_scale(self, scale: i8) -> Option<i256> {
        if self.digits == i256::ZERO {
            return Some(self.digits);
        }
        let zeros = u32::try_from(i32::from(scale) - self.scale).ok()?;
        self.digits.checked_mul(TEN.checked_pow(zeros)?)
    }

    /// The nearest float, if this number can be read back from it.
    pub fn to_float(self) -> Option<f64> {
        let value: f64 = format!("{}e{}", self.digits, -self.scale).parse().ok()?;
        let places = self.scale.clamp(0, i8::MAX.into()) as usize;
        let reads_back = Self::of_float(value) == Some(self)
            || Self::parse(&format!("{value:.places$}")) == Some(self);
        reads_back.then_some(value)
    }
}
