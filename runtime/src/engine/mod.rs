//! The seam between the runtime and a database engine. Comparison lives above it.

mod postgres;
mod sqlite;

use std::collections::BTreeSet;
use std::path::Path;

use planc_compiler::ir::{Statement, Target, Transaction};
use planc_compiler::plan::Connectivity;
use planc_compiler::schema::Inventory;
use planc_stdlib::Value;
use planc_stdlib::rows::{Cell, Rows};
use planc_stdlib::secret::Secret;

use crate::event::{Cause, Failure};
use crate::stop::{Halt, Interrupt, Stop};

/// The most that one statement's rows may hold, where they are kept.
const MAX_RESULT_BYTES: usize = 64 << 20;

/// `is_large` keeps the databases out of memory.
pub fn open(target: &Target, is_large: bool, interrupt: &Interrupt) -> Result<Box<dyn Server>, Fault> {
    Ok(match target {
        Target::Sqlite { pragmas } => Box::new(sqlite::Sqlite::new(pragmas, is_large)),
        Target::Postgres { server, .. } => Box::new(postgres::Postgres::open(server, target, interrupt)?),
    })
}

/// Where databases come from. What they share, such as roles, is put back at the end of a round.
pub trait Server: Send + Sync {
    fn name(&self) -> String;

    fn create(&self) -> Result<Box<dyn Database>, Fault>;

    /// The database that a URL names. Dropping it leaves it be.
    fn open_existing(&self, file: Option<&Path>, access: Access) -> Result<Box<dyn Database>, Fault>;

    /// Waits until no other run changes what the databases share, if this round will.
    fn begin_round(&self, _changes_server: bool, _: &Interrupt) -> Result<(), Fault> {
        Ok(())
    }

    /// Whether the server is fit for another round.
    fn end_round(&self) -> Result<bool, Fault> {
        Ok(true)
    }

    fn census(&self) -> Result<Census, Fault> {
        Ok(Census::default())
    }

    /// Drops what was made since a census, and says whether all is as it was then.
    fn restore(&self, _: &Census) -> bool {
        true
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
}

/// What the databases of a server share.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Census {
    roles: BTreeSet<String>,
    databases: BTreeSet<String>,
    /// Whatever else can change, in any fixed form.
    details: BTreeSet<String>,
}

/// Dropping it drops the database.
pub trait Database: Send + Sync {
    /// Gets ready for these statements. No connection is open.
    fn prepare(&mut self, statements: &mut dyn Iterator<Item = &Statement>, user: User) -> Result<(), Fault>;

    fn connect(&self, stop: &Stop) -> Result<Box<dyn Connection>, Fault>;

    /// A login that is refused is an error of SQL's.
    fn connect_as(
        &self,
        _user: &str,
        _password: Option<&Secret>,
        _: &Stop,
    ) -> Result<Box<dyn Connection>, Fault> {
        Err(Fault::Refused("this engine has no users".into()))
    }

    fn inventory(&self, stop: &Stop) -> Result<Inventory, Fault>;

    /// A new, empty database beside it.
    fn sibling(&self) -> Result<Box<dyn Database>, Fault>;

    /// Whether planc has run tests in it before.
    fn is_marked(&self) -> Result<bool, Fault>;

    fn mark(&self) -> Result<(), Fault>;

    /// Makes it a snapshot, which can be forked but not connected to.
    fn freeze(&mut self) -> Result<(), Fault> {
        Ok(())
    }

    fn thaw(&mut self) -> Result<(), Fault> {
        Ok(())
    }

    fn fork(&self) -> Result<Box<dyn Database>, Fault>;

    /// Gets a copy ready to be reset, unless it is already, and says whether it can be.
    fn begin_reuse(&mut self) -> bool {
        false
    }

    /// Puts back what a case has changed.
    fn reset(&mut self, _reconnects: bool) -> Aftermath {
        Aftermath::Doubtful
    }

    /// Lets it outlast the run, and says how to open it.
    fn keep(&mut self) -> Result<String, Fault>;

    /// How another program reaches it.
    fn url(&self) -> String;

    fn password(&self) -> Option<&Secret> {
        None
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Aftermath {
    /// The database is as good as new.
    Clean,
    /// It cannot be used again, but the case ran as it would have on a fresh one.
    Spent,
    /// The case may not have.
    Doubtful,
}

/// Who is about to use a database.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum User {
    Script,
    Case(Connectivity),
}

pub trait Connection {
    /// The arguments are bound to the statement's placeholders.
    fn execute_with(
        &mut self,
        statement: &Statement,
        arguments: &[Value],
        keep: Keep,
        stop: &Stop,
    ) -> Result<Answer, Fault>;

    fn execute(&mut self, statement: &Statement, keep: Keep, stop: &Stop) -> Result<Option<Rows>, Fault> {
        Ok(self.execute_with(statement, &[], keep, stop)?.rows)
    }

    /// Sends statements as one query. A failure comes with the place of the one at fault.
    fn execute_together(&mut self, statements: &[Statement], stop: &Stop) -> Result<(), (usize, Fault)> {
        statements.iter().enumerate().try_for_each(|(at, statement)| {
            self.execute(statement, Keep::Nothing, stop).map(drop).map_err(|fault| (at, fault))
        })
    }

    fn begin(&mut self, transaction: Transaction, stop: &Stop) -> Result<(), Fault>;

    fn commit(&mut self, stop: &Stop) -> Result<(), Fault>;

    fn is_in_transaction(&mut self, stop: &Stop) -> Result<bool, Fault>;

    /// Rolls back a transaction in which, after an error, nothing else can run.
    fn recover(&mut self, _: &Stop) -> Result<(), Fault> {
        Ok(())
    }
}

#[derive(Default)]
pub struct Answer {
    /// `None` if the statement has no result columns, or if its rows are not kept.
    pub rows: Option<Rows>,
    pub affected: u64,
}

/// Unless there are as many arguments as the statement takes, and each is a single value.
fn check_arguments(wanted: usize, arguments: &[Value]) -> Result<(), Fault> {
    let refusal = match arguments
        .iter()
        .find(|argument| argument.items().is_some() || argument.entries().is_some())
    {
        Some(argument) => format!("an argument is a single value, not {}", argument.describe()),
        None if wanted == arguments.len() => return Ok(()),
        None if arguments.is_empty() => "the statement has a parameter, and nothing gives it a value".into(),
        None => format!("`args` has {}, but the SQL takes {wanted}", arguments.len()),
    };
    Err(Fault::Refused(refusal))
}

/// How much of a result is needed. Every row is read in any case, so that late errors surface.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keep {
    Nothing,
    Text,
    Types,
}

#[derive(Debug)]
pub enum Fault {
    /// The engine's answer to a statement. Only this can be an expected error.
    Sql(Box<SqlError>),
    /// planc will not go on, for this reason.
    Refused(String),
    Halted(Halt),
    /// The server or the machine failed.
    Broken(String),
}

#[derive(Clone, Debug, Default)]
pub struct SqlError {
    pub message: String,
    /// The message as Go's modernc and pgx drivers word it.
    pub driver_text: String,
    pub sqlstate: Option<String>,
    /// The byte of the statement that the engine points at.
    pub offset: Option<usize>,
    pub notes: Vec<(&'static str, String)>,
}

impl Fault {
    /// For work of planc's own, where even an error from the engine is no verdict.
    pub fn while_trying(self, to: &str) -> Fault {
        match self {
            Fault::Sql(error) => Fault::Broken(format!("cannot {to}: {}", error.message)),
            Fault::Broken(reason) => Fault::Broken(format!("cannot {to}: {reason}")),
            Fault::Halted(Halt::TimedOut(after)) => {
                Fault::Broken(format!("cannot {to}: no answer after {after:?}"))
            }
            other => other,
        }
    }

    /// The failure, blamed on the part of `statement` that the engine points at.
    pub fn in_statement(self, statement: &Statement) -> Failure {
        let sql = &statement.sql;
        let start = match &self {
            Fault::Sql(error) => {
                error.offset.filter(|&offset| sql.is_char_boundary(offset) && offset < sql.len())
            }
            _ => None,
        };
        let word = |start: usize| {
            let token =
                planc_compiler::syntax::sql::tokens(&sql[start..], planc_compiler::ir::Engine::Postgres)
                    .next();
            sql.span_of(start..start + token.map_or(0, |token| token.range().end))
        };
        Failure::from(self).at(start.map_or(sql.span(), word)).in_statement(statement)
    }
}

impl From<Halt> for Fault {
    fn from(halt: Halt) -> Self {
        Fault::Halted(halt)
    }
}

impl From<std::io::Error> for Fault {
    fn from(error: std::io::Error) -> Self {
        Fault::Broken(error.to_string())
    }
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Sql(error) => {
                let sqlstate = error.sqlstate.map(|code| format!(" (SQLSTATE {code})")).unwrap_or_default();
                error
                    .notes
                    .into_iter()
                    .fold(Failure::new(error.message + &sqlstate), |failure, (label, text)| {
                        failure.note(label, text)
                    })
            }
            Fault::Refused(reason) => Failure::new(reason),
            Fault::Halted(Halt::TimedOut(after)) => {
                Failure::new(format!("timed out after {after:?}")).note("help", "`--timeout` sets the limit")
            }
            Fault::Halted(Halt::Interrupted) => Failure::new("interrupted").because(Cause::Interruption),
            Fault::Broken(reason) => Failure::new(reason).because(Cause::Environment),
        }
    }
}

fn shell_word(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// Gathers rows, up to the limit.
#[derive(Default)]
struct Collector {
    rows: Rows,
    bytes: usize,
}

impl Collector {
    fn push(&mut self, row: Vec<Cell>) -> Result<(), Fault> {
        self.bytes += size_of::<Vec<Cell>>()
            + row.iter().map(|cell| size_of::<Cell>() + cell.plain().len()).sum::<usize>();
        if self.bytes > MAX_RESULT_BYTES {
            return Err(Fault::Refused(format!("the result takes more than {} MiB", MAX_RESULT_BYTES >> 20)));
        }
        self.rows.rows.push(row);
        Ok(())
    }

    fn finish(self) -> Option<Rows> {
        Some(self.rows).filter(|rows| !rows.columns.is_empty())
    }
}
