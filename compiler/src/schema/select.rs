//! `--schema`: keeps the statements about some of a database's schemas.

use std::collections::HashSet;

use super::sqlite_table::{clauses, label};
use crate::ir::{Engine, Statement};
use crate::syntax::sql::{Cursor, Qualified, tokens};

enum Verdict {
    Keep,
    Drop,
    /// A type or a schema elsewhere, which stays if something that stays names it.
    IfUsed(String),
}

/// `home` is the schema of a name that has none. Extensions always stay, and foreign keys to
/// tables that go, go. Says whether any table is left.
pub fn select(
    statements: &mut Vec<Statement>,
    wanted: &[String],
    home: Option<&str>,
    engine: Engine,
) -> bool {
    let is_wanted = |name: &Qualified| {
        name.qualifier
            .as_ref()
            .map(|schema| schema.name.as_str())
            .or(home)
            .is_some_and(|schema| wanted.iter().any(|name| name == schema))
    };
    let (mut has_table, mut used) = (false, HashSet::new());
    // Backwards, since what is used comes before its use.
    let kept = std::mem::take(statements).into_iter().rev().filter_map(|statement| {
        let all: Vec<_> = tokens(&statement.sql, engine).collect();
        let whole = Cursor::new(&all, engine);
        match judge(whole, wanted, &is_wanted) {
            Verdict::Drop => return None,
            Verdict::IfUsed(name) if !used.contains(&name) => return None,
            _ => used.extend(whole.names()),
        }
        let is_table = { whole }.until(&["("]).has("table") && whole.is_at("create");
        has_table |= is_table;
        let mut sql = statement.sql.slice(0..0);
        let mut start = 0;
        for cut in if is_table { lost_keys(whole, &is_wanted) } else { Vec::new() } {
            sql.push(&statement.sql.slice(start..cut.start));
            start = cut.end;
        }
        sql.push(&statement.sql.slice(start..statement.sql.len()));
        Some(Statement { sql, ..statement.clone() })
    });
    *statements = kept.collect();
    statements.reverse();
    has_table
}

fn leads_away(mut part: Cursor<'_>, is_wanted: &dyn Fn(&Qualified) -> bool) -> bool {
    part.until(&["references"]);
    part.eat("references") && part.qualified().is_some_and(|table| !is_wanted(&table))
}

fn judge(mut rest: Cursor<'_>, wanted: &[String], is_wanted: &dyn Fn(&Qualified) -> bool) -> Verdict {
    const KINDS: &[&str] = &[
        "extension",
        "schema",
        "type",
        "domain",
        "index",
        "trigger",
        "policy",
        "constraint",
        "rule",
        "column",
        "table",
        "view",
        "sequence",
        "function",
        "procedure",
        "aggregate",
        "into",
    ];
    let is_comment = rest.is_at("comment");
    if !rest.is_at_any(&["create", "alter", "comment", "insert"]) {
        return Verdict::Keep;
    }
    rest.until(KINDS);
    let kind = rest.eat_any(KINDS);
    if matches!(kind, Some("trigger" | "policy" | "constraint" | "rule"))
        || kind == Some("index") && !is_comment
    {
        rest.until(&["on"]);
        rest.take(1);
    }
    while rest.eat_any(&["if not exists", "if exists", "only"]).is_some() {}
    let mut parts = rest.dotted();
    parts.pop_if(|_| kind == Some("column"));
    match (kind, Qualified::from_parts(parts)) {
        (None | Some("extension"), _) | (_, None) => Verdict::Keep,
        (Some("schema"), Some(schema)) if wanted.contains(&schema.last.name) => Verdict::Keep,
        (Some("schema" | "type" | "domain"), Some(name))
            if !is_comment && (kind == Some("schema") || !is_wanted(&name)) =>
        {
            Verdict::IfUsed(name.last.name)
        }
        (_, Some(name))
            if kind != Some("schema")
                && is_wanted(&name)
                && !(rest.is_at("add") && leads_away(rest, is_wanted)) =>
        {
            Verdict::Keep
        }
        _ => Verdict::Drop,
    }
}

/// The parts of a `CREATE TABLE` that are foreign keys to tables that go.
fn lost_keys(mut rest: Cursor<'_>, is_wanted: &dyn Fn(&Qualified) -> bool) -> Vec<std::ops::Range<usize>> {
    rest.until(&["("]);
    let (mut cuts, mut previous_end) = (Vec::new(), 0);
    for mut part in rest.group().into_iter().flat_map(Cursor::items) {
        let (end, mut rule) = (part.range().end, part);
        label(&mut rule);
        if rule.is_at("foreign key") {
            cuts.extend(leads_away(rule, is_wanted).then_some(previous_end..end));
        } else {
            cuts.extend(
                clauses(&mut part)
                    .into_iter()
                    .filter(|clause| leads_away(*clause, is_wanted))
                    .map(|clause| clause.range()),
            );
        }
        previous_end = end;
    }
    cuts
}
