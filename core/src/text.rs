//! IDs and times as text.

use std::time::Duration;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Span, SpanRelativeTo};

use crate::Result;
use crate::error::{error, quoted};

const ALPHABET: &[u8; 32] = b"0123456789ABCDEFGHJKMNPQRSTVWXYZ";

/// The value of each byte as a digit, or 0xff. Crockford's decoding reads I and L as 1, and O as 0.
const DIGITS: [u8; 256] = {
    let mut digits = [0xff; 256];
    let mut value = 0;
    while value < 32 {
        digits[ALPHABET[value] as usize] = value as u8;
        digits[ALPHABET[value].to_ascii_lowercase() as usize] = value as u8;
        value += 1;
    }
    (digits[b'I' as usize], digits[b'i' as usize], digits[b'L' as usize], digits[b'l' as usize]) =
        (1, 1, 1, 1);
    (digits[b'O' as usize], digits[b'o' as usize]) = (0, 0);
    digits
};

/// An ID as 13 characters of Crockford's base 32, which sort as the IDs do. TSID uses the same form.
///
/// ```
/// assert_eq!(rimeid::to_text(38390726480144748), "0123456789ABC");
/// assert_eq!(rimeid::from_text("0123456789abc")?, 38390726480144748);
/// # Ok::<(), rimeid::Error>(())
/// ```
#[inline]
pub fn to_text(id: u64) -> String {
    str::from_utf8(&to_text_bytes(id)).expect("the alphabet is ASCII").to_owned()
}

/// [`to_text`] without an allocation.
#[inline]
pub fn to_text_bytes(id: u64) -> [u8; 13] {
    std::array::from_fn(|index| ALPHABET[(id >> (60 - 5 * index)) as usize & 31])
}

/// The inverse of [`to_text`], in either letter case.
///
/// # Errors
/// `InvalidId` if the text is not 13 characters of the alphabet, or is more than 64 bits.
#[inline]
pub fn from_text(text: &str) -> Result<u64> {
    let parse = |text: &str| decode_base32(text).and_then(|number| number.try_into().ok());
    parse(text).or_else(|| parse(trim_quotes(text))).ok_or_else(|| invalid_text_error(trim_quotes(text)))
}

/// The 65 bits that 13 digits stand for.
#[inline]
fn decode_base32(text: &str) -> Option<u128> {
    let digits = <&[u8; 13]>::try_from(text.as_bytes()).ok()?.map(|byte| DIGITS[usize::from(byte)]);
    let number = digits.iter().fold(0, |number, digit| number << 5 | u128::from(*digit));
    digits.iter().all(|digit| *digit < 32).then_some(number)
}

#[cold]
fn invalid_text_error(text: &str) -> crate::Error {
    let reason = match decode_base32(text) {
        Some(_) => "is more than 64 bits: an ID's text starts with 0 to F",
        None => "is not an ID's text: expected 13 characters of 0-9 and A-Z but U",
    };
    error!(InvalidId, "{} {reason}", quoted(text))
}

/// Reads a decimal ID, signed or unsigned, with any spaces and quotes around it.
///
/// ```
/// assert_eq!(rimeid::parse_id(" \"738529527931269425\"\r\n")?, 738529527931269425);
/// assert!(rimeid::parse_id("1.5418E+18").unwrap_err().message().contains("digits were lost"));
/// # Ok::<(), rimeid::Error>(())
/// ```
///
/// # Errors
/// `InvalidId`, with the reason.
#[inline]
pub fn parse_id(text: &str) -> Result<u64> {
    text.parse().or_else(|_| {
        let text = trim_quotes(text);
        text.parse().map_err(|_| invalid_id_error(text))
    })
}

#[cold]
fn invalid_id_error(text: &str) -> crate::Error {
    let whole = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    // A spreadsheet may write the decimal point as a comma.
    let float = text.replacen(',', ".", 1).parse::<f64>().is_ok_and(f64::is_finite);
    let reason = if whole(text) {
        "it is more than 64 bits; check whether digits were added or two IDs were joined"
    } else if text.strip_prefix('-').is_some_and(whole) {
        "IDs are never negative"
    } else if text.contains(',') && whole(&text.replace(',', "")) {
        "it has thousands separators, so a spreadsheet may have lost digits; export the ID as text from its source"
    } else if float && !text.ends_with(['.', ',']) {
        "it is a floating-point number, so digits were lost; export the ID as text from its source"
    } else {
        "expected only decimal digits"
    };
    error!(InvalidId, "{} is not an ID: {reason}", quoted(text))
}

fn trim_quotes(text: &str) -> &str {
    text.trim_matches(|c: char| {
        c.is_whitespace() || matches!(c, '"' | '\'' | '`' | '“' | '”' | '‘' | '’' | '\u{feff}')
    })
}

pub(crate) fn parse_duration(text: &str) -> Option<Duration> {
    // In `1,000ms` the comma could be a decimal point, which is how jiff takes it.
    if text.as_bytes().windows(2).any(|pair| pair[0] == b',' && pair[1].is_ascii_digit()) {
        return None;
    }
    if text == "0" {
        return Some(Duration::ZERO);
    }
    let span: Span = text.to_ascii_lowercase().parse().ok()?;
    span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?.try_into().ok()
}

/// Reads a UTC date, an RFC 3339 time or Unix milliseconds, as Unix milliseconds.
///
/// ```
/// assert_eq!(rimeid::parse_time("2025-01-01")?, rimeid::parse_time("2025-01-01T08:00:00+08:00")?);
/// # Ok::<(), rimeid::Error>(())
/// ```
///
/// # Errors
/// `InvalidOption` for anything else, and for text that could mean two times: one with no offset, or
/// a number that looks like a year, a date or Unix seconds.
pub fn parse_time(text: &str) -> Result<i64> {
    let text = trim_quotes(text);
    let refuse = |reason| Err(error!(InvalidOption, "{} is not a time: {reason}", quoted(text)));
    if let Ok(unix_ms) = text.parse() {
        return match unix_ms {
            1..10_000_000_000 => {
                refuse("it is too small for Unix milliseconds; write a date such as 2027-01-02")
            }
            _ => Ok(unix_ms),
        };
    }
    if let Ok(time) = text.parse::<jiff::Timestamp>() {
        return Ok(time.as_millisecond());
    }
    match text.parse::<Date>().and_then(|date| TimeZone::UTC.to_timestamp(date.into())) {
        Ok(midnight) if text.len() == "2027-01-02".len() => Ok(midnight.as_millisecond()),
        Ok(_) => refuse("it has no offset; add Z for UTC, or one such as +08:00"),
        Err(_) => refuse(
            "expected a date (2027-01-02), an RFC 3339 time (2027-01-02T15:04:05Z) or Unix milliseconds",
        ),
    }
}
