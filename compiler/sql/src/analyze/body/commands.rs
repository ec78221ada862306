//! The commands of PL/pgSQL.

use super::variables::Found;
use crate::analyze::activation::{Activation, Variable};
use crate::analyze::analyzer::{Analyzer, Gap, Reach, UNREAD, counted};
use crate::analyze::clause::Clause;
use crate::analyze::doubt::Doubt;
use crate::analyze::finding::Mistake;
use crate::analyze::value::{Outputs, Value};
use crate::ast::{
    Accessor, Command, CommandKind, Expr, ExprKind, Ident, Literal, LoopHeader, Place, Range,
    RowSource, StatementKind,
};
use crate::catalog::Type;

const DYNAMIC: Gap = "it runs SQL that is put together only then";

/// The first words of dynamic SQL that changes no object, whatever follows.
const DATA_VERBS: &[&str] = &[
    "analyze", "comment", "delete", "explain", "grant", "insert", "lock", "notify", "refresh",
    "revoke", "select", "truncate", "update", "with",
];

/// Whether the command after some code is reached.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flow {
    /// It is, unless the code fails.
    Continues,
    Ends,
    Unknown,
}

impl Flow {
    /// The flow after alternatives.
    pub fn join(flows: &[Flow]) -> Flow {
        match flows.split_first() {
            Some((first, rest)) if rest.iter().all(|flow| flow == first) => *first,
            _ => Flow::Unknown,
        }
    }
}

impl Analyzer<'_> {
    pub(super) fn commands(&mut self, commands: &[Command]) -> Flow {
        let mut flow = Flow::Continues;
        for command in commands {
            let frame = self.frame();
            let reach = frame.past_returns.max(frame.past_exits);
            match self.with_reach(reach, |this| this.command_in_body(command)) {
                Flow::Ends if !self.frame().is_compiling => return Flow::Ends,
                Flow::Continues => {}
                _ => flow = Flow::Unknown,
            }
        }
        flow
    }

    fn command_in_body(&mut self, command: &Command) -> Flow {
        let range = &command.range;
        match &command.kind {
            CommandKind::Block(block) => return self.block(block, range),
            CommandKind::If {
                branches,
                otherwise,
            } => {
                return self.alternatives(branches, otherwise, |this, condition| {
                    this.decide(condition)
                });
            }
            CommandKind::Switch {
                subject,
                branches,
                otherwise,
            } => return self.switch(subject, branches, otherwise),
            CommandKind::Loop {
                label,
                header,
                commands,
            } => return self.repeat(label.as_ref(), header, commands),
            CommandKind::Jump {
                label,
                is_continue,
                condition,
            } => return self.jump(label.as_ref(), *is_continue, condition.as_ref(), range),
            CommandKind::Return(value) => return self.return_value(value.as_ref(), range),
            CommandKind::Raise {
                is_error,
                format,
                arguments,
                options,
            } => {
                self.raise(format.as_deref(), arguments, options, range);
                if *is_error {
                    return self.end_by_error();
                }
            }
            CommandKind::Assign(place, value) => {
                let value = self.probing(|this| this.evaluate(value));
                let ty = self.store_in(place, &value.ty);
                self.read_as(&value, &ty);
            }
            CommandKind::ReturnNext(value) => self.return_next(value.as_ref(), range),
            CommandKind::ReturnQuery(source) => self.return_query(source, range),
            CommandKind::Assert(condition, message) => {
                self.evaluate(condition);
                self.perhaps(|this| message.iter().map(|message| this.evaluate(message)).count());
            }
            CommandKind::Run { source, into } => self.run_sql(source, into, range),
            CommandKind::Perform(statement) if !self.frame().is_compiling => {
                self.statement(statement);
            }
            CommandKind::Open {
                cursor,
                arguments,
                source,
            } => self.open(cursor, arguments, source.as_ref()),
            CommandKind::Fetch { cursor, into } => {
                let row = self.row_of_cursor(cursor);
                self.store(into, row);
            }
            CommandKind::Diagnostics(places) => self.store(places, Type::Unknown),
            CommandKind::Perform(_) | CommandKind::Null => {}
            CommandKind::Unread => {
                self.skip(UNREAD);
                if !self.frame().is_compiling {
                    self.doubt(&Doubt::of_code(&self.sql[range.clone()]));
                }
                return Flow::Unknown;
            }
        }
        Flow::Continues
    }

    fn switch(
        &mut self,
        subject: &Expr,
        branches: &[(Vec<Expr>, Vec<Command>)],
        otherwise: &[Command],
    ) -> Flow {
        if self.known_text(subject).is_none() {
            self.probing(|this| this.evaluate(subject));
        }
        let flow = self.alternatives(branches, otherwise, |this, values| {
            for value in values {
                this.evaluate(value);
            }
            let holds = this.is_among(subject, values);
            if this.frame().is_compiling {
                None
            } else {
                holds
            }
        });
        // With no `ELSE`, a value that nothing takes is an error.
        if otherwise.is_empty() {
            Flow::Unknown
        } else {
            flow
        }
    }

    /// Follows the branches that can run. Each starts from the variables as they were before any.
    fn alternatives<C>(
        &mut self,
        branches: &[(C, Vec<Command>)],
        otherwise: &[Command],
        mut decide: impl FnMut(&mut Self, &C) -> Option<bool>,
    ) -> Flow {
        let before = self.frame().variables.clone();
        let mut after = before.clone();
        let mut flows = Vec::new();
        let mut reach = Reach::Surely;
        let conditions = branches
            .iter()
            .map(|(condition, commands)| (Some(condition), &commands[..]));
        for (condition, commands) in conditions.chain([(None, otherwise)]) {
            self.frame().variables = before.clone();
            let holds = match condition {
                Some(condition) => self.with_reach(reach, |this| decide(this, condition)),
                None => Some(true),
            };
            match holds {
                Some(false) => continue,
                None => reach = self.reach_of_branch(),
                Some(true) => {}
            }
            flows.push(self.with_reach(reach, |this| this.commands(commands)));
            merge_records(&mut after, &self.frame().variables, &before);
            if holds == Some(true) {
                break;
            }
        }
        self.frame().variables = after;
        Flow::join(&flows)
    }

    fn repeat(&mut self, label: Option<&Ident>, header: &LoopHeader, commands: &[Command]) -> Flow {
        let before = self.frame().variables.clone();
        let past_exits = self.frame().past_exits;
        self.enclosed(label, true, |this| {
            this.loop_header(header);
            let reach = this.reach_of_branch();
            this.with_reach(reach, |this| this.commands(commands));
        });
        // The loop may not have run at all.
        let mut after = before.clone();
        merge_records(&mut after, &self.frame().variables, &before);
        self.frame().variables = after;
        // An `EXIT` with a label may leave more than this loop.
        let has_labels = self
            .frame()
            .enclosing
            .iter()
            .any(|outer| outer.label.is_some());
        if !has_labels {
            self.frame().past_exits = past_exits;
        }
        Flow::Unknown
    }

    fn loop_header(&mut self, header: &LoopHeader) {
        match header {
            LoopHeader::Forever => {}
            LoopHeader::While(condition) => {
                self.decide(condition);
            }
            LoopHeader::Count(name, bounds) => {
                for bound in bounds {
                    self.probing(|this| this.evaluate(bound));
                }
                self.declare_variable(Variable::new(&name.name, Type::INTEGER));
            }
            LoopHeader::Rows(places, source) => {
                let rows = self.probing(|this| this.rows_of(source));
                self.store(places, rows.map_or(Type::RECORD, |rows| rows.row_type()));
            }
            LoopHeader::Cursor {
                record,
                cursor,
                arguments,
            } => {
                self.open(cursor, arguments, None);
                let held = Some(self.row_of_cursor(cursor));
                self.declare_variable(Variable {
                    held,
                    ..Variable::new(&record.name, Type::RECORD)
                });
            }
            LoopHeader::Elements(places, array) => {
                let array = self.probing(|this| this.evaluate(array));
                self.store(
                    places,
                    self.db
                        .base_type(&array.ty)
                        .element()
                        .unwrap_or(Type::RECORD),
                );
            }
        }
    }

    /// `EXIT` or `CONTINUE`.
    fn jump(
        &mut self,
        label: Option<&Ident>,
        is_continue: bool,
        condition: Option<&Expr>,
        range: &Range,
    ) -> Flow {
        let mut enclosing = self.frame().enclosing.iter();
        let has_target = enclosing.any(|outer| match label {
            Some(label) => {
                outer.label.as_deref() == Some(&label.name) && (outer.is_loop || !is_continue)
            }
            None => outer.is_loop,
        });
        let routine_label = self
            .frame()
            .variables
            .first()
            .and_then(|variable| variable.qualifier.clone());
        if !has_target && label.is_none_or(|label| routine_label.as_deref() != Some(&label.name)) {
            self.fail(Mistake::Syntax, range, "there is no such loop around this");
        }
        let reach = match condition.map(|condition| self.decide(condition)) {
            Some(Some(false)) => return Flow::Continues,
            Some(None) => self.reach_of_branch().max(self.reach),
            _ => self.reach,
        };
        let frame = self.frame();
        if !frame.is_compiling {
            frame.past_exits = frame.past_exits.max(reach);
        }
        if condition.is_none() {
            Flow::Ends
        } else {
            Flow::Unknown
        }
    }

    /// What follows a branch that raises an error runs whenever the code succeeds at all. But a
    /// routine that refuses some schema is meant for another.
    fn end_by_error(&mut self) -> Flow {
        let is_guarded = self.reach == Reach::Guarded;
        let frame = self.frame();
        if is_guarded && frame.routine.is_some() {
            frame.past_returns = Reach::Guarded;
        }
        Flow::Ends
    }

    fn raise(&mut self, format: Option<&str>, arguments: &[Expr], options: &[Expr], range: &Range) {
        if let Some(format) = format {
            let places = format.replace("%%", "").matches('%').count();
            if places != arguments.len() {
                let message = format!(
                    "this message has {} for {}",
                    counted(arguments.len(), "value"),
                    counted(places, "place")
                );
                self.fail(Mistake::ValueCount, range, message);
            }
        }
        for value in arguments.iter().chain(options) {
            self.evaluate(value);
        }
    }

    fn run_sql(&mut self, source: &RowSource, into: &[Place], range: &Range) {
        let rows = match into {
            [] => self.rows_of(source),
            _ => self.probing(|this| this.rows_of(source)),
        };
        let is_query = match source {
            RowSource::Static(statement) => matches!(statement.kind, StatementKind::Query(_)),
            _ => false,
        };
        if is_query && !self.frame().is_compiling {
            match (&rows, into) {
                (Some(_), []) => {
                    let finding = self.finding(
                        Mistake::Syntax,
                        range,
                        "the rows of this statement have nowhere to go",
                    );
                    self.report(
                        finding.help("add `INTO`, or use `PERFORM` in the place of `SELECT`"),
                    );
                }
                (None, [_, ..]) => self.fail(
                    Mistake::Syntax,
                    range,
                    "this statement gives no rows for `INTO`",
                ),
                _ => {}
            }
        }
        self.store(into, rows.map_or(Type::RECORD, |rows| rows.row_type()));
    }

    /// Follows a statement of a body, and returns the columns of its rows.
    pub(super) fn rows_of(&mut self, source: &RowSource) -> Option<Outputs> {
        if self.frame().is_compiling {
            return Some(Outputs::unknown());
        }
        let (text, arguments, statements) = match source {
            RowSource::Static(statement) => return self.statement_in_body(statement),
            RowSource::Dynamic {
                text,
                arguments,
                statements,
            } => (text, arguments, statements),
        };
        self.evaluate(text);
        let types: Vec<Type> = arguments
            .iter()
            .map(|argument| self.evaluate(argument).ty.settled())
            .collect();
        let Some(statements) = statements else {
            self.dynamic_sql(text);
            return Some(Outputs::unknown());
        };
        let mut frame = Activation::of_prepared(&types);
        frame.transition = self.frame().transition.clone();
        let (rows, has_inspected) = self.within(frame, |this| {
            let mut rows = None;
            for statement in statements.iter() {
                rows = this.statement_in_body(statement);
            }
            (rows, this.frame().has_inspected)
        });
        self.frame().has_inspected |= has_inspected;
        rows
    }

    /// SQL that is put together may hold any string of its code, since a variable may carry one.
    fn dynamic_sql(&mut self, text: &Expr) {
        self.skip(DYNAMIC);
        self.db.uncertainty.has_run_dynamic_sql = true;
        let verb = leading_text(text).and_then(|start| start.split_whitespace().next());
        if verb.is_some_and(|verb| {
            DATA_VERBS
                .iter()
                .any(|known| verb.eq_ignore_ascii_case(known))
        }) {
            return;
        }
        self.runs.dynamic_count += 1;
        let frame = self.frame();
        let mut strings: Vec<&str> = frame
            .body
            .iter()
            .flat_map(|body| &body.strings)
            .map(String::as_str)
            .collect();
        strings.extend(frame.arguments.iter().map(|argument| &**argument));
        let doubt = Doubt::of_strings(&strings);
        // The code may have read the DDL of an existing object, to edit it and run it.
        let may_copy = verb.is_none() && frame.has_inspected;
        self.doubt(&doubt);
        if may_copy {
            self.doubt(&Doubt::missing_steps());
        }
    }

    fn open(&mut self, cursor: &Ident, arguments: &[Expr], source: Option<&RowSource>) {
        for argument in arguments {
            self.evaluate(argument);
        }
        let rows = source.map(|source| self.perhaps(|this| this.rows_of(source)));
        if let (Some(found), Some(rows)) =
            (self.require_variable(std::slice::from_ref(cursor)), rows)
        {
            self.frame().variables[found.index].held = rows.map(|rows| rows.row_type());
        }
    }

    fn row_of_cursor(&mut self, cursor: &Ident) -> Type {
        let found = self.require_variable(std::slice::from_ref(cursor));
        let held = found.and_then(|found| self.variable(&found).held.clone());
        held.filter(Type::is_record).unwrap_or(Type::RECORD)
    }

    /// Assigns to variables or their parts. Any value converts, through its text if need be, so
    /// only a lone `record` minds its type.
    fn store(&mut self, places: &[Place], ty: Type) {
        let each = if places.len() == 1 { ty } else { Type::Unknown };
        for place in places {
            self.store_in(place, &each);
        }
    }

    /// Returns the type of the place.
    fn store_in(&mut self, place: &Place, ty: &Type) -> Type {
        let Some((found, path)) = self.place(place) else {
            return Type::Unknown;
        };
        let variable = self.variable(&found).clone();
        if variable.is_constant {
            self.fail(
                Mistake::InvalidQuery,
                &place.name.range,
                format!("`{}` is a constant", variable.name),
            );
        }
        if path.is_empty() {
            let held = if self.is_row_like(ty) {
                ty.clone()
            } else {
                Type::RECORD
            };
            self.frame().variables[found.index].held = Some(held);
            return variable.ty;
        }
        if self.frame().is_compiling {
            return Type::Unknown;
        }
        let whole = match variable.held {
            Some(held) if variable.ty.is_record() => held,
            _ => variable.ty,
        };
        self.in_own_scope(Clause::Targets, |this| {
            this.part_type(whole, path, &place.name.range)
        })
    }

    /// Reports a string that is assigned to a variable whose type cannot read it.
    pub(super) fn read_as(&mut self, value: &Value, ty: &Type) {
        if let Some(text) = &value.text {
            self.check_literal(text, ty, &value.range);
        }
    }

    /// The variable that a place starts with, and the path into it.
    fn place<'p>(&mut self, place: &'p Place) -> Option<(Found, &'p [Accessor])> {
        let mut parts = vec![place.name.clone()];
        if let Some(Accessor::Field(field)) = place.path.first() {
            parts.push(field.clone());
        }
        let found = self.require_variable(&parts)?;
        let path = &place.path[found.parts - 1..];
        Some((found, path))
    }
}

/// Adds to `merged` what one branch has left in the `record` variables, which were as `before`.
fn merge_records(merged: &mut [Variable], branch: &[Variable], before: &[Variable]) {
    for ((merged, own), before) in merged.iter_mut().zip(branch).zip(before) {
        if own.held != before.held && merged.held != own.held {
            merged.held = Some(match &merged.held {
                None => own.held.clone().unwrap_or(Type::RECORD),
                Some(_) => Type::RECORD,
            });
        }
    }
}

/// The literal with which a text starts that is put together by `||` or `format`.
fn leading_text(expr: &Expr) -> Option<&str> {
    match &expr.kind {
        ExprKind::Literal(Literal::String(text)) => Some(text),
        ExprKind::Operation { left, .. } => leading_text(left.as_ref()?),
        ExprKind::Call(call) if ["format", "concat"].contains(&call.name.last.name.as_str()) => {
            leading_text(&call.arguments.first()?.value)
        }
        _ => None,
    }
}
