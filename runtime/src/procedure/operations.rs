//! One operation after another.

use planc_compiler::eval::Late;
use planc_compiler::ir::procedure::*;
use planc_compiler::ir::{Expectation, Transaction};
use planc_compiler::source::Span;
use planc_compiler::syntax::sql::split_plain;
use planc_compiler::text::MappedText;
use planc_stdlib::rows::{Cell, Mask, Rows};
use planc_stdlib::{Number, Type, Value, convert, duration};

use super::{Abort, Interpreter, command};
use crate::engine::{Answer, Fault, Keep, SqlError};
use crate::event::Failure;
use crate::expectation::{judge_results, truth};
use crate::http;

/// What is being left, if anything is.
pub type Flow = Result<Option<Extent>, Abort>;

impl Interpreter<'_> {
    pub fn operations(&mut self, operations: &[Operation]) -> Flow {
        for operation in operations {
            if let Some(extent) = self.operation(operation)? {
                return Ok(Some(extent));
            }
        }
        Ok(None)
    }

    fn operation(&mut self, Operation { name, span, kind }: &Operation) -> Flow {
        match kind {
            OperationKind::Transaction { operations, keeps_on_error } => {
                self.transaction(operations, *keeps_on_error, *span)
            }
            OperationKind::Loop(repetition) => self.repeat(repetition),
            _ => self.simple(kind, name).map_err(|abort| abort.within(name)),
        }
        .map_err(|abort| {
            abort.map(|failure| if failure.span.is_none() { failure.at(*span) } else { failure })
        })
    }

    fn simple(&mut self, kind: &OperationKind, name: &str) -> Flow {
        match kind {
            OperationKind::Execute { query, expected_rows } => {
                let affected = self.run(query, Keep::Nothing)?.affected;
                if let Some(expected) = expected_rows
                    .as_ref()
                    .map(|count| self.text(count))
                    .transpose()?
                    .filter(|count| *count != affected.to_string())
                {
                    return Err(Abort::of_script(format!(
                        "expect_rows: expected {expected} affected rows, got {affected}"
                    )));
                }
            }
            OperationKind::Assert { query, message } => {
                if let Err(actual) = truth(&self.rows(query)?) {
                    let said = message
                        .as_ref()
                        .map(|message| self.text(message).map(|text| format!(": {text}")))
                        .transpose()?;
                    let shown = if self.procedure.masks.is_empty() { actual } else { String::new() };
                    return Err(Abort::of_script(format!("assertion failed{}", said.unwrap_or_default()))
                        .map(|failure| failure.note("actual", shown)));
                }
            }
            OperationKind::Check { query, expectation } => self.check(query, expectation, name)?,
            OperationKind::Bind { query, name, columns } => {
                let rows = Value::tuple(objects(&self.rows(query)?, columns)?);
                let mut queries =
                    self.facts.get("query").and_then(Value::entries).cloned().unwrap_or_default();
                queries.insert(name.clone(), Value::object([("rows", rows)]));
                self.facts.insert("query", Value::object(queries));
            }
            OperationKind::Print { query, layout, masks } => {
                let mut result = self.rows(query)?;
                Mask::apply(masks, &mut result, |raw| self.transcript.hide(raw));
                self.transcript.section(result, *layout)?;
            }
            OperationKind::Output(message) => self.transcript.line(self.text(message)?)?,
            OperationKind::Log(message) => self.transcript.log(self.text(message)?),
            OperationKind::Exit { test, when, from, message } => {
                let holds = match test {
                    Test::Query(query) => self.test(query, *when)?,
                    Test::Value(value) => self.value(value)? == Value::Bool(true),
                };
                if holds == *when {
                    message.iter().try_for_each(|message| {
                        self.text(message).map(|message| self.transcript.log(message))
                    })?;
                    return Ok(Some(*from));
                }
            }
            OperationKind::Sleep(length) => {
                self.stop.sleep(duration::parse_span(&self.text(length)?).map_err(Failure::new)?)?
            }
            OperationKind::Http(call) => self.call(call)?,
            OperationKind::Transaction { .. } | OperationKind::Loop(_) => {}
        }
        Ok(None)
    }

    fn transaction(&mut self, operations: &[Operation], keeps_on_error: bool, span: Span) -> Flow {
        let (engine, stop) = (self.engine, self.stop);
        if self.connection.is_in_transaction(stop).unwrap_or(true) {
            stop.check()?;
            return Err(Failure::new(
                "the case has left a transaction open, so the script cannot have its own",
            )
            .into());
        }
        self.connection.begin(Transaction::Plain, stop)?;
        let mut flow = Ok(None);
        for operation in operations {
            if keeps_on_error {
                command(self.connection, "SAVEPOINT planc_step", engine, span, stop)?;
            }
            flow = self.operation(operation);
            if !matches!(flow, Ok(None)) {
                break;
            }
        }
        let commit = match &flow {
            Ok(_) => self.connection.commit(stop),
            Err(Abort { error: Some(_), .. }) if keeps_on_error => {
                command(self.connection, "ROLLBACK TO planc_step", engine, span, stop)
                    .and_then(|()| self.connection.commit(stop))
            }
            Err(_) => Err(Fault::Refused(String::new())),
        };
        if commit.is_err() {
            // The engine may have rolled back already.
            command(self.connection, "ROLLBACK", engine, span, &stop.renewed()).ok();
        }
        flow.and_then(|flow| Ok(commit.map(|()| flow)?))
    }

    fn check(&mut self, query: &Query, expectation: &Expectation, name: &str) -> Result<(), Abort> {
        let result = self.rows(query)?;
        let Err(mut failure) = judge_results(std::slice::from_ref(&result), expectation) else {
            return Ok(());
        };
        if !self.procedure.masks.is_empty() {
            failure = Failure::new(&failure.message);
        }
        let message = format!("check failed: {}", failure.message);
        Err(Abort {
            failure: failure.with_message(&message).offering(None),
            ..Abort::of_script(format!("{name}: {message}"))
        })
    }

    /// `NULL` is false where `may_be_null`, and otherwise an error.
    pub fn test(&mut self, query: &Query, may_be_null: bool) -> Result<bool, Abort> {
        let result = self.rows(query)?;
        match result.rows.iter().map(Vec::as_slice).collect::<Vec<_>>()[..] {
            [[Cell::Null]] if may_be_null => Ok(false),
            [[Cell::Null]] => Err(Abort::of_script("the result is NULL, which is neither true nor false")),
            [[cell]] if cell.is_true() => Ok(true),
            [[cell]] if ["f", "false", "0"].contains(&&*cell.plain()) => Ok(false),
            [[_]] => Err(Abort::of_script(
                "the result is neither true nor false; compare it, as in `count(*) > 0`",
            )),
            _ => Err(Abort::of_script(format!(
                "expected one value, got {}",
                truth(&result).err().unwrap_or_default()
            ))),
        }
    }

    fn call(&mut self, Call { url, method, headers, body, expected_status }: &Call) -> Result<(), Abort> {
        let headers = headers.as_ref().map(|headers| self.value(headers)).transpose()?.unwrap_or(Value::Null);
        let headers = headers
            .entries()
            .into_iter()
            .flatten()
            .map(|(name, value)| (name.clone(), value.as_str().unwrap_or_default().to_owned()));
        let body = body.as_ref().map(|body| self.text(body)).transpose()?;
        let request = http::Request {
            method: method.to_string(),
            url: self.text(url)?,
            headers: headers.collect(),
            body,
            timeout: self.stop.timeout(),
        };
        let status = http::send(request, self.stop)?
            .map_err(|reason| Abort::of_script(format!("http request failed: {reason}")))?
            .status;
        match expected_status.filter(|expected| *expected != i64::from(status)) {
            Some(expected) => {
                Err(Abort::of_script(format!("expect_status: expected status {expected}, got {status}")))
            }
            None => Ok(()),
        }
    }

    fn value(&self, late: &Late<Value>) -> Result<Value, Abort> {
        // The reason may quote a value from a row.
        let reason = |reason| {
            if self.procedure.masks.is_empty() {
                reason
            } else {
                "an expression fails on the rows that it is given".into()
            }
        };
        late.evaluate(&self.facts).map_err(|message| Abort::of_script(reason(message)))
    }

    fn text(&self, late: &Late<Value>) -> Result<String, Abort> {
        Ok(convert::to_text(&self.value(late)?).map_err(Failure::new)?.to_string())
    }

    pub fn rows(&mut self, query: &Query) -> Result<Rows, Abort> {
        let result = self.run(query, Keep::Types)?.rows.unwrap_or_default();
        if !self.procedure.masks.is_empty() {
            Mask::apply(&self.procedure.masks, &mut result.clone(), |raw| self.transcript.hide(raw));
        }
        Ok(result)
    }

    /// The rows are those of the last statement, and the count is that of all.
    fn run(
        &mut self,
        Query { statements, late_text, span, arguments }: &Query,
        keep: Keep,
    ) -> Result<Answer, Abort> {
        let late = late_text.as_ref().map(|text| self.text(text)).transpose()?;
        let late = late.map(|text| split_plain(&MappedText::computed(text, *span), self.engine).statements);
        let arguments = arguments.as_ref().map(|arguments| self.value(arguments)).transpose()?;
        let arguments = arguments
            .as_ref()
            .map_or(Some(&[][..]), Value::items)
            .ok_or(Failure::new("`args` must be a list"))?;
        let mut answer = Answer::default();
        for statement in late.as_ref().unwrap_or(statements) {
            let next = self.connection.execute_with(statement, arguments, keep, self.stop).map_err(
                |mut fault| {
                    let error = if let Fault::Sql(error) = &fault { Some(error.clone()) } else { None };
                    if let (Fault::Sql(error), false) = (&mut fault, self.procedure.masks.is_empty()) {
                        withhold_values(error);
                    }
                    Abort { failure: fault.in_statement(statement), error }
                },
            )?;
            answer = Answer { affected: answer.affected + next.affected, ..next };
        }
        Ok(answer)
    }
}

/// Any error may quote a value, except those about the SQL itself and those that only name a constraint.
fn withhold_values(error: &mut SqlError) {
    let is_safe = match &error.sqlstate {
        Some(code) => ["42", "23"].iter().any(|class| code.starts_with(class)),
        None => ["no such ", "near ", "UNIQUE ", "NOT NULL ", "CHECK ", "FOREIGN KEY "]
            .iter()
            .any(|start| error.message.starts_with(start)),
    };
    error.notes.clear();
    if !is_safe {
        error.message = "the database gives an error, which is not shown since the script has masks".into();
    }
}

/// Each row as an object of the declared columns.
pub fn objects(result: &Rows, Columns(columns): &Columns) -> Result<Vec<Value>, Abort> {
    let place = |name: &String| {
        result
            .columns
            .iter()
            .position(|own| own == name)
            .ok_or_else(|| Failure::new(format!("the result has no column `{name}`")))
    };
    let places = columns.iter().map(|(name, _)| place(name)).collect::<Result<Vec<_>, _>>()?;
    let value = |cell: &Cell, ty: &Type| match (cell, ty) {
        (Cell::Null, _) => Some(Value::Null),
        (_, Type::Number) => Number::parse(&cell.plain()).ok().map(Value::from),
        (_, Type::Bool) => {
            (cell.is_true() || ["f", "false", "0"].contains(&&*cell.plain())).then(|| cell.is_true().into())
        }
        // Not normalised: it may go back to the database as a key.
        _ => Some(Value::String(cell.plain().into())),
    };
    let object = |row: &Vec<Cell>| {
        let entries = columns.iter().zip(&places).map(|((name, ty), &at)| {
            Ok((
                name,
                value(&row[at], ty).ok_or_else(|| {
                    Abort::of_script(format!("column `{name}` holds a value that is not {ty}"))
                })?,
            ))
        });
        entries.collect::<Result<Vec<_>, Abort>>().map(Value::object)
    };
    result.rows.iter().map(object).collect()
}
