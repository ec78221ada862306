//! PL/pgSQL's blocks, with their declarations and their handlers of exceptions.

use std::rc::Rc;

use super::commands::Flow;
use super::variables::Found;
use crate::analyze::activation::{Enclosure, Variable};
use crate::analyze::analyzer::{Analyzer, GUARDED, Reach};
use crate::analyze::finding::{Finding, Mistake};
use crate::ast::{Block, Declaration, DeclarationKind, Handler, Ident, Program, Range};
use crate::builtins;
use crate::catalog::Type;

/// The class of the errors that the analyser foresees: those of syntax, names and types.
const FORESEEABLE_CLASS: &str = "42";

impl Analyzer<'_> {
    pub(super) fn program(&mut self, program: &Program, range: &Range) {
        if self.block(&program.block, range) == Flow::Continues {
            self.check_end_without_return(range);
        }
    }

    /// Follows code that has variables, and perhaps a label, of its own.
    pub(super) fn enclosed<T>(
        &mut self,
        label: Option<&Ident>,
        is_loop: bool,
        follow: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let frame = self.frame();
        let outer = frame.variables.len();
        frame.enclosing.push(Enclosure {
            label: label.map(|label| label.name.as_str().into()),
            is_loop,
        });
        let result = follow(self);
        let frame = self.frame();
        frame.enclosing.pop();
        frame.variables.truncate(outer);
        result
    }

    pub(super) fn declare_variable(&mut self, mut variable: Variable) {
        let frame = self.frame();
        variable.qualifier = frame.enclosing.last().and_then(|block| block.label.clone());
        frame.variables.push(variable);
    }

    pub(super) fn block(&mut self, block: &Block, range: &Range) -> Flow {
        let flow = self.enclosed(block.label.as_ref(), false, |this| {
            for (index, declaration) in block.declarations.iter().enumerate() {
                let name = &declaration.name;
                if block.declarations[..index]
                    .iter()
                    .any(|other| other.name.name == name.name)
                {
                    this.fail(
                        Mistake::Syntax,
                        &name.range,
                        format!("`{}` is declared twice", name.name),
                    );
                }
                let variable = this.declaration(declaration);
                this.declare_variable(variable);
            }
            if block.handlers.is_empty() {
                this.commands(&block.commands)
            } else {
                this.guarded_commands(block, range)
            }
        });
        // An `EXIT` may lead to the end of a block that has a label.
        if block.label.is_some() {
            Flow::Unknown
        } else {
            flow
        }
    }

    fn declaration(&mut self, declaration: &Declaration) -> Variable {
        let name = &declaration.name.name;
        match &declaration.kind {
            DeclarationKind::Variable {
                ty,
                is_constant,
                value,
            } => {
                let mut variable = Variable::new(name, self.resolve_type(ty));
                variable.is_constant = *is_constant;
                if let Some(value) = value {
                    let value = self.probing(|this| this.evaluate(value));
                    self.read_as(&value, &variable.ty);
                    variable.held = Some(value.ty);
                }
                variable
            }
            DeclarationKind::Alias(target) => {
                let found = self.require_variable(target);
                let original = found.map(|found| self.variable(&found).clone());
                Variable {
                    name: name.as_str().into(),
                    ..original.unwrap_or(Variable::new(name, Type::Unknown))
                }
            }
            DeclarationKind::Cursor { parameters, query } => {
                let mut cursor = Variable::new(name, Type::builtin("refcursor"));
                self.enclosed(Some(&declaration.name), false, |this| {
                    for (name, ty) in parameters {
                        let parameter = Variable::new(&name.name, this.resolve_type(ty));
                        this.declare_variable(parameter);
                    }
                    // Its query is resolved when it is opened, which may be after the code has made
                    // its tables.
                    if !this.frame().is_compiling {
                        cursor.held = this
                            .with_reach(Reach::Guarded, |this| this.statement(query))
                            .map(|rows| rows.row_type());
                    }
                });
                cursor
            }
        }
    }

    /// The commands of a block with `EXCEPTION`. A mistake that a handler expects is none.
    fn guarded_commands(&mut self, block: &Block, range: &Range) -> Flow {
        let states: Vec<String> = block
            .handlers
            .iter()
            .flat_map(|handler| self.states_of(handler, range))
            .collect();
        let is_foreseeable = states
            .iter()
            .all(|state| state.starts_with(FORESEEABLE_CLASS));
        let reach = if is_foreseeable || self.frame().is_compiling {
            Reach::Surely
        } else {
            Reach::Perhaps
        };
        let before = self.db.clone();
        let known = self.verdict.findings.len();
        let events = self.verdict.events.len();
        let outer = std::mem::replace(&mut self.may_be_caught, true);
        let flow = self.with_reach(reach, |this| this.commands(&block.commands));
        self.may_be_caught = outer;

        let findings = self.verdict.findings.split_off(known);
        let is_compiling = self.frame().is_compiling;
        let (caught, others): (Vec<_>, Vec<_>) = findings
            .into_iter()
            .partition(|finding| !is_compiling && is_caught(finding, &states));
        if caught.iter().any(|finding| !finding.is_latent) {
            // The block is rolled back, so nothing after its first mistake counts.
            *self.db = before;
            self.verdict.events.truncate(events);
        } else {
            self.verdict.findings.extend(others);
        }
        if !is_foreseeable && !caught.is_empty() {
            self.skip(GUARDED);
        }

        self.frame().has_inspected |= is_foreseeable;
        let mut flows = vec![flow];
        for handler in &block.handlers {
            flows.push(self.enclosed(None, false, |this| {
                this.declare_variable(Variable::new("sqlstate", Type::TEXT));
                this.declare_variable(Variable::new("sqlerrm", Type::TEXT));
                let reach = this.reach_of_branch();
                this.with_reach(reach, |this| this.commands(&handler.commands))
            }));
        }
        Flow::join(&flows)
    }

    /// The SQLSTATEs that a handler expects. An empty one stands for all.
    fn states_of(&mut self, handler: &Handler, range: &Range) -> Vec<String> {
        let mut states = Vec::new();
        for condition in &handler.conditions {
            let is_code = condition.len() == 5
                && (condition.contains(|c: char| c.is_ascii_digit())
                    || self.sql[range.clone()]
                        .to_ascii_lowercase()
                        .contains(&format!("'{condition}'")));
            match builtins::condition_state(condition) {
                Some(state) => states.push(state.to_owned()),
                None if is_code => states.push(condition.to_uppercase()),
                None if condition == "others" => states.push(String::new()),
                None => {
                    let message = format!("there is no exception `{condition}`");
                    let at = self.sql[range.clone()]
                        .to_ascii_lowercase()
                        .find(condition.as_str());
                    let start = range.start + at.unwrap_or(0);
                    let place = at.map_or(range.clone(), |_| start..start + condition.len());
                    self.fail(Mistake::UnknownObject, &place, message);
                }
            }
        }
        states
    }

    /// The variable that a name must be.
    pub(super) fn require_variable(&mut self, parts: &[Ident]) -> Option<Found> {
        let found = self.find_variable(parts);
        if let (None, Some(name)) = (&found, parts.first()) {
            let finding = self.finding(
                Mistake::UnknownObject,
                &name.range,
                format!("there is no variable `{}`", name.name),
            );
            let known: Vec<Rc<str>> = self.variable_names().map(Rc::from).collect();
            self.report(self.suggest(finding, &name.name, known.iter().map(|name| &**name)));
        }
        found
    }
}

fn is_caught(finding: &Finding, states: &[String]) -> bool {
    let mistake = finding.mistake;
    states.iter().any(|state| {
        state.is_empty() || mistake.is_some_and(|mistake| mistake.may_have_state(state))
    })
}
