//! The operators that follow an operand, by precedence climbing.

use super::literal::named_type;
use super::parser::Parser;
use super::query::select_all;
use crate::ast::{Collection, Expr, ExprKind, Literal, Operator, Query, Special};

/// How tightly an operator binds, from the loosest to the tightest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Precedence {
    Lowest,
    Or,
    And,
    Not,
    Equality,
    Comparison,
    Bitwise,
    Sum,
    Product,
    Concatenation,
    Collation,
    Prefix,
}

/// Each symbol comes before those that it starts with.
const SYMBOLS: &[(&str, Precedence)] = &[
    ("->>", Precedence::Concatenation),
    ("->", Precedence::Concatenation),
    ("||", Precedence::Concatenation),
    ("<<", Precedence::Bitwise),
    (">>", Precedence::Bitwise),
    ("&", Precedence::Bitwise),
    ("|", Precedence::Bitwise),
    ("==", Precedence::Equality),
    ("=", Precedence::Equality),
    ("!=", Precedence::Equality),
    ("<>", Precedence::Equality),
    ("<=", Precedence::Comparison),
    (">=", Precedence::Comparison),
    ("<", Precedence::Comparison),
    (">", Precedence::Comparison),
    ("+", Precedence::Sum),
    ("-", Precedence::Sum),
    ("*", Precedence::Product),
    ("/", Precedence::Product),
    ("%", Precedence::Product),
];

const PATTERN_OPERATORS: &[&str] = &["like", "glob", "regexp", "match"];
/// The other keywords that start an operator which binds as `=` does.
const TESTS: &[&str] = &["is", "isnull", "notnull", "not", "between", "in"];

impl Parser<'_> {
    pub fn expr(&mut self) -> Option<Expr> {
        self.expr_above(Precedence::Lowest)
    }

    /// The expression after a keyword such as `WHERE`. The inner `None` says that the keyword does
    /// not come next.
    pub fn expr_after(&mut self, keyword: &str) -> Option<Option<Expr>> {
        if self.eat(keyword) {
            Some(Some(self.expr()?))
        } else {
            Some(None)
        }
    }

    /// The expression that has just been read.
    pub fn expr_from(&self, start: usize, kind: ExprKind) -> Expr {
        Expr {
            kind,
            range: self.range_from(start),
        }
    }

    /// An operand, and all the operators after it that bind more tightly than `floor`.
    pub fn expr_above(&mut self, floor: Precedence) -> Option<Expr> {
        self.nested(|parser| {
            let start = parser.start();
            let mut left = parser.operand()?;
            while let Some(precedence) = parser.next_precedence()
                && precedence > floor
            {
                let kind = parser.operation(left, precedence)?;
                parser.add_level()?;
                left = parser.expr_from(start, kind);
            }
            Some(left)
        })
    }

    fn next_symbol(&self) -> Option<(&'static str, Precedence)> {
        let text = self.text_ahead();
        SYMBOLS
            .iter()
            .copied()
            .find(|(symbol, _)| text.starts_with(symbol))
    }

    /// The precedence of the operator that comes next, if one does.
    fn next_precedence(&self) -> Option<Precedence> {
        let token = self.peek(0)?;
        if let Some((_, precedence)) = self.next_symbol() {
            Some(precedence)
        } else if token.is("or") {
            Some(Precedence::Or)
        } else if token.is("and") {
            Some(Precedence::And)
        } else if token.is("collate") {
            Some(Precedence::Collation)
        } else if token.is_any(TESTS) || token.is_any(PATTERN_OPERATORS) {
            Some(Precedence::Equality)
        } else {
            None
        }
    }

    /// The operator that comes next, applied to `left`.
    fn operation(&mut self, left: Expr, precedence: Precedence) -> Option<ExprKind> {
        match precedence {
            Precedence::Or => Some(ExprKind::Or(self.chain(left, "or", precedence)?)),
            Precedence::And => Some(ExprKind::And(self.chain(left, "and", precedence)?)),
            Precedence::Collation => self.collation(left),
            _ if self.next_symbol().is_some() => self.binary(left),
            _ => self.test(left),
        }
    }

    fn chain(&mut self, first: Expr, keyword: &str, precedence: Precedence) -> Option<Vec<Expr>> {
        let mut operands = vec![first];
        while self.eat(keyword) {
            operands.push(self.expr_above(precedence)?);
        }
        Some(operands)
    }

    fn collation(&mut self, value: Expr) -> Option<ExprKind> {
        self.expect("collate")?;
        Some(ExprKind::Collate(Box::new(value), self.unqualified()?))
    }

    fn binary(&mut self, left: Expr) -> Option<ExprKind> {
        let start = self.start();
        let (symbol, precedence) = self.next_symbol()?;
        self.skip_bytes(symbol.len())?;
        Some(ExprKind::Operation {
            operator: self.operator_from(start, symbol),
            left: Some(Box::new(left)),
            right: Box::new(self.expr_above(precedence)?),
        })
    }

    /// The operator that has just been read.
    pub fn operator_from(&self, start: usize, symbol: &str) -> Operator {
        Operator {
            symbol: symbol.to_owned(),
            qualifier: None,
            range: self.range_from(start),
        }
    }

    /// One of the operators in words that bind as `=` does.
    fn test(&mut self, value: Expr) -> Option<ExprKind> {
        if self.eat_any(&["isnull", "notnull", "not null"]).is_some() {
            return Some(ExprKind::IsNull(Box::new(value)));
        }
        if self.eat("is") {
            return self.identity(value);
        }
        let start = value.range.start;
        let is_negated = self.eat("not");
        let kind = if self.eat("between") {
            self.between(value)?
        } else if self.is_at("in") {
            self.membership(value)?
        } else {
            self.pattern_match(value)?
        };
        if !is_negated {
            return Some(kind);
        }
        self.add_level()?;
        Some(ExprKind::Not(Box::new(self.expr_from(start, kind))))
    }

    /// What follows `IS`.
    fn identity(&mut self, left: Expr) -> Option<ExprKind> {
        self.eat("not");
        self.eat("distinct from");
        let right = self.expr_above(Precedence::Equality)?;
        Some(match right.kind {
            ExprKind::Literal(Literal::Null) => ExprKind::IsNull(Box::new(left)),
            _ => ExprKind::IsDistinct(Box::new(left), Box::new(right)),
        })
    }

    fn between(&mut self, value: Expr) -> Option<ExprKind> {
        let low = self.expr_above(Precedence::And)?;
        self.expect("and")?;
        let high = self.expr_above(Precedence::Equality)?;
        Some(ExprKind::Between {
            value: Box::new(value),
            low: Box::new(low),
            high: Box::new(high),
        })
    }

    fn membership(&mut self, value: Expr) -> Option<ExprKind> {
        let start = self.start();
        self.expect("in")?;
        let operator = self.operator_from(start, "=");
        if !self.is_at("(") {
            let query = select_all(self.named_source()?);
            return Some(in_query(value, operator, Box::new(query)));
        }
        if self.is_at_subquery() {
            return Some(in_query(value, operator, self.subquery()?));
        }
        let mut items = self.arguments()?;
        // SQLite reads `IN ((SELECT …))` as `IN (SELECT …)`.
        if let [only] = items.as_slice()
            && matches!(only.kind, ExprKind::Subquery(_))
            && let ExprKind::Subquery(query) = items.remove(0).kind
        {
            return Some(in_query(value, operator, query));
        }
        Some(ExprKind::InList(Box::new(value), items))
    }

    fn pattern_match(&mut self, value: Expr) -> Option<ExprKind> {
        let start = self.start();
        let symbol = self.eat_any(PATTERN_OPERATORS)?;
        Some(ExprKind::Operation {
            operator: self.operator_from(start, symbol),
            left: Some(Box::new(value)),
            right: Box::new(self.pattern()?),
        })
    }

    /// A pattern, with its `ESCAPE` if it has one.
    fn pattern(&mut self) -> Option<Expr> {
        let start = self.start();
        let pattern = self.expr_above(Precedence::Equality)?;
        if !self.eat("escape") {
            return Some(pattern);
        }
        let escape = self.expr_above(Precedence::Equality)?;
        let special = Special {
            name: "escape",
            operands: vec![pattern, escape],
            ty: named_type("text", self.range_from(start)),
            is_aggregate: false,
            is_immutable: true,
        };
        Some(self.expr_from(start, ExprKind::Special(Box::new(special))))
    }
}

fn in_query(value: Expr, operator: Operator, query: Box<Query>) -> ExprKind {
    ExprKind::Quantified {
        left: Box::new(value),
        operator,
        right: Collection::Query(query),
    }
}
