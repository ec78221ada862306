//! What PostgreSQL and its common extensions come with, on each supported major.
//!
//! A type is named by its `pg_type.typname`, an array as `int4[]`, and a domain of
//! `information_schema` as its base type. A function, operator or cast that differs between majors
//! has several rows, whose versions are disjoint. Nothing is read until it is looked up.
//!
//! To regenerate `data/`, run `compiler/sql/builtins.py BIN…` with the `bin` folder of one server
//! of each major. Each needs contrib, and at least one needs pgvector and one pgTAP.
//!
//! The data is from the catalogs of PostgreSQL, pgvector and pgTAP, each under the PostgreSQL
//! Licence.

mod rows;
pub mod sqlite;
mod table;
#[cfg(test)]
mod tests;
mod versions;

use std::sync::LazyLock;

use crate::ast::{CastContext, Volatility};
use table::Table;
pub use versions::Versions;

/// Where an object exists.
#[derive(Clone, Copy)]
pub struct Origin {
    pub versions: Versions,
    /// The extension that creates it. The objects of `plpgsql`, which every database has, have
    /// none.
    pub extension: Option<&'static str>,
}

/// A type that is not an array, as the newest major that has it defines it.
pub struct Type {
    pub name: &'static str,
    pub origin: Origin,
    /// Its `pg_type.typcategory`.
    pub category: char,
    pub is_preferred: bool,
    pub form: Form,
    pub has_array: bool,
    pub is_collatable: bool,
    pub takes_modifiers: bool,
    /// What a subscript gives, for a type such as `point`, `name` or `oidvector`.
    pub element: Option<&'static str>,
    pub has_immutable_input: bool,
    pub has_immutable_output: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Base,
    Pseudo,
    /// Its fields are the columns of the relation of the same name.
    Composite,
    /// A domain over this type.
    Domain(&'static str),
    /// A range of this subtype.
    Range(&'static str),
    /// A multirange of this range type.
    Multirange(&'static str),
}

pub struct Function {
    pub name: &'static str,
    pub origin: Origin,
    pub kind: FunctionKind,
    /// The input types. A variadic one is as declared, such as `text[]` or `any`. An ordered-set
    /// aggregate's direct arguments come before those of its `WITHIN GROUP`.
    pub parameters: Vec<&'static str>,
    /// The names of the inputs. The list is empty if none has a name.
    pub names: Vec<&'static str>,
    /// How many of the last inputs have a default.
    pub defaults: usize,
    pub is_variadic: bool,
    pub returns: &'static str,
    pub returns_set: bool,
    /// The name and type of each output parameter.
    pub outputs: Vec<(&'static str, &'static str)>,
    /// As declared. The body of an inlinable function may be less volatile.
    pub volatility: Volatility,
    /// Whether it is written in SQL, so that the planner may put its body in place of a call.
    pub is_inlinable: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum FunctionKind {
    Plain,
    Aggregate,
    /// An ordered-set or hypothetical-set aggregate.
    OrderedSet,
    Window,
    Procedure,
}

/// An infix or prefix operator.
pub struct Operator {
    pub name: &'static str,
    pub origin: Origin,
    pub left: Option<&'static str>,
    pub right: &'static str,
    pub returns: &'static str,
    pub volatility: Volatility,
    pub is_inlinable: bool,
}

/// A row of `pg_cast`. One from a type to itself applies a modifier, such as a length.
pub struct Cast {
    pub source: &'static str,
    pub target: &'static str,
    pub origin: Origin,
    pub context: CastContext,
    pub is_binary: bool,
    pub volatility: Volatility,
}

pub struct OperatorClass {
    pub name: &'static str,
    pub origin: Origin,
    pub method: &'static str,
    pub input: &'static str,
    pub is_default: bool,
}

/// A table, view or composite type, with the columns that it has on any major.
pub struct Relation {
    pub name: &'static str,
    /// Empty for an extension's, which is in the schema of the extension.
    pub schema: &'static str,
    pub origin: Origin,
    pub is_view: bool,
    /// Whether it is a stand-alone composite type.
    pub is_type: bool,
    pub columns: Vec<RelationColumn>,
}

pub struct RelationColumn {
    pub name: &'static str,
    /// Its type on the newest major that has it.
    pub ty: &'static str,
    pub versions: Versions,
}

pub struct Extension {
    pub name: &'static str,
    pub versions: Versions,
    pub requires: Vec<&'static str>,
    /// The schema that it must be installed in, if any.
    pub schema: Option<&'static str>,
    /// Whether it is released apart from the server, and so may have objects that are not here.
    pub is_open: bool,
}

struct Condition {
    state: &'static str,
}

static TYPES: Table<Type> = Table::new(include_str!("data/types.tsv"));
static FUNCTIONS: Table<Function> = Table::new(include_str!("data/functions.tsv"));
static OPERATORS: Table<Operator> = Table::new(include_str!("data/operators.tsv"));
static CASTS: Table<Cast> = Table::new(include_str!("data/casts.tsv"));
static RELATIONS: Table<Relation> = Table::new(include_str!("data/relations.tsv"));
static EXTENSIONS: Table<Extension> = Table::new(include_str!("data/extensions.tsv"));
static CONDITIONS: Table<Condition> = Table::new(include_str!("data/conditions.tsv"));
static OPERATOR_CLASSES: LazyLock<Box<[OperatorClass]>> =
    LazyLock::new(|| rows::parse(include_str!("data/operator_classes.tsv")));

pub fn ty(name: &str) -> Option<&'static Type> {
    TYPES.get(name).first()
}

pub fn type_names() -> impl Iterator<Item = &'static str> + Clone {
    TYPES.names()
}

/// The overloads of a name, from every major and extension.
pub fn functions(name: &str) -> &'static [Function] {
    FUNCTIONS.get(name)
}

pub fn function_names() -> impl Iterator<Item = &'static str> + Clone {
    FUNCTIONS.names()
}

pub fn operators(symbol: &str) -> &'static [Operator] {
    OPERATORS.get(symbol)
}

pub fn casts_from(source: &str) -> &'static [Cast] {
    CASTS.get(source)
}

pub fn operator_classes() -> &'static [OperatorClass] {
    &OPERATOR_CLASSES
}

/// The relations of a name, one for each schema that has it.
pub fn relations(name: &str) -> &'static [Relation] {
    RELATIONS.get(name)
}

pub fn extension(name: &str) -> Option<&'static Extension> {
    EXTENSIONS.get(name).first()
}

pub fn extension_names() -> impl Iterator<Item = &'static str> + Clone {
    EXTENSIONS.names()
}

/// The SQLSTATE of a PL/pgSQL condition. Of a name with several, it is the one that `RAISE` gives.
pub fn condition_state(name: &str) -> Option<&'static str> {
    CONDITIONS
        .get(name)
        .first()
        .map(|condition| condition.state)
}
