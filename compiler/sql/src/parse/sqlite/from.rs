//! `FROM`, with its joins.

use super::parser::{JOIN_WORDS, Parser};
use crate::ast::{Call, Expr, ExprKind, FromFunction, FromItem, FromKind, Join, JoinCondition};

impl Parser<'_> {
    /// The `FROM` that comes next, if one does. It has one item, since SQLite takes a comma for one
    /// more join.
    pub fn sources(&mut self) -> Option<Vec<FromItem>> {
        if self.eat("from") {
            Some(vec![self.joined_sources()?])
        } else {
            Some(Vec::new())
        }
    }

    fn joined_sources(&mut self) -> Option<FromItem> {
        self.nested(|parser| {
            let start = parser.start();
            let first = parser.source()?;
            let mut rest = Vec::new();
            while parser.is_at_any(&[",", "join"]) || parser.is_at_any(JOIN_WORDS) {
                rest.push(parser.join()?);
            }
            if rest.is_empty() {
                return Some(first);
            }
            let first = Box::new(first);
            Some(parser.source_from(start, FromKind::Join { first, rest }))
        })
    }

    fn join(&mut self) -> Option<Join> {
        let mut is_natural = false;
        let mut keeps_right_rows = false;
        while let Some(word) = self.eat_any(JOIN_WORDS) {
            is_natural |= word == "natural";
            keeps_right_rows |= matches!(word, "right" | "full");
        }
        self.eat_any(&[",", "join"])?;
        let item = self.source()?;
        let condition = if is_natural {
            JoinCondition::Natural
        } else {
            self.join_condition()?
        };
        Some(Join {
            item,
            condition,
            keeps_right_rows,
        })
    }

    fn join_condition(&mut self) -> Option<JoinCondition> {
        if self.eat("on") {
            Some(JoinCondition::On(self.expr()?))
        } else if self.eat("using") {
            Some(JoinCondition::Using {
                columns: self.column_names()?,
                alias: None,
            })
        } else {
            Some(JoinCondition::None)
        }
    }

    /// One side of a join, with its alias.
    fn source(&mut self) -> Option<FromItem> {
        let start = self.start();
        let mut item = if self.is_at_subquery() {
            let kind = FromKind::Subquery {
                query: self.subquery()?,
                is_lateral: false,
            };
            self.source_from(start, kind)
        } else if self.is_at("(") {
            self.in_parentheses(Self::joined_sources)?
        } else {
            self.named_source()?
        };
        if let Some(alias) = self.alias() {
            item.alias = Some(alias);
        }
        if let FromKind::Table { sample, .. } = &mut item.kind
            && let Some(index) = self.index_hint()
        {
            *sample = Some(vec![index]);
        }
        item.range = self.range_from(start);
        Some(item)
    }

    /// A table, or the call of a table-valued function.
    pub fn named_source(&mut self) -> Option<FromItem> {
        let start = self.start();
        let name = self.qualified()?;
        if !self.is_at("(") {
            return Some(self.source_from(start, FromKind::Table { name, sample: None }));
        }
        let call = Call::plain(name, self.arguments()?);
        let function = FromFunction {
            call: self.expr_from(start, ExprKind::Call(Box::new(call))),
            columns: Vec::new(),
        };
        let kind = FromKind::Functions {
            functions: vec![function],
            has_ordinality: false,
        };
        Some(self.source_from(start, kind))
    }

    /// Reads `NOT INDEXED` or `INDEXED BY`, if one comes next. The tree has no place for the name
    /// of the index, so it becomes an `Unread` expression.
    pub fn index_hint(&mut self) -> Option<Expr> {
        if self.eat_any(&["not indexed", "indexed by"])? == "not indexed" {
            return None;
        }
        let start = self.start();
        self.name();
        Some(self.expr_from(start, ExprKind::Unread))
    }

    /// The item that has just been read.
    fn source_from(&self, start: usize, kind: FromKind) -> FromItem {
        FromItem {
            kind,
            alias: None,
            columns: Vec::new(),
            range: self.range_from(start),
        }
    }
}
