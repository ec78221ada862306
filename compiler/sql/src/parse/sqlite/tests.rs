use planc_syntax::parallel::STACK_SIZE;

use super::lower;
use crate::ast::*;
use crate::parse::grammar::is_well_formed;
use crate::text::{Engine, Token, tokens};

fn lowered(sql: &str) -> StatementKind {
    let tokens: Vec<Token<'_>> = tokens(sql, Engine::Sqlite).collect();
    lower(sql, &tokens).kind
}

fn select(sql: &str) -> Box<Select> {
    assert!(is_well_formed(sql, Engine::Sqlite), "{sql}");
    match lowered(sql) {
        StatementKind::Query(query) => match query.body {
            QueryBody::Select(select) => select,
            other => panic!("{sql}: {other:?}"),
        },
        other => panic!("{sql}: {other:?}"),
    }
}

/// The expression in prefix notation.
fn outline(expr: &Expr) -> String {
    match &expr.kind {
        ExprKind::Literal(Literal::Integer(text) | Literal::Decimal(text)) => text.clone(),
        ExprKind::Literal(Literal::String(text)) => format!("'{text}'"),
        ExprKind::Literal(Literal::Bits) => "blob".to_owned(),
        ExprKind::Parameter(_) => "?".to_owned(),
        ExprKind::Name(parts) => {
            let names: Vec<&str> = parts.iter().map(|part| part.name.as_str()).collect();
            names.join(".")
        }
        ExprKind::Operation {
            operator,
            left,
            right,
        } => node(
            &operator.symbol,
            left.iter().chain([right]).map(Box::as_ref),
        ),
        ExprKind::And(operands) => node("and", operands),
        ExprKind::Or(operands) => node("or", operands),
        ExprKind::Row(values) => node("row", values),
        ExprKind::Not(value) => node("not", [&**value]),
        ExprKind::IsNull(value) => node("isnull", [&**value]),
        ExprKind::Collate(value, _) => node("collate", [&**value]),
        ExprKind::IsDistinct(left, right) => node("is", [&**left, right]),
        ExprKind::Between { value, low, high } => node("between", [&**value, low, high]),
        ExprKind::InList(value, items) => node("in", [&**value].into_iter().chain(items)),
        ExprKind::Quantified { left, .. } => node("in-query", [&**left]),
        ExprKind::Special(special) => node(special.name, &special.operands),
        ExprKind::Call(call) => {
            let values = call.arguments.iter().map(|argument| &argument.value);
            node(&call.name.last.name, values)
        }
        other => panic!("{other:?}"),
    }
}

fn node<'e>(head: &str, operands: impl IntoIterator<Item = &'e Expr>) -> String {
    let mut parts = vec![head.to_owned()];
    parts.extend(operands.into_iter().map(outline));
    format!("({})", parts.join(" "))
}

fn assert_outlines(cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        let select = select(&format!("SELECT {text}"));
        assert_eq!(outline(&select.targets[0].value), *expected, "{text}");
        assert!(select.targets[0].alias.is_none(), "{text}");
    }
}

#[test]
fn operators_bind_as_on_sqlite() {
    assert_outlines(&[
        ("a OR b AND c AND d OR e", "(or a (and b c d) e)"),
        ("NOT a = b AND c", "(and (not (= a b)) c)"),
        ("a = b < c", "(= a (< b c))"),
        ("a - b - c * d || e", "(- (- a b) (* c (|| d e)))"),
        ("a | b << c + d", "(<< (| a b) (+ c d))"),
        ("a->'b'->>'c' != d", "(!= (->> (-> a 'b') 'c') d)"),
        ("-a COLLATE nocase || b", "(|| (collate (- a)) b)"),
        ("a + NOT b = c", "(+ a (not (= b c)))"),
        (
            "a NOT BETWEEN b AND c AND d",
            "(and (not (between a b c)) d)",
        ),
        ("a BETWEEN b = c AND d = e", "(= (between a (= b c) d) e)"),
        ("a NOT LIKE b ESCAPE c", "(not (like a (escape b c)))"),
        ("a = b NOT NULL", "(isnull (= a b))"),
        ("a ISNULL + 1", "(+ (isnull a) 1)"),
        ("a IS NOT NULL", "(isnull a)"),
        ("a IS NOT DISTINCT FROM b + 1", "(is a (+ b 1))"),
        ("a IN () = b", "(= (in a) b)"),
        ("(a, b) IN main.t", "(in-query (row a b))"),
        ("a IN ((SELECT 1))", "(in-query a)"),
    ]);
}

#[test]
fn tokens_that_the_lexer_cuts_are_put_together() {
    assert_outlines(&[
        ("1.5e-3-.5", "(- 1.5e-3 .5)"),
        ("-1_000+1.", "(+ -1000 1.)"),
        ("0x1E-1", "(- 30 1)"),
        ("0xFFFFFFFFFFFFFFFF", "-1"),
        ("f(?, ?1, :a, @a, $a, x'1F')", "(f ? ? ? ? ? blob)"),
        ("'T'.[a b] == `C`", "(== t.a b c)"),
        ("like(key, left) GLOB end", "(glob (like key left) end)"),
        ("CURRENT_DATE > TRUE", "(> (current_date) true)"),
    ]);
}

#[test]
fn a_keyword_is_an_alias_only_where_it_starts_no_clause() {
    let sql = "SELECT f() over, f() filter, a 'B', f() OVER w FROM t window \
               LEFT JOIN u, v WINDOW w AS ()";
    let select = select(sql);
    let aliases: Vec<&str> = select
        .targets
        .iter()
        .filter_map(|target| target.alias.as_ref())
        .map(|alias| &sql[alias.range.clone()])
        .collect();
    assert_eq!(aliases, ["over", "filter", "'B'"]);
    let FromKind::Join { first, rest } = &select.from[0].kind else {
        panic!("{select:?}");
    };
    assert_eq!(first.alias.as_ref().unwrap().name, "window");
    assert_eq!(rest.len(), 2);
    assert!(rest[1].item.alias.is_none());
    assert_eq!(select.windows.len(), 1);
}

#[test]
fn a_column_keeps_its_type_and_its_default() {
    let sql = "CREATE TABLE t (a UNSIGNED Big INT(5) DEFAULT Yes NOT NULL, b DEFAULT (1 + 2), \
               c GENERATED ALWAYS AS (a) STORED, PRIMARY KEY ('a' COLLATE nocase) UNIQUE (b))";
    let StatementKind::CreateTable(table) = lowered(sql) else {
        panic!("unread");
    };
    use TableElement::Column;
    let [Column(a), Column(b), Column(c)] = table.elements.as_slice() else {
        panic!("{table:?}");
    };
    let ty = &a.ty.as_ref().unwrap().kind;
    assert!(matches!(ty, TypeNameKind::Named(name) if name.last.name == "unsigned big int"));
    assert!(matches!(&a.values[0], ColumnValue::Default(value) if outline(value) == "'Yes'"));
    assert!(matches!(
        &b.values[0],
        ColumnValue::Default(value) if &sql[value.range.clone()] == "(1 + 2)"
    ));
    assert!(c.ty.is_none());
    assert!(matches!(
        &table.constraints[0].kind,
        ConstraintKind::PrimaryKey(key) if outline(&key.parts[0].value) == "a"
    ));
    assert_eq!(table.constraints.len(), 2);
}

#[test]
fn rare_forms_are_read() {
    for sql in [
        "WITH c(a) AS NOT MATERIALIZED (VALUES (1)) REPLACE INTO t AS x (a) SELECT * FROM c",
        "INSERT OR FAIL INTO t VALUES (1) ON CONFLICT (a) WHERE a DO UPDATE SET (a, b) = (1, 2) \
         WHERE b ON CONFLICT DO NOTHING RETURNING *, a b",
        "UPDATE OR IGNORE t NOT INDEXED SET a == 1 FROM (u NATURAL JOIN v) w, json_each(a) j",
        "SELECT t.*, sum(DISTINCT a ORDER BY b) FILTER (WHERE c) OVER (w PARTITION BY a ROWS \
         BETWEEN 1 PRECEDING AND CURRENT ROW EXCLUDE TIES), CAST(a AS) FROM t LIMIT 1, 2",
        "CREATE TEMP TRIGGER g UPDATE OF a ON t WHEN new.a BEGIN \
         SELECT CASE WHEN 1 THEN RAISE(ABORT, 'no') END; DELETE FROM u; END;",
        "CREATE TABLE t (a INTEGER PRIMARY KEY ON CONFLICT IGNORE AUTOINCREMENT, b CONSTRAINT c \
         REFERENCES u MATCH full ON DELETE SET NULL NOT NULL DEFERRABLE) STRICT, WITHOUT ROWID",
        "CREATE VIRTUAL TABLE f USING fts5(case, b UNINDEXED, tokenize = 'porter')",
        "CREATE UNIQUE INDEX IF NOT EXISTS main.i ON t (lower(a) DESC) WHERE a NOTNULL",
        "ALTER TABLE t ALTER a SET NOT NULL ON CONFLICT FAIL",
        "ALTER TABLE t ADD CONSTRAINT c CHECK (a > 0)",
        "EXPLAIN QUERY PLAN DELETE FROM t",
        "PRAGMA main.cache_size(-2000)",
        "ROLLBACK TRANSACTION TO SAVEPOINT s",
        "ATTACH DATABASE 'a' || 'b' AS c",
        "VACUUM main INTO 'copy'",
    ] {
        assert!(is_well_formed(sql, Engine::Sqlite), "{sql}");
        let tree = format!("{:?}", lowered(sql));
        assert!(!tree.contains("Unread"), "{sql}");
    }
}

#[test]
fn the_index_of_indexed_by_is_unread() {
    for sql in ["SELECT a FROM t INDEXED BY i", "DELETE FROM t INDEXED BY i"] {
        let StatementKind::Query(query) = lowered(sql) else {
            panic!("{sql}");
        };
        assert!(format!("{query:?}").contains("Unread"), "{sql}");
    }
}

#[test]
fn a_tall_tree_is_unread() {
    // A test's own thread has a much smaller stack than planc's threads have.
    let builder = std::thread::Builder::new().stack_size(STACK_SIZE);
    builder.spawn(lower_tall_trees).unwrap().join().unwrap();
}

fn lower_tall_trees() {
    for step in ["NOT ", "(", "f(", "(SELECT ", "* FROM (SELECT ", "1 + "] {
        let closers = ")".repeat(5000 * step.matches('(').count());
        let sql = format!("SELECT {}1{closers}", step.repeat(5000));
        assert!(matches!(lowered(&sql), StatementKind::Unread), "{step}");
    }
}

#[test]
fn a_wide_tree_is_read() {
    for step in ["a = 1 OR ", "1 + 1, ", "1 UNION SELECT "] {
        let sql = format!("SELECT {}1", step.repeat(5000));
        assert!(matches!(lowered(&sql), StatementKind::Query(_)), "{step}");
    }
}
