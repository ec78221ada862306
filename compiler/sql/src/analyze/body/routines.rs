//! The bodies of routines and `DO` blocks: when they are made, when they run, and at the end.

use std::collections::HashSet;
use std::rc::Rc;
use std::sync::Arc;

use crate::analyze::activation::{Activation, Variable};
use crate::analyze::analyzer::{Analyzer, Gap, Reach};
use crate::analyze::changes::Usage;
use crate::analyze::doubt::Doubt;
use crate::analyze::finding::Mistake;
use crate::analyze::journal::Change;
use crate::analyze::runs::Run;
use crate::analyze::types::is_polymorphic;
use crate::analyze::value::{Outputs, Value};
use crate::ast::{Body, Code, Range, Statement, StatementKind, Volatility};
use crate::builtins::FunctionKind;
use crate::catalog::{Class, Object, Routine, TriggerCode, Type};

const FOREIGN: Gap = "its code is in a language that the checker does not read";

impl Activation {
    fn of_block(body: &Arc<Body>) -> Activation {
        let mut frame = Activation::of_prepared(&[]);
        frame.body = Some(body.clone());
        if let Code::Procedural(program) = &body.code {
            frame.conflict = program.conflict;
            frame.variables.push(Variable::new("found", Type::BOOLEAN));
        }
        frame
    }

    pub(super) fn of_routine(
        object: &Object,
        routine: &Rc<Routine>,
        body: &Arc<Body>,
    ) -> Activation {
        let mut frame = Activation::of_block(body);
        frame.routine = Some(routine.clone());
        let is_procedural = matches!(body.code, Code::Procedural(_));
        for parameter in &routine.parameters {
            if !is_procedural && !parameter.mode.is_input() {
                continue;
            }
            let ty = if is_polymorphic(&parameter.ty) {
                Type::Unknown
            } else {
                parameter.ty.clone()
            };
            frame.parameters.push(ty.clone());
            frame.variables.push(Variable::new(
                &format!("${}", frame.parameters.len()),
                ty.clone(),
            ));
            frame.variables.extend(
                parameter
                    .name
                    .iter()
                    .map(|name| Variable::new(name, ty.clone())),
            );
        }
        frame.variables.push(Variable::new("$0", Type::Unknown));
        match routine.returns.builtin_name() {
            Some("trigger") => frame
                .variables
                .extend(super::triggers::trigger_variables(None)),
            Some("event_trigger") => frame
                .variables
                .extend(["tg_event", "tg_tag"].map(|name| Variable::new(name, Type::TEXT))),
            _ => {}
        }
        for variable in &mut frame.variables {
            variable.qualifier = Some(object.name.clone());
        }
        frame
    }
}

impl Analyzer<'_> {
    pub(super) fn within<T>(
        &mut self,
        frame: Activation,
        follow: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let path = frame
            .routine
            .as_ref()
            .and_then(|routine| routine.search_path.clone());
        let session = &mut self.db.session;
        let outer_path = path.map(|path| {
            let old = std::mem::replace(&mut session.search_path, path);
            (
                old,
                std::mem::take(&mut session.is_path_unknown),
                session.lasting_path.clone(),
            )
        });
        let outer = self.activation.replace(frame);
        let scopes = std::mem::take(&mut self.scopes);
        let result = follow(self);
        self.scopes = scopes;
        self.activation = outer;
        if let Some(old) = outer_path {
            let session = &mut self.db.session;
            (
                session.search_path,
                session.is_path_unknown,
                session.lasting_path,
            ) = old;
        }
        result
    }

    pub fn do_block(&mut self, body: &Arc<Body>) {
        let known = self.verdict.findings.len();
        match &body.code {
            Code::Procedural(_) => self.compile(Activation::of_block(body), body),
            Code::Malformed { message, range } => self.fail(Mistake::Syntax, range, message),
            _ => {
                self.skip(FOREIGN);
                return self.doubt(&Doubt::opaque());
            }
        }
        if self.verdict.findings.len() > known || matches!(body.code, Code::Malformed { .. }) {
            return self.doubt(&Doubt::of_code(&self.sql[body.range.clone()]));
        }
        self.within(Activation::of_block(body), |this| this.body(body));
    }

    fn compile(&mut self, mut frame: Activation, body: &Body) {
        frame.is_compiling = true;
        // A type that the code only declares a variable of is no dependency.
        let effects = self.verdict.effects.clone();
        self.within(frame, |this| this.body(body));
        self.verdict.effects = effects;
    }

    /// Checks what PostgreSQL does of a routine that is being made. Returns what a body that is
    /// bound at once depends on.
    pub fn validate_body(&mut self, object: &Rc<Object>) -> Option<Usage> {
        let routine = object.as_routine()?;
        let (body, _) = routine.body.as_ref()?;
        let frame = Activation::of_routine(object, routine, body);
        let is_generic = routine.inputs().any(|input| is_polymorphic(&input.ty));
        let known = self.verdict.findings.len();
        match &body.code {
            Code::Atomic(statements) => {
                if is_generic {
                    self.refuse(
                        &body.range,
                        "a function with such a body cannot be polymorphic",
                    );
                }
                return Some(
                    self.define(|this| {
                        this.within(frame, |this| this.declared_statements(statements))
                    })
                    .1,
                );
            }
            Code::Foreign(_) => self.skip(FOREIGN),
            _ if !self.db.session.checks_bodies => {}
            Code::Malformed { message, range } => self.fail(Mistake::Syntax, range, message),
            Code::Sql(_) if is_generic => {}
            Code::Sql(statements) => {
                self.define(|this| this.within(frame, |this| this.declared_statements(statements)));
            }
            Code::Procedural(_) => {
                if routine.returns == Type::TRIGGER && !routine.parameters.is_empty() {
                    self.refuse(
                        &body.range,
                        "a trigger's function takes no parameters: use `TG_ARGV`",
                    );
                }
                self.compile(frame, body);
            }
        }
        // It would be blamed for the same mistake wherever it runs.
        if self.verdict.findings.len() > known {
            self.mark_doubtful(object.id);
        }
        None
    }

    /// The body of an SQL routine that is being made, of which only the queries are looked into.
    fn declared_statements(&mut self, statements: &[Statement]) {
        let reads = self.verdict.reads.len();
        let mut last = None;
        for statement in statements {
            last = match &statement.kind {
                StatementKind::Query(query) => self.top_query(query),
                StatementKind::Unread
                | StatementKind::Call(_)
                | StatementKind::Explain { .. }
                | StatementKind::Utility(_) => Some(Outputs::unknown()),
                _ => None,
            };
        }
        self.verdict.reads.truncate(reads);
        self.verdict.risks.clear();
        self.check_sql_result(last, statements.last().map(|statement| &statement.range));
    }

    /// Follows the code of the activation at hand.
    pub(super) fn body(&mut self, body: &Body) {
        match &body.code {
            Code::Procedural(program) => self.program(program, &body.range),
            Code::Sql(statements) => {
                let mut last = None;
                for statement in statements {
                    last = self.statement_in_body(statement);
                }
                self.check_sql_result(last, statements.last().map(|statement| &statement.range));
            }
            // Its names were bound when it was made, and may have changed since.
            Code::Atomic(_) => self.verdict.effects.is_partial = true,
            Code::Malformed { message, range } => self.fail(Mistake::Syntax, range, message),
            Code::Foreign(language) => {
                self.verdict.effects.is_partial = true;
                let routine = self.frame().routine.clone();
                let is_volatile =
                    routine.is_none_or(|routine| routine.volatility == Volatility::Volatile);
                // Code in C is the engine's or an extension's, which seldom makes objects.
                if is_volatile && !["c", "internal"].contains(&language.as_str()) {
                    self.doubt(&Doubt::opaque());
                }
            }
        }
    }

    /// A definition that does not surely run may be meant for another schema than this one.
    pub(super) fn statement_in_body(&mut self, statement: &Statement) -> Option<Outputs> {
        let is_about_rows = matches!(
            statement.kind,
            StatementKind::Query(_)
                | StatementKind::Call(_)
                | StatementKind::Truncate { .. }
                | StatementKind::Utility(_)
        );
        let reach = if self.is_tentative() && !is_about_rows {
            Reach::Guarded
        } else {
            Reach::Surely
        };
        self.with_reach(reach, |this| this.statement(statement))
    }

    /// Follows a call of a routine, at `site`.
    pub fn run_routine(&mut self, object: &Rc<Object>, arguments: &[Value], site: &Range) {
        let Some(routine) = object.as_routine() else {
            return;
        };
        let (Some(evaluation), Some((body, sql))) = (self.evaluation, &routine.body) else {
            self.verdict.effects.is_partial |= matches!(
                routine.kind,
                FunctionKind::Aggregate | FunctionKind::OrderedSet
            );
            return;
        };
        let is_passed_over =
            routine.is_strict && arguments.iter().any(|argument| argument.text.is_none());
        let reach = if !self.db.is_sure(object) {
            Reach::Guarded
        } else if is_passed_over {
            evaluation.max(Reach::Perhaps)
        } else {
            evaluation
        };
        let run = Run {
            subject: object,
            firing: None,
            sql,
            site: Some(site),
            reach,
        };
        let mut frame = Activation::of_routine(object, routine, body);
        frame.arguments = arguments
            .iter()
            .filter_map(|argument| argument.text.clone())
            .collect();
        self.run(&run, |this| {
            this.within(frame, |this| this.body(body));
            None
        });
        if self.verdict.effects.inspects_schema() {
            self.note_inspection();
        }
    }

    /// Follows each routine, and each trigger for each of its events, as the application may run
    /// them.
    pub fn judge_routines(&mut self) {
        // The application's path is not known, so a name may be in any schema.
        self.db.session.is_path_unknown = true;
        self.db.session.is_applications = true;
        self.db.touch();
        let start = self.db.clone();
        for object in start.catalog.objects() {
            self.runs = Default::default();
            if let Some(trigger) = object.as_trigger()
                && matches!(trigger.code, TriggerCode::Function(_))
            {
                for event in &trigger.events {
                    self.fire(object, *event, Reach::Perhaps, None);
                }
            } else if let Some(routine) = object.as_routine()
                && let Some((body, sql)) = &routine.body
                && routine.returns != Type::TRIGGER
            {
                let run = Run {
                    subject: object,
                    firing: None,
                    sql,
                    site: None,
                    reach: if start.is_sure(object) {
                        Reach::Perhaps
                    } else {
                        Reach::Guarded
                    },
                };
                self.run(&run, |this| {
                    this.within(Activation::of_routine(object, routine, body), |this| {
                        this.body(body)
                    });
                    None
                });
            }
            if !Rc::ptr_eq(&self.db.summaries, &start.summaries) {
                *self.db = start.clone();
            }
        }
        self.excuse_tables_of_routines();
    }

    /// A table that some routine makes, such as a temporary one, may be there when another runs.
    fn excuse_tables_of_routines(&mut self) {
        let events = std::mem::take(&mut self.verdict.events);
        let added = events.iter().filter(|event| event.change == Change::Added);
        let made: HashSet<_> = added
            .map(|event| &event.topic)
            .filter(|topic| topic.class == Class::Relation)
            .collect();
        self.verdict
            .findings
            .retain(|finding| !finding.topics.iter().any(|topic| made.contains(topic)));
    }
}
