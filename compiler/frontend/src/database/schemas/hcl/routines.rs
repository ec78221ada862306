//! Functions, procedures and aggregates.

use planc_sql::schema::{Declaration, Phase, clause};
use planc_sql::text::{Cursor, normal_name, quote_body, quote_name, quote_text, tokens};
use planc_syntax::diagnostic::Code;

use super::attributes::{comment, keyword, name_or_label, report, settings, text};
use super::document::Document;
use super::objects::Object;
use crate::context::{Reader, Shape};

const FUNCTION: Shape = Shape {
    attributes: "schema* lang* as* name comment depends_on security config_params return \
        return_set volatility strict leakproof parallel",
    blocks: "arg config_params return_table",
};
const PROCEDURE: Shape = Shape {
    attributes: "schema* lang* as* name comment depends_on security config_params",
    blocks: "arg config_params",
};
const AGGREGATE: Shape = Shape {
    attributes: "schema* state_type* state_func* name comment depends_on initial_value parallel",
    blocks: "arg",
};
const ARGUMENT: Shape = Shape::attributes("type* default mode name");
const RETURN_TABLE: Shape = Shape {
    attributes: "",
    blocks: "column",
};
const RETURN_COLUMN: Shape = Shape::attributes("type* null");

const ARGUMENT_MODES: &[&str] = &["IN", "OUT", "INOUT", "VARIADIC"];
const VOLATILITIES: &[&str] = &["VOLATILE", "STABLE", "IMMUTABLE"];
const PARALLEL_MODES: &[&str] = &["SAFE", "UNSAFE", "RESTRICTED"];
const SECURITY_MODES: &[&str] = &["DEFINER", "INVOKER"];

/// The arguments of a routine, as three lists with commas.
struct Arguments {
    /// The arguments as `CREATE` declares them.
    declared: String,
    /// The arguments without their defaults, as other statements name the routine.
    signature: String,
    /// The types alone, which the routine depends on.
    types: String,
}

/// What a function returns.
struct ReturnType {
    /// The SQL that follows `RETURNS`.
    sql: String,
    /// The types in it, which the function depends on.
    types: String,
}

impl Document<'_> {
    /// A function or a procedure.
    pub(super) fn routine(&self, object: &Object, block: Reader<'_>) -> Option<Declaration> {
        block.check(match object.kind {
            "function" => FUNCTION,
            _ => PROCEDURE,
        });
        let name = self.name(object);
        let kind = object.kind.to_uppercase();
        let arguments = self.arguments(block);
        let return_type = self.return_type(block);
        let language = language(block)?;
        let body = text(block, "as")?;

        let mut sql = format!("CREATE {kind} {name}({})", arguments.declared);
        if let Some(return_type) = &return_type {
            sql += &format!(" RETURNS {}", return_type.sql);
        }
        sql += &format!(" LANGUAGE {}", normal_name(&language));
        sql += &routine_options(block);
        if language == "sql" && self.is_standard_body(&body) {
            sql += &format!(" {}", body.trim().trim_end_matches(';'));
        } else {
            sql += &format!(" AS {}", quote_body(&body));
        }

        let mut routine = self
            .declare(Phase::Routine, &object.name, block)
            .of_type(&arguments.types);
        if let Some(return_type) = &return_type {
            routine = routine.of_type(&return_type.types);
        }
        let signature = format!("{kind} {name}({})", arguments.signature);
        let routine = routine.reading(&body, language == "sql").sql(sql);
        Some(routine.comment(&signature, comment(block)))
    }

    /// Whether a body has the form of the SQL standard, which is not written as a string.
    fn is_standard_body(&self, body: &str) -> bool {
        let tokens: Vec<_> = tokens(body, self.engine).collect();
        Cursor::new(&tokens, self.engine).is_at_any(&["return", "begin atomic"])
    }

    fn arguments(&self, block: Reader<'_>) -> Arguments {
        let mut declared = Vec::new();
        let mut signature = Vec::new();
        let mut types = Vec::new();
        for argument in block.blocks("arg") {
            argument.check(ARGUMENT);
            let ty = self.sql_type(argument, "type").unwrap_or_default();
            let name = name_or_label(argument).unwrap_or_default();

            let mut sql = String::new();
            if let Some(mode) = keyword(argument, "mode", ARGUMENT_MODES) {
                sql += &format!("{mode} ");
            }
            if !name.is_empty() {
                sql += &format!("{} ", quote_name(&name));
            }
            sql += &ty;

            let default = clause(" DEFAULT ", self.default_value(argument, &ty));
            declared.push(format!("{sql}{default}"));
            signature.push(sql);
            types.push(ty);
        }
        Arguments {
            declared: declared.join(", "),
            signature: signature.join(", "),
            types: types.join(", "),
        }
    }

    fn return_type(&self, block: Reader<'_>) -> Option<ReturnType> {
        let table = block
            .block("return_table")
            .map(|table| self.return_table(table));
        let mut written = Vec::new();
        if let Some(ty) = self.sql_type(block, "return") {
            written.push(ReturnType {
                sql: ty.clone(),
                types: ty,
            });
        }
        if let Some(ty) = self.sql_type(block, "return_set") {
            written.push(ReturnType {
                sql: format!("SETOF {ty}"),
                types: ty,
            });
        }
        written.extend(table);
        if written.len() > 1 {
            let message = "a function has only one of `return`, `return_set` and `return_table`";
            report(block, Code::ConflictingAttributes, message);
        }
        written.into_iter().next()
    }

    fn return_table(&self, table: Reader<'_>) -> ReturnType {
        table.check(RETURN_TABLE);
        let mut columns = Vec::new();
        let mut types = Vec::new();
        for column in table.blocks("column") {
            column.check(RETURN_COLUMN);
            if let Some([label]) = column.labels(["name"])
                && let Some(ty) = self.sql_type(column, "type")
            {
                columns.push(format!("{} {ty}", quote_name(&label.value)));
                types.push(ty);
            }
        }
        ReturnType {
            sql: format!("TABLE ({})", columns.join(", ")),
            types: types.join(", "),
        }
    }

    pub(super) fn aggregate(&self, object: &Object, block: Reader<'_>) -> Option<Declaration> {
        block.check(AGGREGATE);
        let name = self.name(object);
        let arguments = self.arguments(block);
        let signature = if arguments.signature.is_empty() {
            format!("AGGREGATE {name}(*)")
        } else {
            format!("AGGREGATE {name}({})", arguments.signature)
        };
        let state_type = self.sql_type(block, "state_type");
        let state_function = self.callee(block, "state_func");
        let (Some(state_type), Some(state_function)) = (state_type, state_function) else {
            return None;
        };

        let mut options = format!("STYPE = {state_type}, SFUNC = {state_function}");
        if let Some(value) = text(block, "initial_value") {
            options += &format!(", INITCOND = {}", quote_text(&value));
        }
        options += &clause(", PARALLEL = ", keyword(block, "parallel", PARALLEL_MODES));

        let used_names = format!("{} {state_type} {state_function}", arguments.types);
        let aggregate = self
            .declare(Phase::Routine, &object.name, block)
            .of_type(&used_names)
            .sql(format!("CREATE {signature} ({options})"))
            .comment(&signature, comment(block));
        Some(aggregate)
    }
}

/// A routine's language in lower case. A bare word must be a built-in one; a string may name any.
fn language(block: Reader<'_>) -> Option<String> {
    let language = match block.expr("lang")?.as_bare_word() {
        Some(_) => keyword(block, "lang", &["SQL", "PLpgSQL"])?,
        None => text(block, "lang")?,
    };
    Some(language.to_lowercase())
}

/// The clauses between a routine's language and its body, each after a blank.
fn routine_options(block: Reader<'_>) -> String {
    let mut sql = clause(" ", keyword(block, "volatility", VOLATILITIES));
    if block.flag("strict") {
        sql += " STRICT";
    }
    if block.flag("leakproof") {
        sql += " LEAKPROOF";
    }
    sql += &clause(" PARALLEL ", keyword(block, "parallel", PARALLEL_MODES));
    sql += &clause(" SECURITY ", keyword(block, "security", SECURITY_MODES));
    for (name, value) in settings(block, "config_params") {
        let value = setting_value(&name, &value);
        sql += &format!(" SET {} TO {value}", quote_name(&name));
    }
    sql
}

fn setting_value(name: &str, value: &str) -> String {
    if name != "search_path" {
        return quote_text(value);
    }
    // Quoted as a whole, the list would name one schema with commas in its name.
    let schemas: Vec<String> = value
        .split(',')
        .map(|schema| quote_text(schema.trim().trim_matches('"')))
        .collect();
    schemas.join(", ")
}
