//! Numbers as text.

use std::fmt::LowerExp;
use std::str::FromStr;

/// Any number of so many digits comes back from a double.
const SURE_DIGITS: usize = 15;

/// A number with a point, and no marks between its thousands.
pub struct Digits<'a> {
    pub is_negative: bool,
    pub whole: &'a str,
    /// After the point, if it has one.
    pub fraction: Option<&'a str>,
    pub exponent: Option<i16>,
}

impl<'a> Digits<'a> {
    pub fn of(text: &'a str) -> Option<Self> {
        let leading_digits = |text: &'a str| text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
        let (whole, rest) = leading_digits(text.strip_prefix(['-', '+']).unwrap_or(text));
        let (fraction, rest) = match rest.strip_prefix('.').map(leading_digits) {
            Some((fraction, rest)) => (Some(fraction), rest),
            None => (None, rest),
        };
        let exponent = if rest.is_empty() { None } else { Some(rest.strip_prefix(['e', 'E'])?.parse().ok()?) };
        let digits = Self { is_negative: text.starts_with('-'), whole, fraction, exponent };
        (!whole.is_empty() || !digits.after_point().is_empty()).then_some(digits)
    }

    pub fn after_point(&self) -> &'a str {
        self.fraction.unwrap_or_default()
    }

    pub fn is_integer(&self) -> bool {
        self.fraction.is_none() && self.exponent.is_none()
    }

    /// Whether a double is sure to keep it.
    pub fn is_short(&self) -> bool {
        self.exponent.is_none() && self.whole.len() + self.after_point().len() <= SURE_DIGITS
    }

    /// The digits without the zeros at either end, in two parts.
    fn significant(&self) -> (&'a str, &'a str) {
        match (self.whole.trim_start_matches('0'), self.after_point().trim_end_matches('0')) {
            ("", fraction) => ("", fraction.trim_start_matches('0')),
            (whole, "") => (whole.trim_end_matches('0'), ""),
            both => both,
        }
    }

    fn has_digits_of(&self, text: &str) -> bool {
        let Some(other) = Digits::of(text) else { return false };
        let (own, other) = (self.significant(), other.significant());
        own.0.bytes().chain(own.1.bytes()).eq(other.0.bytes().chain(other.1.bytes()))
    }

    /// Its value times 10 to the `scale`, if it is plain that a decimal of up to 38 digits holds it.
    pub fn unscaled(&self, precision: u8, scale: u8) -> Option<i128> {
        let padding = usize::from(scale).checked_sub(self.after_point().len())?;
        if self.exponent.is_some() || self.whole.trim_start_matches('0').len() > usize::from(precision - scale) {
            return None;
        }
        let digits = self.whole.bytes().chain(self.after_point().bytes());
        let size = digits.fold(0, |sum, digit| sum * 10 + i128::from(digit - b'0')) * 10i128.pow(padding as u32);
        Some(if self.is_negative { -size } else { size })
    }
}

/// As [`float`], and quicker for a short number.
pub fn double(text: &str) -> Option<f64> {
    match text.parse::<f64>().ok()? {
        double if text.len() <= SURE_DIGITS && double.is_normal() => Some(double),
        double => is_written_as(double, text).then_some(double),
    }
}

/// The float that this text stands for, unless one of its digits would be lost.
pub fn float(text: &str) -> Option<f32> {
    f32::from_str(text).ok().filter(|float| is_written_as(*float, text))
}

/// Programs print a float with the fewest digits that tell it apart, or with a fixed number of them.
fn is_written_as<F: ryu::Float + LowerExp + Into<f64>>(float: F, text: &str) -> bool {
    let (double, mut buffer): (f64, _) = (float.into(), ryu::Buffer::new());
    let shortest = buffer.format(float);
    if text == shortest {
        return true;
    }
    let Some(digits) = Digits::of(text) else { return !text.contains(|part: char| part.is_ascii_digit()) };
    let (whole, fraction) = digits.significant();
    match whole.len() + fraction.len() {
        0 => true,
        _ if double == 0.0 || !double.is_finite() => false,
        _ if digits.is_integer() => digits.has_digits_of(&format!("{double:.0}")),
        _ if digits.has_digits_of(shortest) => true,
        count => u16::try_from(count).is_ok() && digits.has_digits_of(&format!("{float:.*e}", count - 1)),
    }
}

/// The number with a point for its fraction, and no marks between its thousands. A space stands for any kind of space.
pub fn respelled(text: &str, point: char, thousands: Option<char>) -> Option<String> {
    let (sign, unsigned) = text.split_at(usize::from(text.starts_with(['-', '+'])));
    let (whole, fraction) = unsigned.split_once(point).map_or((unsigned, None), |(whole, rest)| (whole, Some(rest)));
    let is_mark = |part: char| thousands.is_some_and(|mark| part == mark || (mark == ' ' && part.is_whitespace()));
    let groups = Vec::from_iter(whole.split(is_mark));
    if let [first, middle @ .., last] = &groups[..] {
        // India groups by twos.
        let is_grouped = (1..=3).contains(&first.len()) && middle.iter().all(|group| (2..=3).contains(&group.len()));
        if !is_grouped || first.starts_with('0') || last.len() != 3 {
            return None;
        }
    }
    if groups.iter().any(|group| group.contains('.')) {
        return None;
    }
    Some(format!("{sign}{}{}", groups.concat(), fraction.map(|digits| format!(".{digits}")).unwrap_or_default()))
}
