//! Calls of functions, with their filters and windows.

use super::parser::{Parser, is_name};
use crate::ast::{Call, Expr, ExprKind, Frame, FrameUnit, Window};

const FRAME_UNITS: &[&str] = &["rows", "range", "groups"];

impl Parser<'_> {
    /// Any number of expressions in parentheses.
    pub fn arguments(&mut self) -> Option<Vec<Expr>> {
        if self.eat("( )") {
            return Some(Vec::new());
        }
        self.in_parentheses(|parser| parser.list(Self::expr))
    }

    pub fn call(&mut self) -> Option<ExprKind> {
        let name = self.unqualified()?;
        self.expect("(")?;
        let is_star = self.eat("*");
        let is_distinct = self.eat_any(&["distinct", "all"]) == Some("distinct");
        let mut values = Vec::new();
        if !self.is_at_any(&[")", "order by"]) {
            values = self.list(Self::expr)?;
        }
        let mut call = Box::new(Call::plain(name, values));
        call.is_star = is_star;
        call.is_distinct = is_distinct;
        call.order_by = self.order_by()?;
        self.expect(")")?;
        self.call_clauses(&mut call)?;
        Some(ExprKind::Call(call))
    }

    /// The clauses after the arguments. Their first words are aliases unless the rest follows.
    fn call_clauses(&mut self, call: &mut Call) -> Option<()> {
        if self.eat("within group") {
            call.within_group = self.in_parentheses(Self::order_by)?;
        }
        if self.eat("filter ( where") {
            call.filter = Some(self.expr()?);
            self.expect(")")?;
        }
        if self.is_at("over (") {
            self.eat("over");
            call.over = Some(self.window()?);
        } else if self.is_at("over") && self.peek(1).is_some_and(is_name) {
            self.eat("over");
            call.over = Some(self.window_reference()?);
        }
        Some(())
    }

    fn window_reference(&mut self) -> Option<Window> {
        let name = self.name()?;
        Some(Window {
            range: name.range.clone(),
            base: Some(name),
            is_reference: true,
            partition_by: Vec::new(),
            order_by: Vec::new(),
            frame: None,
        })
    }

    /// The definition of a window, with its parentheses.
    pub fn window(&mut self) -> Option<Window> {
        let start = self.start();
        self.expect("(")?;
        let mut base = None;
        if !self.is_at("partition") && !self.is_at_any(FRAME_UNITS) {
            base = self.name();
        }
        let partition_by = self.list_after("partition by", Self::expr)?;
        let order_by = self.order_by()?;
        let mut frame = None;
        if self.is_at_any(FRAME_UNITS) {
            frame = Some(self.frame()?);
        }
        self.expect(")")?;
        Some(Window {
            base,
            is_reference: false,
            partition_by,
            order_by,
            frame,
            range: self.range_from(start),
        })
    }

    fn frame(&mut self) -> Option<Frame> {
        let unit = match self.eat_any(FRAME_UNITS)? {
            "rows" => FrameUnit::Rows,
            "range" => FrameUnit::Range,
            _ => FrameUnit::Groups,
        };
        let mut offsets = Vec::new();
        if self.eat("between") {
            self.frame_bound(&mut offsets)?;
            self.expect("and")?;
        }
        self.frame_bound(&mut offsets)?;
        if self.eat("exclude") {
            self.eat_any(&["no others", "current row", "group", "ties"])?;
        }
        Some(Frame { unit, offsets })
    }

    /// Reads one end of a frame, and adds its offset if it has one.
    fn frame_bound(&mut self, offsets: &mut Vec<Expr>) -> Option<()> {
        if self.eat("current row") {
            return Some(());
        }
        if !self.eat("unbounded") {
            offsets.push(self.expr()?);
        }
        self.eat_any(&["preceding", "following"])?;
        Some(())
    }
}
