//! Statements on which squawk and PostgreSQL disagree.

use super::tests::statement;
use crate::ast::{SettingValue, StatementKind};
use crate::parse::grammar::is_well_formed;
use crate::parse::{Parsed, parse};
use crate::text::Engine;

#[test]
fn common_forms_that_squawk_lacks_have_a_tree() {
    for sql in [
        "ALTER INDEX IF EXISTS s.i OWNER TO r;",
        "alter index \"é\" owner /* é */ to\r\n\"é\"",
        "SET NAMES 'utf8'",
        "ALTER TABLE t ADD COLUMN c varchar(9) STORAGE PLAIN NOT NULL, ADD d text STORAGE MAIN",
        "CREATE TABLE t (a int, EXCLUDE (a DESC NULLS LAST WITH =))",
        "ALTER DEFAULT PRIVILEGES IN SCHEMA a FOR ROLE b GRANT SELECT ON TABLES TO c",
        "ALTER ROLE r SET TIME ZONE 'utc'",
        "ALTER DATABASE d RESET TIME ZONE",
        "ALTER FUNCTION f(int) SET ROLE a",
        "CREATE LOCAL TEMP VIEW v AS SELECT 1",
        "SELECT 1 FOR READ ONLY",
    ] {
        assert!(!is_well_formed(sql, Engine::Postgres), "{sql}");
        let tree = format!("{:?}", statement(sql));
        assert!(!tree.contains("Unread"), "{sql}");
    }
}

#[test]
fn rare_forms_that_squawk_lacks_are_unread() {
    for sql in [
        "COMMENT ON TYPE int[] IS 'a'",
        "DROP TYPE double precision CASCADE",
        "DROP EVENT TRIGGER a, b",
        "ALTER VIEW v OWNER TO r, SET (security_barrier)",
        "CREATE TABLE t (exclude boolean)",
        "SELECT a = ANY (b) || c",
        "SELECT ((SELECT 1) LIMIT 1)",
        "SELECT a FROM t GROUP BY cube",
        "SELECT a AT LOCAL IS NORMALIZED",
        "WITH recursive AS (SELECT 1) SELECT 1",
        "UPDATE t SET (a, b) = (VALUES (1, 2))",
    ] {
        assert!(
            matches!(statement(sql).kind, StatementKind::Unread),
            "{sql}"
        );
    }
}

#[test]
fn a_respelled_statement_keeps_its_meaning() {
    for (sql, value) in [
        ("SET role = r", SettingValue::List(vec!["r".to_owned()])),
        ("SET LOCAL ROLE TO DEFAULT", SettingValue::Default),
    ] {
        let StatementKind::Set { setting, .. } = statement(sql).kind else {
            panic!("not a SET: {sql}");
        };
        assert_eq!(setting.name, "role");
        assert_eq!(setting.value, value);
    }

    let sql = "CREATE EXTENSION e CASCADE SCHEMA s";
    let StatementKind::CreateExtension(extension) = statement(sql).kind else {
        panic!("not an extension");
    };
    assert!(extension.cascades);
    assert_eq!(&sql[extension.schema.unwrap().range], "s");

    let sql = "ALTER TABLE t ADD c text COMPRESSION lz4 NOT NULL";
    let feature = &statement(sql).features[0];
    assert_eq!(feature.since, 14);
    assert_eq!(&sql[feature.range.clone()], "COMPRESSION lz4");
}

#[test]
fn an_exclusion_keeps_its_operator_classes() {
    let sql = "ALTER TABLE t ADD EXCLUDE USING gist \
        (a WITH =, b inet_ops WITH &&, (f(c)) s.other_ops (siglen = 8) DESC WITH &&, d ASC WITH =)";
    let tree = format!("{:?}", statement(sql));
    assert_eq!(tree.matches("operator_class: Some").count(), 2, "{tree}");
    for class in ["inet_ops", "other_ops"] {
        let start = sql.find(class).unwrap();
        assert!(tree.contains(&format!("{start}..{}", start + class.len())));
    }
}

#[test]
fn each_word_that_may_follow_is_has_a_tree() {
    for word in [
        "NULL",
        "NOT TRUE",
        "FALSE",
        "UNKNOWN",
        "DOCUMENT",
        "NFC NORMALIZED",
    ] {
        let kind = statement(&format!("SELECT a IS {word}")).kind;
        assert!(matches!(kind, StatementKind::Query(_)), "{word}");
    }
}

#[test]
fn a_mistake_beside_a_gap_or_a_missing_part_is_an_error() {
    for (sql, place) in [
        ("ALTER TABLE t ADD c text STORAGE PLAIN DEFAULT 1 2", "2"),
        ("CREATE EXTENSION e CASCADE SCHEMA s t", "t"),
        ("DROP TYPE a b", "b"),
        ("DROP TABLE IF EXISTS", "EXISTS"),
        ("DROP TABLE;", ";"),
        ("SELECT a IS NFC", "NFC"),
        ("MERGE INTO t USING ON a WHEN MATCHED THEN DELETE", "ON"),
        (
            "MERGE INTO t USING u ON a WHEN NOT MATCHED THEN INSERT VALUES (1), (2)",
            "(",
        ),
    ] {
        let Parsed::Malformed(error) = parse(sql, Engine::Postgres) else {
            panic!("not malformed: {sql}");
        };
        assert_eq!(&sql[error.range], place, "{sql}");
    }
}
