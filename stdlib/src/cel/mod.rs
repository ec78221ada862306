//! The part of the Common Expression Language that conditions are written in.

mod evaluate;
mod parse;
mod tokens;

use std::ops::Range;

use serde::Serialize;

use crate::Value;
use crate::template::{Error, Field};

/// A parsed condition, such as `env.CI == "true" && !failed`, or a part of one.
#[derive(Clone, Debug, Serialize)]
pub enum Expr {
    Literal(Value),
    Name(String),
    List(Vec<Expr>),
    /// A collection and a key: `a["b"]` or `a.b`.
    Index(Box<[Expr; 2]>),
    /// An operator or a function. A method's receiver comes first, and `has(a.b)` is `"b" in a`.
    Call(&'static str, Vec<Expr>),
    /// `list.all(name, test)` or `list.exists(name, test)`.
    Quantified {
        is_all: bool,
        name: String,
        /// The list and the test.
        parts: Box<[Expr; 2]>,
    },
}

impl Expr {
    /// The expression, and the names that it reads. Each name comes with the key that is read
    /// from it, if that key is a literal.
    pub fn parse(text: &str) -> Result<(Expr, Vec<Field>), Error> {
        parse::parse(text)
    }

    /// Whether the condition is true, when the object `names` gives the value of each name.
    pub fn holds(&self, names: &Value) -> Result<bool, String> {
        evaluate::evaluate_bool(self, &evaluate::Scope::Global(names))
    }
}

fn error<T>(range: Range<usize>, message: String) -> Result<T, Error> {
    Err(Error {
        range,
        message,
        is_unsupported: false,
    })
}

#[cfg(test)]
mod tests {
    use super::Expr;

    #[test]
    fn conditions_hold_as_in_cel() {
        let names = crate::json::decode(r#"{"env": {"A": "x1"}, "ci": false}"#).unwrap();
        for (text, expected) in [
            ("env.A == 'x1' && !ci", Some(true)),
            (r#"env["A"] in ['a', "x" + '1']"#, Some(true)),
            (
                "has(env.B) ? false : size(env.A) - 1 >= int('1')",
                Some(true),
            ),
            (
                r"env.A.matches(r'^x\d') && env.A.startsWith('x')",
                Some(true),
            ),
            (
                "env.exists(k, k == 'A') && ![1, 2].all(n, n < 2)",
                Some(true),
            ),
            ("env.B == 'y' && false", Some(false)),
            ("env.B == 'y' || true", Some(true)),
            ("env.B == 'y'", None),
            ("ci == 'false'", None),
            ("env.A", None),
            ("ci ci", None),
            ("9223372036854775806 + 1 > 0", Some(true)),
            ("9223372036854775807 + 1 > 0", None),
            ("0 - 9223372036854775807 - 1 < 0", Some(true)),
            ("0 - 9223372036854775807 - 2 < 0", None),
        ] {
            let outcome = match Expr::parse(text) {
                Ok((expr, _)) => expr.holds(&names).ok(),
                Err(_) => None,
            };
            assert_eq!(outcome, expected, "{text}");
        }
    }
}
