//! One spelling for each type, so that `int4` and `integer` compare equal.
//!
//! The analyser tells a routine's overloads apart by this spelling, and
//! [fingerprints](crate::fingerprint) hash it, so any change to it needs a new version of them.

use crate::text::{Cursor, Kind};

/// Each spelling with the usual one. The two mean the same on both engines.
const SYNONYMS: [(&str, &str); 14] = [
    ("character varying", "varchar"),
    ("character", "char"),
    ("bool", "boolean"),
    ("decimal", "numeric"),
    ("int", "integer"),
    ("int4", "integer"),
    ("int2", "smallint"),
    ("int8", "bigint"),
    ("float4", "real"),
    ("float8", "double precision"),
    ("serial4", "serial"),
    ("serial8", "bigserial"),
    ("timestamp with time zone", "timestamptz"),
    ("timestamp without time zone", "timestamp"),
];

/// The starts of types whose first word could be taken for the name of an argument.
const MULTI_WORD_TYPES: &[&str] = &[
    "double precision",
    "character varying",
    "bit varying",
    "timestamp with",
    "timestamp without",
    "time with",
    "time without",
];

/// The parts of a type such as `character varying ( 20 ) [ ]`. A part that is absent is empty.
pub struct TypeParts<'a> {
    /// The usual spelling of the name: `varchar`.
    pub name: String,
    /// ` ( 20 )`, with its leading blank.
    pub parameters: &'a str,
    /// ` [ ]`, with its leading blank.
    pub dimensions: &'a str,
}

impl<'a> TypeParts<'a> {
    /// Takes a normalized type apart. If its schema is `home`, that is left out.
    pub fn of(ty: &'a str, home: &str) -> Self {
        let ty = ty.strip_prefix(&format!("{home} . ")).unwrap_or(ty);
        let (element, dimensions) = ty.split_at(ty.find(" [").unwrap_or(ty.len()));
        // Parameters may stand inside the name: `timestamp ( 3 ) with time zone`.
        let parameters = match (element.find(" ("), element.rfind(')')) {
            (Some(open), Some(close)) if open < close => open..close + 1,
            _ => 0..0,
        };
        let before = &element[..parameters.start];
        let after = &element[parameters.end..];
        TypeParts {
            name: usual_spelling(format!("{before}{after}")),
            parameters: &element[parameters],
            dimensions,
        }
    }
}

fn usual_spelling(name: String) -> String {
    match SYNONYMS.iter().find(|(spelling, _)| *spelling == name) {
        Some(&(_, usual)) => usual.to_owned(),
        None => name,
    }
}

/// What tells a routine from its overloads: the types of its inputs, without their parameters.
pub fn signature(arguments: Cursor<'_>, home: &str) -> String {
    let types: Vec<String> = arguments
        .items()
        .filter_map(|argument| input_type(argument, home))
        .collect();
    types.join(", ")
}

/// The type in `[mode] [name] [mode] type [DEFAULT …]`, or `None` if the mode is `OUT`.
fn input_type(mut argument: Cursor<'_>, home: &str) -> Option<String> {
    let mode_before_name = argument.eat_any(&["in out", "inout", "in", "out", "variadic"]);
    let mut ty = argument.until(&["default", "="]);
    let starts_with_two_words = matches!(ty.tokens, [_, second, ..] if second.kind != Kind::Symbol);
    if starts_with_two_words && !ty.is_at_any(MULTI_WORD_TYPES) {
        // The first word is the argument's name.
        ty.take(1);
    }
    let mode_after_name = ty.eat_any(&["inout", "in", "out", "variadic"]);
    if mode_before_name.or(mode_after_name) == Some("out") {
        return None;
    }
    let ty = ty.normalized();
    let parts = TypeParts::of(&ty, home);
    Some(parts.name + parts.dimensions)
}
