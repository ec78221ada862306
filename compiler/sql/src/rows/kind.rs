//! The kinds of value, which are told from a column's type on either engine.

use crate::text::{Engine, quote_text};

/// A run of one letter that is longer than this is written as a call.
const MAX_SPELT_RUN: usize = 40;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    Boolean,
    Integer {
        max: i64,
    },
    /// The digits before the point and after it, if they are limited.
    Decimal {
        digits: Option<(usize, usize)>,
    },
    Float,
    Text {
        limit: Option<usize>,
    },
    Uuid,
    Date,
    Timestamp,
    Time,
    Json,
    /// Its values are hexadecimal digits.
    Bytes,
    Enum(Vec<String>),
    Array(Box<Kind>),
    /// A rarer type, by its name and the number in its parentheses.
    Other(String, Option<usize>),
    #[default]
    Unknown,
}

impl Kind {
    /// `ty` is as `format_type` writes it, or as SQLite's column declares it.
    pub fn of(ty: &str, labels: Option<&[String]>, engine: Engine) -> Kind {
        if let Some(element) = ty.strip_suffix("[]")
            && engine == Engine::Postgres
        {
            return Kind::Array(Box::new(Kind::of(element, labels, engine)));
        }
        if let Some(labels) = labels {
            return Kind::Enum(labels.to_vec());
        }
        let ty = ty.to_lowercase();
        let (name, modifiers) = ty.split_once('(').unwrap_or((&ty, ""));
        let numbers = modifiers.split([',', ')']);
        let sizes: Vec<usize> = numbers.map_while(|size| size.trim().parse().ok()).collect();
        match engine {
            Engine::Postgres => of_postgres(name.rsplit('.').next().unwrap_or(name), &sizes),
            Engine::Sqlite => of_sqlite(name),
        }
    }

    pub fn is_number(&self) -> bool {
        matches!(
            self,
            Kind::Integer { .. } | Kind::Decimal { .. } | Kind::Float
        )
    }

    /// Whether its values are few, so that meeting one twice means nothing.
    pub fn is_listed(&self) -> bool {
        matches!(self, Kind::Boolean | Kind::Enum(_))
    }

    /// A value as SQL.
    pub fn literal(&self, value: &str, engine: Engine) -> String {
        let is_run = value.len() > MAX_SPELT_RUN && value.bytes().all(|byte| byte == b'x');
        let digits = value.trim_start_matches("\\x").trim_start_matches("0x");
        match (self, engine) {
            (Kind::Boolean, _) => matches!(value, "t" | "true" | "1").to_string(),
            (Kind::Bytes, Engine::Postgres) => quote_text(&format!("\\x{digits}")),
            (Kind::Bytes, Engine::Sqlite) => format!("x{}", quote_text(digits)),
            (_, Engine::Postgres) if is_run => format!("repeat('x', {})", value.len()),
            (_, Engine::Sqlite) if is_run => format!("printf('%.{}c', 'x')", value.len()),
            _ if self.is_number() && value.parse().is_ok_and(f64::is_finite) => value.to_owned(),
            _ => quote_text(value),
        }
    }
}

fn of_postgres(name: &str, sizes: &[usize]) -> Kind {
    let size = sizes.first().copied();
    match name {
        "boolean" => Kind::Boolean,
        "smallint" => Kind::Integer {
            max: i16::MAX.into(),
        },
        "integer" => Kind::Integer {
            max: i32::MAX.into(),
        },
        "bigint" => Kind::Integer { max: i64::MAX },
        "numeric" => {
            let scale = sizes.get(1).copied().unwrap_or(0);
            let digits = size.map(|precision| (precision.saturating_sub(scale), scale));
            Kind::Decimal { digits }
        }
        "real" | "double precision" => Kind::Float,
        "text" | "citext" | "bpchar" | "character" | "character varying" => {
            Kind::Text { limit: size }
        }
        "name" => Kind::Text { limit: Some(63) },
        "\"char\"" => Kind::Text { limit: Some(1) },
        "uuid" => Kind::Uuid,
        "date" => Kind::Date,
        "json" | "jsonb" => Kind::Json,
        "bytea" => Kind::Bytes,
        _ if name.starts_with("timestamp") => Kind::Timestamp,
        _ if name == "time" || name.starts_with("time ") => Kind::Time,
        _ => Kind::Other(name.to_owned(), size),
    }
}

/// SQLite holds any value in any column. The declared type tells what the application puts there.
fn of_sqlite(name: &str) -> Kind {
    let has = |words: &[&str]| words.iter().any(|word| name.contains(word));
    if has(&["bool"]) {
        Kind::Boolean
    } else if has(&["int"]) {
        Kind::Integer { max: i64::MAX }
    } else if has(&["datetime", "timestamp"]) {
        Kind::Timestamp
    } else if has(&["date"]) {
        Kind::Date
    } else if has(&["json"]) {
        Kind::Json
    } else if has(&["uuid"]) {
        Kind::Uuid
    } else if has(&["blob", "binary", "bytea"]) {
        Kind::Bytes
    } else if has(&["real", "floa", "doub", "numeric", "decimal"]) {
        Kind::Float
    } else {
        Kind::Text { limit: None }
    }
}
