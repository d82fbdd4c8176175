//! Instants and durations in whole seconds. This is the only module that uses chrono.

use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;
use std::time::Duration;

use chrono::{DateTime, Datelike, NaiveDate, NaiveTime, Timelike, Utc};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::error::Error;
use crate::words::excerpt;

pub(crate) type Seconds = i64;

pub(crate) const HOUR: Seconds = 3600;
pub(crate) const DAY: Seconds = 24 * HOUR;
pub(crate) const WEEK: Seconds = 7 * DAY;

/// Longer than any two times can be apart, and short enough that sums can't overflow.
const LONGEST: Seconds = 10_000 * 366 * DAY;

/// An instant in UTC, in whole seconds. It parses from RFC 3339 or a date, and prints as RFC 3339.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(i64);

impl Time {
    /// The start of the year 1.
    pub(crate) const FIRST: Self = Self(-62_135_596_800);
    /// The end of the year 9999, the last that RFC 3339 can write.
    pub(crate) const LAST: Self = Self(253_402_300_799);
    /// Before anything that happened.
    pub(crate) const DAWN: Self = Self(i64::MIN / 2);
    /// When a pause ends by itself.
    pub(crate) const NEVER: Self = Self(i64::MAX / 2);

    /// The instant so many seconds after 1970, held to the years 1 to 9999.
    pub fn from_unix(seconds: i64) -> Self {
        Self(seconds).clamp(Self::FIRST, Self::LAST)
    }

    /// Seconds since 1970.
    pub fn unix(self) -> i64 {
        self.0
    }

    pub(crate) fn unless_never(self) -> Option<Self> {
        (self < Self::NEVER).then_some(self)
    }

    pub(crate) fn nanos(self) -> i128 {
        i128::from(self.0) * 1_000_000_000
    }

    /// Rounds up, so that a retry time is never too early.
    pub(crate) fn from_nanos(nanos: i128) -> Self {
        // Dividing 64 bits is many times faster, and reaches the year 2262.
        let seconds = match i64::try_from(nanos + 999_999_999) {
            Ok(small) => small.div_euclid(1_000_000_000),
            Err(_) => i64::try_from((nanos + 999_999_999).div_euclid(1_000_000_000)).unwrap_or(Self::NEVER.0),
        };
        Self(seconds)
    }

    /// `2027-01-05 03:50:12 UTC`
    pub(crate) fn spelled(self) -> String {
        format!("{} UTC", self.to_string().trim_end_matches('Z').replace('T', " "))
    }

    /// `2027-01-05`
    pub(crate) fn date(self) -> String {
        self.utc().format("%Y-%m-%d").to_string()
    }

    /// `Jan 05 03:51`, rounded up to the minute.
    pub(crate) fn short(self) -> String {
        (self + 59).utc().format("%b %d %H:%M").to_string()
    }

    fn utc(self) -> DateTime<Utc> {
        DateTime::from_timestamp(Self::from_unix(self.0).0, 0).unwrap_or_default()
    }

    /// Reports hold millions of times, and `write!` with padding would be most of their cost.
    fn with_rfc3339<R>(self, then: impl FnOnce(&str) -> R) -> R {
        let (utc, mut text) = (self.utc().naive_utc(), *b"0000-00-00T00:00:00Z");
        let year = utc.year().unsigned_abs();
        let pairs = [year / 100, year % 100, utc.month(), utc.day(), utc.hour(), utc.minute(), utc.second()];
        for (place, pair) in [0, 2, 5, 8, 11, 14, 17].into_iter().zip(pairs) {
            text[place] += (pair / 10) as u8;
            text[place + 1] += (pair % 10) as u8;
        }
        then(str::from_utf8(&text).unwrap_or_default())
    }
}

impl Add<Seconds> for Time {
    type Output = Self;
    fn add(self, seconds: Seconds) -> Self {
        Self(self.0.saturating_add(seconds))
    }
}

impl Sub<Seconds> for Time {
    type Output = Self;
    fn sub(self, seconds: Seconds) -> Self {
        Self(self.0.saturating_sub(seconds))
    }
}

impl Sub for Time {
    type Output = Seconds;
    fn sub(self, earlier: Self) -> Seconds {
        self.0.saturating_sub(earlier.0)
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.with_rfc3339(|text| f.write_str(text))
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.with_rfc3339(|text| serializer.serialize_str(text))
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Spelling;
        impl<'de> de::Visitor<'de> for Spelling {
            type Value = Time;
            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a time such as 2027-01-11T09:00:00Z")
            }
            fn visit_str<E: de::Error>(self, text: &str) -> Result<Time, E> {
                text.parse().map_err(E::custom)
            }
            // TOML hands over its unquoted dates as a map.
            fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<Time, A::Error> {
                let unquoted = toml::value::Datetime::deserialize(de::value::MapAccessDeserializer::new(map))?;
                self.visit_str(&unquoted.to_string())
            }
        }
        deserializer.deserialize_any(Spelling)
    }
}

impl FromStr for Time {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let text = text.trim();
        let nanos = match DateTime::parse_from_rfc3339(text) {
            Ok(time) => Ok(unix_nanos(time.to_utc())),
            Err(_) => typed(text),
        };
        let in_range = |time: &Self| (Self::FIRST..=Self::LAST).contains(time);
        nanos
            .and_then(|nanos| Some(Self::from_nanos(nanos)).filter(in_range).ok_or("is outside the years 1 to 9999"))
            .map_err(|fault| {
                Error::Value(format!("`{}` {fault}: write it like 2027-01-11 or 2027-01-11T09:00:00Z", excerpt(text)))
            })
    }
}

fn unix_nanos(time: DateTime<Utc>) -> i128 {
    Time(time.timestamp()).nanos() + i128::from(time.timestamp_subsec_nanos())
}

const NO_TIME: &str = "is not a time";

/// A date, then perhaps a time of day and a zone, as people and spreadsheets write them.
fn typed(text: &str) -> Result<i128, &'static str> {
    let (date, rest) = leading_date(text)?;
    let rest = rest.trim_start_matches(['T', 't', ',', ' ']);
    let clocks = ["%I:%M:%S %p", "%I:%M %p", "%H:%M:%S%.f", "%H:%M"];
    let (clock, zone) = clocks
        .iter()
        .find_map(|form| NaiveTime::parse_and_remainder(rest, form).ok())
        .unwrap_or((NaiveTime::MIN, rest));
    let offset = match zone.trim().to_ascii_uppercase().trim_start_matches("UTC").trim_start_matches("GMT") {
        "" | "Z" => 0,
        zone => {
            DateTime::parse_from_str(&format!("1970-01-01 00:00 {zone}"), "%F %R %#z").map_err(|_| NO_TIME)?.timestamp()
        }
    };
    Ok(unix_nanos(date.and_time(clock).and_utc()) + Time(offset).nanos())
}

fn leading_date(text: &str) -> Result<(NaiveDate, &str), &'static str> {
    // chrono takes "27" for the year 27, which nobody means.
    let read = |form: &str| NaiveDate::parse_and_remainder(text, form).ok().filter(|(date, _)| date.year() >= 1000);
    let plain = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d %B %Y", "%d-%B-%Y", "%B %d, %Y", "%B %d %Y"];
    let compact = || read("%Y%m%d").filter(|(_, rest)| text.len() - rest.len() == 8);
    if let Some(found) = plain.into_iter().find_map(read).or_else(compact) {
        return Ok(found);
    }
    match (read("%d/%m/%Y").or(read("%d-%m-%Y")), read("%m/%d/%Y").or(read("%m-%d-%Y"))) {
        (Some(day_first), Some(month_first)) if day_first != month_first => Err("is ambiguous (day or month first?)"),
        (day_first, month_first) => day_first.or(month_first).ok_or(NO_TIME),
    }
}

/// Reads a duration such as `30d`, `4h` or `1h30m`.
pub fn parse_duration(text: &str) -> Result<Duration, Error> {
    let fault = |why: &str| Error::Value(format!("`{}` {why}: write it like 90s, 30m, 4h or 30d", excerpt(text)));
    // To humantime `M` is a month, and to most people a minute.
    if text.split(|c: char| !c.is_alphabetic()).any(|unit| unit == "M") {
        return Err(fault("is ambiguous (minutes or months?)"));
    }
    let duration = humantime::parse_duration(&text.trim().to_lowercase()).map_err(|_| fault("is not a duration"))?;
    if seconds(duration) < LONGEST { Ok(duration) } else { Err(fault("is longer than 10,000 years")) }
}

pub(crate) fn seconds(duration: Duration) -> Seconds {
    Seconds::try_from(duration.as_secs()).map_or(LONGEST, |seconds| seconds.min(LONGEST))
}

/// For `#[serde(deserialize_with)]`.
pub(crate) fn spelled_seconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Seconds, D::Error> {
    parse_duration(&String::deserialize(deserializer)?).map(seconds).map_err(de::Error::custom)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_instant_has_many_spellings() {
        for text in [
            "2027-01-13T09:00:00Z",
            "2027-01-13t10:00:00+01:00",
            "2027-01-13 09:00:00 UTC",
            "2027-01-13T09:00:00",
            "2027-01-13 04:00 -0500",
            "2027/1/13 9:00",
            "13.01.2027 09:00",
            "13/01/2027 09:00",
            "1/13/2027 9:00 AM",
            "13 Jan 2027 09:00",
            "January 13, 2027, 9:00 am",
            "2027-01-13T08:59:59.2Z",
        ] {
            assert_eq!(
                text.parse::<Time>().map(|time| time.to_string()).as_deref(),
                Ok("2027-01-13T09:00:00Z"),
                "{text}"
            );
        }
    }

    #[test]
    fn doubtful_times_are_not_guessed() {
        assert!("01/02/2027".parse::<Time>().unwrap_err().to_string().contains("ambiguous"));
        for text in ["13/01/27", "46400", "2027-01-13 09:00 EST", "2027-02-30", "9999-12-31T23:59:59-01:00", ""] {
            assert!(text.parse::<Time>().is_err(), "{text}");
        }
    }

    #[test]
    fn durations() {
        assert_eq!(parse_duration("33.6h"), Ok(Duration::from_secs(120_960)));
        assert_eq!(parse_duration(" 4 H"), Ok(Duration::from_secs(14_400)));
        assert!(parse_duration("5M").is_err());
        assert!(parse_duration("99999y").is_err());
    }
}
