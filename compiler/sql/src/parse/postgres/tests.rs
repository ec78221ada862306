use crate::ast::*;
use crate::parse::{Parsed, parse};
use crate::text::Engine;

#[track_caller]
pub(super) fn statement(sql: &str) -> Statement {
    match parse(sql, Engine::Postgres) {
        Parsed::Statement(statement) => statement,
        other => panic!("{sql}: {other:?}"),
    }
}

fn query(sql: &str) -> Query {
    match statement(sql).kind {
        StatementKind::Query(query) => *query,
        other => panic!("not a query: {other:?}"),
    }
}

fn select(sql: &str) -> Select {
    match query(sql).body {
        QueryBody::Select(select) => *select,
        other => panic!("not a SELECT: {other:?}"),
    }
}

fn list<'a>(head: &str, operands: impl IntoIterator<Item = &'a Expr>) -> String {
    let operands: Vec<_> = operands.into_iter().map(outline).collect();
    format!("({head} {})", operands.join(" "))
}

/// An expression in prefix notation.
fn outline(expr: &Expr) -> String {
    match &expr.kind {
        ExprKind::Literal(Literal::Integer(text) | Literal::Decimal(text)) => text.clone(),
        ExprKind::Literal(Literal::String(text)) => format!("'{text}'"),
        ExprKind::Name(parts) => {
            let names: Vec<_> = parts.iter().map(|part| part.name.as_str()).collect();
            names.join(".")
        }
        ExprKind::Field(row, field) => list(&format!(".{}", field.name), [&**row]),
        ExprKind::Cast(value, ty) => match &ty.kind {
            TypeNameKind::Keyword(name) => list(&format!("::{name}"), [&**value]),
            _ => list("::named", [&**value]),
        },
        ExprKind::Collate(value, _) => list("collate", [&**value]),
        ExprKind::Call(call) => {
            let values = call.arguments.iter().map(|argument| &argument.value);
            list(&call.name.last.name, values)
        }
        ExprKind::Operation {
            operator,
            left,
            right,
        } => list(
            &operator.symbol,
            left.as_deref().into_iter().chain([&**right]),
        ),
        ExprKind::And(operands) => list("and", operands),
        ExprKind::Or(operands) => list("or", operands),
        ExprKind::Not(value) => list("not", [&**value]),
        ExprKind::IsNull(value) => list("null?", [&**value]),
        ExprKind::Between { value, low, high } => list("between", [&**value, low, high]),
        ExprKind::InList(value, items) => list("in", [&**value].into_iter().chain(items)),
        ExprKind::Quantified { left, operator, .. } => {
            list(&format!("{}any", operator.symbol), [&**left])
        }
        ExprKind::Choice(name, values) => list(&name.to_uppercase(), values),
        ExprKind::Special(special) if special.operands.is_empty() => special.name.to_uppercase(),
        ExprKind::Special(special) => list("special", &special.operands),
        other => format!("{other:?}"),
    }
}

#[track_caller]
fn check(expression: &str, expected: &str) {
    let select = select(&format!("SELECT {expression}"));
    assert_eq!(outline(&select.targets[0].value), expected);
}

#[test]
fn operators_group_as_on_the_server() {
    check("a || b || c", "(|| (|| a b) c)");
    check("a -> b ->> c = d", "(= (->> (-> a b) c) d)");
    check("a || b + c * d ^ e", "(|| a (+ b (* c (^ d e))))");
    check(
        "NOT a = b AND c AND d OR e",
        "(or (and (not (= a b)) c d) e)",
    );
    check("a + b ISNULL", "(null? (+ a b))");
    check("a IS NULL = b", "(= (null? a) b)");
    check("a || b IS JSON", "(special (|| a b))");
    check("a IN (1) = b", "(= (in a 1) b)");
    check("a + b = ANY (c)", "(=any (+ a b))");
    check("@ a || b", "(|| (@ a) b)");
    check("a || b COLLATE \"C\"", "(|| a (collate b))");
    check("a + b AT TIME ZONE c", "(+ a (timezone c b))");
}

#[test]
fn between_binds_looser_than_arithmetic_and_tighter_than_logic() {
    check("a + 1 BETWEEN b AND c", "(between (+ a 1) b c)");
    check("a BETWEEN b AND c OR d", "(or (between a b c) d)");
    check("a NOT BETWEEN b AND c + 1", "(not (between a b (+ c 1)))");
    check(
        "a::int BETWEEN b AND c AND d",
        "(and (between (::int4 a) b c) d)",
    );
    check(
        "f(a::int BETWEEN b AND c, d)",
        "(f (between (::int4 a) b c) d)",
    );
}

#[test]
fn a_minus_joins_a_number_unless_it_is_cast() {
    check("-1", "-1");
    check("- -1.5", "1.5");
    check("-0x10", "-16");
    check("-1::int", "(- (::int4 1))");
}

#[test]
fn syntax_that_stands_for_a_call_becomes_one() {
    check("a NOT LIKE b ESCAPE c", "(!~~ a (like_escape b c))");
    check("a SIMILAR TO b", "(~ a (similar_to_escape b))");
    check("TRIM(LEADING a FROM b)", "(ltrim b a)");
    check("POSITION(a IN b)", "(position b a)");
    check("SUBSTRING(a FOR b)", "(substring a 1 (::int4 b))");
    check("EXTRACT(YEAR FROM a)", "(extract 'year' a)");
    check("N'a'", "(::bpchar 'a')");
    check("a IN ((SELECT 1))", "(=any a)");
}

#[test]
fn a_keyword_is_a_name_once_it_is_quoted_or_qualified() {
    check("coalesce(a, b)", "(COALESCE a b)");
    check("\"coalesce\"(a, b)", "(coalesce a b)");
    check("user", "USER");
    check("t.user", "t.user");
    check("a::float(24)", "(::float4 a)");
    check("a::\"int\"", "(::named a)");
    check("(A).U&\"\\0042\"", "(.B a)");
}

#[test]
fn a_long_chain_is_flat_or_unread() {
    let conditions = select(&format!("SELECT {}", ["a = 1"; 1000].join(" OR ")));
    let condition = &conditions.targets[0].value;
    assert!(matches!(&condition.kind, ExprKind::Or(all) if all.len() == 1000));
    assert!(!outline(condition).contains("Unread"));

    let sum = select(&format!("SELECT {}", ["a"; 400].join(" + ")));
    assert!(outline(&sum.targets[0].value).contains("Unread"));
}

#[test]
fn the_clauses_around_a_set_operation_belong_to_all_of_it() {
    let query = query("WITH w AS (SELECT 1) TABLE w INTERSECT TABLE w UNION TABLE w ORDER BY 1");
    assert!(query.with.is_some());
    assert_eq!(query.order_by.len(), 1);
    let QueryBody::SetOperation { first, rest } = query.body else {
        panic!("not a set operation");
    };
    assert!(first.with.is_none());
    assert!(matches!(first.body, QueryBody::SetOperation { .. }));
    assert!(matches!(rest[..], [(SetOperator::Union, _)]));
}

#[test]
fn only_a_join_that_awaits_its_condition_nests() {
    assert_eq!(join_count("a CROSS JOIN b JOIN c ON true"), 2);
    assert_eq!(join_count("a NATURAL JOIN b NATURAL JOIN c"), 2);
    assert_eq!(join_count("a JOIN b JOIN c ON true ON true"), 1);
}

fn join_count(from: &str) -> usize {
    match &select(&format!("SELECT FROM {from}")).from[0].kind {
        FromKind::Join { rest, .. } => rest.len(),
        other => panic!("not a join: {other:?}"),
    }
}

fn with_code<T>(sql: &str, inspect: impl FnOnce(&Code) -> T) -> T {
    match statement(sql).kind {
        StatementKind::Do(body) => inspect(&body.code),
        other => panic!("not a DO: {other:?}"),
    }
}

#[test]
fn into_is_taken_out_of_a_query_and_ranges_point_through_quotes() {
    let sql = "DO 'BEGIN SELECT ''x'', b INTO STRICT p, q FROM t; END'";
    with_code(sql, |code| {
        let Code::Procedural(program) = code else {
            panic!("not a program: {code:?}");
        };
        let CommandKind::Run { source, into } = &program.block.commands[0].kind else {
            panic!("not SQL");
        };
        assert!(
            matches!(source, RowSource::Static(it) if matches!(it.kind, StatementKind::Query(_)))
        );
        let targets: Vec<_> = into.iter().map(|it| &sql[it.name.range.clone()]).collect();
        assert_eq!(targets, ["p", "q"]);
    });
}

fn is_malformed(commands: &str) -> bool {
    let sql = format!("DO $$ BEGIN {commands} END $$");
    with_code(&sql, |code| matches!(code, Code::Malformed { .. }))
}

#[test]
fn a_body_is_malformed_only_if_the_server_refuses_it() {
    assert!(is_malformed("IF true THEN NULL;"));
    assert!(is_malformed("NULL"));
    assert!(is_malformed("SELEC 1;"));
    assert!(is_malformed("x := 1 +;"));
    assert!(!is_malformed("PERFORM 1 FROM t GROUP BY cube;"));
    assert!(!is_malformed("ALTER INDEX i OWNER TO r;"));
    assert!(!is_malformed("x := ((SELECT 1) LIMIT 1);"));
    assert!(!is_malformed(
        "INSERT INTO t VALUES (1) RETURNING a INTO x;"
    ));
}

fn versions(sql: &str) -> Vec<u32> {
    statement(sql).features.iter().map(|it| it.since).collect()
}

#[test]
fn features_are_what_an_older_server_cannot_read() {
    assert_eq!(versions("SELECT 1_000 FROM (SELECT 1)"), [16, 16]);
    assert_eq!(versions("SELECT json_value(a, b RETURNING int)"), [17]);
    assert_eq!(versions("ALTER OPERATOR + (a, b) SET (hashes)"), [17]);
    assert_eq!(versions("DO $$ BEGIN PERFORM a IS JSON; END $$"), [16]);
    assert!(versions("SELECT json_value(a, b) FROM (SELECT 1) t").is_empty());
}

#[test]
fn features_are_listed_wherever_the_server_compiles_them() {
    let in_block = |commands: &str| versions(&format!("DO $$ BEGIN {commands} END $$"));
    assert_eq!(in_block("IF a THEN PERFORM a IS JSON; END IF;"), [16]);
    assert_eq!(in_block("EXCEPTION WHEN others THEN PERFORM 0x1;"), [16]);
    assert!(in_block("EXECUTE 'SELECT a IS JSON';").is_empty());

    with_code("DO $$ BEGIN EXECUTE 'SELECT 0x1'; END $$", |code| {
        let tree = format!("{code:?}");
        assert!(tree.contains("Select"));
        assert!(!tree.contains("since"));
    });
}

fn special_type(expression: &str) -> &'static str {
    let select = select(&format!("SELECT {expression}"));
    let ExprKind::Special(special) = &select.targets[0].value.kind else {
        panic!("not special syntax: {expression}");
    };
    match &special.ty.kind {
        TypeNameKind::Keyword(name) => name,
        TypeNameKind::TypeOf(parts) if parts.is_empty() => "unknown",
        other => panic!("not a built-in type: {other:?}"),
    }
}

#[test]
fn a_json_constructor_is_jsonb_if_an_argument_is() {
    assert_eq!(special_type("JSON_ARRAY(a, b::jsonb)"), "jsonb");
    assert_eq!(
        special_type("JSON_OBJECT('a': JSON_QUERY(b, '$'))"),
        "jsonb"
    );
    assert_eq!(special_type("JSON_ARRAY(1, b::jsonb[])"), "json");
    assert_eq!(special_type("JSON_ARRAYAGG(1 ORDER BY b::jsonb)"), "json");
    assert_eq!(special_type("JSON_OBJECT('a': b)"), "unknown");
}

#[test]
fn updating_an_extension_is_tuning() {
    for sql in [
        "ALTER EXTENSION e UPDATE",
        "ALTER EXTENSION e UPDATE TO '2'",
    ] {
        let StatementKind::Alter(alter) = statement(sql).kind else {
            panic!("not an ALTER: {sql}");
        };
        assert!(matches!(alter.actions[..], [(Action::Tune, _)]));
    }
}
