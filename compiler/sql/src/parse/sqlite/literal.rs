//! Literals, parameters and the names of types.

use std::sync::LazyLock;

use regex::Regex;

use super::parser::Parser;
use crate::ast::{
    Expr, ExprKind, Ident, Literal, Qualified, Range, Special, TypeName, TypeNameKind,
};
use crate::text::Kind;

static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x) ^ (?:
        0[xX] [0-9a-fA-F_]+
        | (?: [0-9][0-9_]* (?: \. [0-9_]* )? | \. [0-9][0-9_]* ) (?: [eE] [+-]? [0-9][0-9_]* )?
    )";
    Regex::new(pattern).expect("a valid pattern")
});

static PARAMETER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:\?[0-9]*|[:@$#][0-9A-Za-z_$[:^ascii:]]+)").expect("a valid pattern")
});

const CLOCKS: &[&str] = &["current_date", "current_time", "current_timestamp"];

impl<'t> Parser<'t> {
    /// Whether a [`term`](Self::term) comes next.
    pub fn is_at_term(&self) -> bool {
        self.is_at("null")
            || self.is_at_any(CLOCKS)
            || self.is_at_number()
            || self.is_at_blob()
            || self.is_at_string()
    }

    pub fn is_at_number(&self) -> bool {
        let text = self.text_ahead();
        let digits = text.strip_prefix('.').unwrap_or(text);
        digits.starts_with(|c: char| c.is_ascii_digit())
    }

    fn is_at_blob(&self) -> bool {
        matches!(self.text_ahead().as_bytes(), [b'x' | b'X', b'\'', ..])
    }

    /// A string before a dot is a name.
    fn is_at_string(&self) -> bool {
        self.peek(0).is_some_and(|token| token.kind == Kind::String) && !self.peek_is(1, ".")
    }

    /// A literal, or `CURRENT_TIME` and its like.
    pub fn term(&mut self) -> Option<Expr> {
        let start = self.start();
        let kind = match self.eat_any(CLOCKS) {
            Some(name) => ExprKind::Special(Box::new(Special {
                name,
                operands: Vec::new(),
                ty: named_type("text", self.range_from(start)),
                is_aggregate: false,
                is_immutable: false,
            })),
            None => ExprKind::Literal(self.literal()?),
        };
        Some(self.expr_from(start, kind))
    }

    fn literal(&mut self) -> Option<Literal> {
        if self.eat("null") {
            Some(Literal::Null)
        } else if self.is_at_number() {
            number_value(self.number()?)
        } else if self.is_at_blob() {
            self.rest.take(2);
            Some(Literal::Bits)
        } else {
            Some(Literal::String(self.next_token()?.contents()?))
        }
    }

    /// A number as it is written.
    fn number(&mut self) -> Option<&'t str> {
        let text = NUMBER.find(self.text_ahead())?.as_str();
        self.skip_bytes(text.len())?;
        Some(text)
    }

    /// A number as it is written, with its `-` but without a `+`.
    pub fn signed_number(&mut self) -> Option<String> {
        let sign = match self.eat_any(&["+", "-"]) {
            Some("-") => "-",
            _ => "",
        };
        Some(format!("{sign}{}", self.number()?))
    }

    pub fn parameter(&mut self) -> Option<ExprKind> {
        let length = PARAMETER.find(self.text_ahead())?.len();
        self.skip_bytes(length)?;
        Some(ExprKind::Parameter(None))
    }

    /// SQLite's grammar takes `GENERATED ALWAYS` for words of the type, and later cuts them off.
    pub fn is_at_type_word(&self) -> bool {
        self.is_at_plain_name() && !self.is_at("generated always")
    }

    /// Any number of words, and the numbers in parentheses after them.
    pub fn type_name(&mut self) -> Option<TypeName> {
        let start = self.start();
        let mut words = Vec::new();
        while self.is_at_type_word() {
            words.push(self.name()?.name);
        }
        let mut ty = named_type(&words.join(" "), self.range_from(start));
        if self.is_at("(") {
            ty.modifiers = self.in_parentheses(|parser| parser.list(Self::signed_number))?;
            ty.range = self.range_from(start);
        }
        Some(ty)
    }
}

fn number_value(text: &str) -> Option<Literal> {
    let digits = text.replace('_', "");
    if let Some(hex) = digits.to_ascii_lowercase().strip_prefix("0x") {
        // SQLite reads the digits as 64 bits in two's complement.
        let value = u64::from_str_radix(hex, 16).ok()?.cast_signed();
        Some(Literal::Integer(value.to_string()))
    } else if digits.contains(['.', 'e', 'E']) {
        Some(Literal::Decimal(digits))
    } else {
        Some(Literal::Integer(digits))
    }
}

/// The type of this name, which is empty for no type.
pub fn named_type(name: &str, range: Range) -> TypeName {
    let last = Ident {
        name: name.to_owned(),
        is_quoted: false,
        range: range.clone(),
    };
    TypeName {
        kind: TypeNameKind::Named(Qualified {
            qualifier: None,
            last,
        }),
        modifiers: Vec::new(),
        is_array: false,
        is_set: false,
        range,
    }
}
