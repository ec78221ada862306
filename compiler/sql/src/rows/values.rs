//! The values of each kind: a plain one, those that hurt, and those that some SQL suggests.

use super::patterns::samples_of;
use super::{Kind, Mention};

/// The length of "long" text where the type has no limit: more than the usual limit of 255.
const LONG_TEXT: usize = 300;

/// No text is longer, whatever its type allows or the SQL mentions.
const MAX_TEXT: usize = 20_000;

impl Kind {
    /// A value that offends nothing. Another `serial` gives another value, if the type has enough,
    /// so that each can be told wherever it ends up. `None` for a type that planc does not know.
    pub fn plain(&self, column: &str, serial: usize) -> Option<String> {
        Some(match self {
            Kind::Boolean => "false".into(),
            Kind::Integer { max } => (serial as i64 % max).to_string(),
            Kind::Decimal {
                digits: Some((whole, _)),
            } if *whole < 9 => (serial % 10_usize.pow(*whole as u32)).to_string(),
            Kind::Decimal { .. } | Kind::Float => serial.to_string(),
            Kind::Text { limit } => plain_text(column, serial, *limit),
            Kind::Uuid => format!("00000000-0000-4000-8000-{serial:012}"),
            Kind::Date => day(serial),
            Kind::Timestamp => format!("{} 12:00:00", day(serial)),
            Kind::Time => format!(
                "{:02}:{:02}:{:02}",
                serial / 3600 % 24,
                serial / 60 % 60,
                serial % 60
            ),
            Kind::Json => format!(r#"{{"key": "value_{serial}"}}"#),
            Kind::Bytes => format!("{serial:08x}"),
            Kind::Enum(labels) => labels.first()?.clone(),
            Kind::Array(element) => array_of(element.plain(column, serial).as_slice()),
            Kind::Other(name, size) => plain_other(name, *size, serial)?,
            Kind::Unknown => return None,
        })
    }

    /// The legal values that code is likeliest to have forgotten.
    pub fn hurtful(&self) -> Vec<String> {
        match self {
            Kind::Boolean => texts(&["true", "false"]),
            Kind::Integer { max } => [0, 1, -1, *max].iter().map(i64::to_string).collect(),
            Kind::Decimal { digits } => {
                let (whole, scale) = digits.unwrap_or((20, 10));
                let largest = format!("{:0>1}", "9".repeat(whole));
                let finest = format!("0.{:0>1}", "7".repeat(scale));
                vec!["0".into(), "-1".into(), finest, largest]
            }
            Kind::Float => texts(&["0", "-1", "0.123456789012", "1e30"]),
            Kind::Text { limit } => {
                let longest = limit.unwrap_or(LONG_TEXT).min(MAX_TEXT);
                let odd = " Odd Text!".chars().take(longest).collect();
                vec![String::new(), odd, "x".repeat(longest)]
            }
            Kind::Date => texts(&["1969-12-31", "2099-12-31"]),
            Kind::Timestamp => texts(&["1969-12-31 00:00:00", "2099-12-31 23:59:58.765432"]),
            Kind::Time => texts(&["23:59:58.765432"]),
            Kind::Json => texts(&[
                "{}",
                "[]",
                "null",
                "1",
                r#""text""#,
                r#"[1, "a", {"b": null}]"#,
            ]),
            Kind::Bytes => texts(&["", "ff00"]),
            Kind::Enum(labels) => labels.clone(),
            Kind::Array(element) => {
                let several = array_of(&element.hurtful());
                vec!["{}".into(), "{NULL}".into(), several]
            }
            Kind::Uuid | Kind::Other(..) | Kind::Unknown => Vec::new(),
        }
    }

    /// The values on either side of a comparison with a literal.
    pub fn suggested_by(&self, mention: &Mention) -> Vec<String> {
        let literal = &mention.literal;
        let number = literal.parse::<i64>().ok();
        let is_day = literal.len() >= "2000-01-01".len() && literal.split('-').count() >= 3;
        match (self, number) {
            (_, Some(number)) if self.is_number() => {
                let around = [number, number.saturating_add(1), number.saturating_sub(1)];
                let mut values: Vec<String> = around.iter().map(i64::to_string).collect();
                values.retain(|value| self.can_hold(value));
                values
            }
            (Kind::Decimal { .. } | Kind::Float, None) if literal.parse::<f64>().is_ok() => {
                vec![literal.clone()]
            }
            // A number beside text is a length.
            (Kind::Text { .. }, Some(length)) if mention.is_number => {
                let longer = "x".repeat((length as usize).min(MAX_TEXT) + 1);
                self.can_hold(&longer)
                    .then_some(longer)
                    .into_iter()
                    .collect()
            }
            _ if mention.is_number => Vec::new(),
            (Kind::Text { .. }, _) if self.can_hold(literal) => vec![literal.clone()],
            (Kind::Date | Kind::Timestamp, _) if is_day && literal.starts_with(['1', '2']) => {
                vec![literal.clone()]
            }
            (Kind::Uuid, _) if is_day && literal.len() == 36 => vec![literal.clone()],
            (Kind::Json, _) => json_suggested_by(literal),
            (Kind::Array(element), _) => vec![array_of(&element.suggested_by(mention))],
            _ => Vec::new(),
        }
    }

    /// More values to try against a check that mentions these literals, where the plain one fails.
    pub fn alternatives(&self, mentions: &[&Mention], serial: usize) -> Vec<String> {
        let mut values = Vec::new();
        match self {
            Kind::Text { .. } => {
                for mention in mentions {
                    match mention.literal.parse::<usize>() {
                        Ok(length) if length <= MAX_TEXT => values.push(padded(serial, length)),
                        _ => values.extend(samples_of(&mention.literal, serial)),
                    }
                }
                values.push(format!("ABC{serial}"));
                values.push(format!("user{serial}@example.com"));
                values.push("{}".into());
            }
            Kind::Bytes => {
                let lengths = mentions
                    .iter()
                    .filter_map(|own| own.literal.parse::<usize>().ok());
                for length in lengths.filter(|length| *length <= MAX_TEXT) {
                    values.push(padded(serial, 2 * length));
                }
            }
            _ if self.is_number() => values.extend(texts(&["1", "2"])),
            _ => {}
        }
        values.extend(self.hurtful());
        values.retain(|value| self.can_hold(value));
        values
    }

    fn can_hold(&self, value: &str) -> bool {
        match self {
            Kind::Integer { max } => value.parse::<i64>().is_ok_and(|number| number <= *max),
            Kind::Decimal {
                digits: Some((whole, _)),
            } => {
                let before_point = value.split('.').next().unwrap_or_default();
                before_point.trim_start_matches(['-', '0']).len() <= *whole
            }
            Kind::Text { limit: Some(limit) } => value.chars().count() <= *limit,
            _ => true,
        }
    }
}

fn texts(values: &[&str]) -> Vec<String> {
    values.iter().map(|value| (*value).to_owned()).collect()
}

fn plain_text(column: &str, serial: usize, limit: Option<usize>) -> String {
    let text = format!("{}_{serial}", column.to_lowercase());
    match limit {
        Some(limit) if text.len() > limit => padded(serial, limit.min(8)),
        _ => text,
    }
}

/// Hexadecimal digits, of exactly this length.
fn padded(serial: usize, length: usize) -> String {
    let digits = format!("{serial:a>length$x}");
    digits[digits.len() - length..].to_owned()
}

/// A later `serial` gives a later day.
fn day(serial: usize) -> String {
    const DAYS: usize = 28;
    const MONTHS: usize = 12;
    let year = 2000 + serial / (DAYS * MONTHS);
    let month = 1 + serial / DAYS % MONTHS;
    format!("{year}-{month:02}-{:02}", 1 + serial % DAYS)
}

fn array_of(elements: &[String]) -> String {
    let quoted: Vec<String> = elements
        .iter()
        .map(|element| format!("\"{}\"", element.replace('\\', "\\\\").replace('"', "\\\"")))
        .collect();
    format!("{{{}}}", quoted.join(","))
}

fn plain_other(name: &str, size: Option<usize>, serial: usize) -> Option<String> {
    let high = serial / 256 % 256;
    let low = serial % 256;
    Some(match name {
        "inet" | "cidr" => format!("10.0.{high}.{low}"),
        "macaddr" | "macaddr8" => format!("02:00:00:00:{high:02x}:{low:02x}"),
        "money" | "oid" | "xid" | "xid8" => serial.to_string(),
        "ltree" | "tsquery" | "tsvector" | "xml" => format!("word{serial}"),
        "hstore" => format!("key=>value_{serial}"),
        "point" => format!("({high},{low})"),
        "geometry" | "geography" => format!("POINT({} {})", high % 90, low % 90),
        "bit" | "bit varying" => "1".repeat(size.unwrap_or(1)),
        "halfvec" | "vector" => format!("[{}]", vec!["1"; size.unwrap_or(3)].join(",")),
        "int4range" | "int8range" | "numrange" => format!("[{serial},{})", serial + 1),
        "daterange" | "tsrange" | "tstzrange" => format!("[{},{})", day(serial), day(serial + 1)),
        "regconfig" => "simple".into(),
        _ if name.ends_with("multirange") => "{}".into(),
        _ if name.starts_with("interval") => format!("{serial} minutes"),
        _ => return None,
    })
}

/// A literal beside JSON is a document, or else a key whose value may be of any shape.
fn json_suggested_by(literal: &str) -> Vec<String> {
    if literal.starts_with(['{', '[']) {
        let is_json = serde_json::from_str::<serde_json::Value>(literal).is_ok();
        return is_json.then(|| literal.to_owned()).into_iter().collect();
    }
    let key = serde_json::Value::from(literal.trim_start_matches("$."));
    let members = [r#""text""#, "1", "null", "[]"];
    members
        .iter()
        .map(|member| format!("{{{key}: {member}}}"))
        .collect()
}
