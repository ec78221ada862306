//! Syntax that PostgreSQL 13 lacks.
//!
//! Syntax that an older server reads in some other way is left out: to it `json_value(a, b)` is a
//! call of a function that the user may have made.

use squawk_syntax::{SyntaxKind as K, SyntaxNode};

use super::Lowerer;
use super::operators::is_json_test;
use super::syntax::{Parts, as_query, is_expression};
use crate::ast::Feature;

/// A name for a message, and the first major version.
type Since = (&'static str, u32);

impl Lowerer {
    /// Lists the features in a tree that has just been parsed.
    pub(super) fn find_features(&mut self, root: &SyntaxNode) {
        for node in root.descendants() {
            let feature = always_new(node.kind())
                .or_else(|| in_query(&node))
                .or_else(|| in_definition(&node))
                .or_else(|| in_json(&node));
            if let Some((name, since)) = feature {
                let range = self.range(&node);
                self.features.push(Feature { name, since, range });
            }
        }
    }
}

/// The kinds of node that are new wherever they stand.
fn always_new(kind: K) -> Option<Since> {
    Some(match kind {
        K::ATOMIC_BODY => ("`BEGIN ATOMIC`", 14),
        K::SEARCH_CLAUSE => ("`SEARCH`", 14),
        K::CYCLE_CLAUSE => ("`CYCLE`", 14),
        K::COMPRESSION_METHOD | K::SET_COMPRESSION => ("`COMPRESSION`", 14),
        K::PROPERTY_COMPRESSION => ("`COMPRESSION`", 14),
        K::DETACH_CONCURRENTLY => ("`DETACH PARTITION … CONCURRENTLY`", 14),
        K::DETACH_FINALIZE => ("`DETACH PARTITION … FINALIZE`", 14),
        K::SUBSTRING_SIMILAR_ESCAPE => ("`SUBSTRING(… SIMILAR …)`", 14),
        K::ASENSITIVE => ("`ASENSITIVE`", 14),
        K::REINDEX_OPTION_CONCURRENTLY => ("`REINDEX (CONCURRENTLY)`", 14),
        K::REINDEX_OPTION_TABLESPACE => ("`REINDEX (TABLESPACE …)`", 14),
        K::ADD_PUBLICATION => ("`ALTER SUBSCRIPTION … ADD PUBLICATION`", 14),
        K::DROP_SUBSCRIPTION_PUBLICATION => ("`ALTER SUBSCRIPTION … DROP PUBLICATION`", 14),
        K::MERGE => ("`MERGE`", 15),
        K::NULLS_DISTINCT => ("`NULLS DISTINCT`", 15),
        K::NULLS_NOT_DISTINCT => ("`NULLS NOT DISTINCT`", 15),
        K::PUBLICATION_OBJECT_TABLES_IN_SCHEMA => ("`TABLES IN SCHEMA`", 15),
        K::PRIVILEGE_PARAMETER => ("a privilege `ON PARAMETER`", 15),
        K::REFRESH_COLLATION_VERSION => ("`REFRESH COLLATION VERSION`", 15),
        K::SKIP_SUBSCRIPTION => ("`ALTER SUBSCRIPTION … SKIP`", 15),
        K::STORAGE => ("`STORAGE` in a column's definition", 16),
        K::INHERIT_OPTION_FOR => ("`REVOKE INHERIT OPTION`", 16),
        K::SET_OPTION_FOR => ("`REVOKE SET OPTION`", 16),
        K::INDENT | K::NO_INDENT => ("`XMLSERIALIZE(… INDENT)`", 16),
        _ if is_json_test(kind) => ("`IS JSON`", 16),
        K::JSON_TABLE => ("`JSON_TABLE`", 17),
        K::MERGE_WHEN_NOT_MATCHED_SOURCE => ("`WHEN NOT MATCHED BY SOURCE`", 17),
        K::BY_TARGET => ("`WHEN NOT MATCHED BY TARGET`", 17),
        K::SET_EXPRESSION => ("`SET EXPRESSION`", 17),
        K::AT_LOCAL => ("`AT LOCAL`", 17),
        K::WITHOUT_OVERLAPS => ("`WITHOUT OVERLAPS`", 18),
        K::PERIOD_COLUMN => ("`PERIOD` in a foreign key", 18),
        K::ENFORCED => ("`ENFORCED`", 18),
        K::NOT_ENFORCED => ("`NOT ENFORCED`", 18),
        K::RETURNING_OPTION_LIST => ("`RETURNING WITH`", 18),
        K::PRIVILEGE_TARGET_LARGE_OBJECTS => ("default privileges `ON LARGE OBJECTS`", 18),
        K::IGNORE_NULLS => ("`IGNORE NULLS`", 19),
        K::RESPECT_NULLS => ("`RESPECT NULLS`", 19),
        K::FOR_PORTION_OF => ("`FOR PORTION OF`", 19),
        K::CONFLICT_DO_SELECT => ("`ON CONFLICT DO SELECT`", 19),
        K::MERGE_PARTITIONS => ("`MERGE PARTITIONS`", 19),
        K::SPLIT_PARTITION => ("`SPLIT PARTITION`", 19),
        K::REPACK => ("`REPACK`", 19),
        K::GRAPH_TABLE_FN => ("`GRAPH_TABLE`", 19),
        K::PROPERTY_GRAPH | K::PROPERTY_GRAPH_REF => ("a property graph", 19),
        K::JSON_TABLE_PLAN_CLAUSE => ("`PLAN` in `JSON_TABLE`", 19),
        K::CHECKPOINT_OPTION_LIST => ("`CHECKPOINT` with options", 19),
        K::ALL_PUBLICATION_SEQUENCES => ("`ALL SEQUENCES` in a publication", 19),
        K::EXCEPT_TABLE_CLAUSE => ("`EXCEPT` in a publication", 19),
        K::SET_ALL_PUBLICATION_OBJECT_LIST => ("`ALTER PUBLICATION … SET ALL`", 19),
        K::OPTION_CONNECTION | K::OPTION_NO_CONNECTION => ("a wrapper's `CONNECTION`", 19),
        _ => return None,
    })
}

fn in_query(node: &SyntaxNode) -> Option<Since> {
    Some(match node.kind() {
        K::GROUP_BY_CLAUSE if !node.has(K::GROUP_BY_LIST) => ("`GROUP BY ALL`", 19),
        K::GROUP_BY_CLAUSE if node.has(K::DISTINCT) => ("`GROUP BY DISTINCT`", 14),
        K::GROUP_BY_CLAUSE if node.has(K::ALL) => ("`GROUP BY ALL`", 14),
        K::REQUIRED_AS_ALIAS if is_in(node, K::JOIN_USING_CLAUSE) => ("`USING (…) AS`", 14),
        K::AS_NAME if is_bare_keyword(node) => ("a keyword as an alias without `AS`", 14),
        K::PAREN_FROM_ITEM if is_unnamed_subquery(node) => {
            ("a subquery in `FROM` with no alias", 16)
        }
        K::NAMED_ARG if is_in(node, K::SUBSTRING_EXPRS) || is_in(node, K::OVERLAY_EXPRS) => {
            ("a named argument of `SUBSTRING` or `OVERLAY`", 14)
        }
        K::LITERAL => return in_number(node),
        K::NAME_REF if is_system_user(node) => ("`SYSTEM_USER`", 16),
        K::RETURNING_CLAUSE if is_in(node, K::MERGE) => ("`MERGE … RETURNING`", 17),
        K::WITH_TABLE if node.has(K::MERGE) => ("`MERGE` in `WITH`", 17),
        _ => return None,
    })
}

fn in_number(literal: &SyntaxNode) -> Option<Since> {
    let token = literal.first_token()?;
    if !matches!(token.kind(), K::INT_NUMBER | K::NUMERIC_NUMBER) {
        return None;
    }
    match token.text().as_bytes() {
        [b'0', b'x' | b'X' | b'o' | b'O' | b'b' | b'B', ..] => {
            Some(("a hexadecimal, octal or binary number", 16))
        }
        digits if digits.contains(&b'_') => Some(("a number with underscores", 16)),
        _ => None,
    }
}

fn in_definition(node: &SyntaxNode) -> Option<Since> {
    Some(match node.kind() {
        K::OR_REPLACE if is_in(node, K::CREATE_TRIGGER) => ("`CREATE OR REPLACE TRIGGER`", 14),
        K::RETURN_STMT if !is_in(node, K::ATOMIC_BODY) => ("`RETURN` as a routine's body", 14),
        K::PARAM_OUT if node.ancestors().nth(3)?.kind() == K::CREATE_PROCEDURE => {
            ("an `OUT` parameter of a procedure", 14)
        }
        K::ROLE_REF_CURRENT_ROLE => ("`CURRENT_ROLE` as a role's name", 14),
        K::GRANTED_BY_CLAUSE if node.parent()?.has(K::ON_PRIVILEGE_OBJECTS_CLAUSE) => {
            ("`GRANTED BY` for a privilege", 14)
        }
        K::OPTION_ITEM_LIST if is_in(node, K::CLUSTER) => ("`CLUSTER` with options", 14),
        K::STATISTICS_ON_CLAUSE if node.children().any(|key| key.kind() != K::NAME_REF) => {
            ("statistics on an expression", 14)
        }
        K::SET_NULL_COLUMNS | K::SET_DEFAULT_COLUMNS if node.has(K::COLUMN_REF_LIST) => {
            ("a list of columns in `ON DELETE SET`", 15)
        }
        K::UNLOGGED if is_in(node, K::CREATE_SEQUENCE) => ("an unlogged sequence", 15),
        K::SET_LOGGED | K::SET_UNLOGGED if is_in(node, K::ALTER_SEQUENCE) => {
            ("`ALTER SEQUENCE … SET LOGGED` or `UNLOGGED`", 15)
        }
        K::SET_ACCESS_METHOD if node.has(K::DEFAULT_KW) => ("`SET ACCESS METHOD DEFAULT`", 17),
        K::SET_ACCESS_METHOD => ("`SET ACCESS METHOD`", 15),
        K::COLUMN_REF_LIST if is_in(node, K::PUBLICATION_OBJECT_TABLE) => {
            ("a list of columns in a publication", 15)
        }
        K::WHERE_CONDITION_CLAUSE if is_in(node, K::PUBLICATION_OBJECT_TABLE) => {
            ("`WHERE` in a publication", 15)
        }
        K::PUBLICATION_OBJECT_TABLE if node.has(K::TABLE_KW) && node.prev_sibling().is_some() => {
            ("a repeated `TABLE` in a publication", 15)
        }
        K::OPTION_LOGGED | K::OPTION_UNLOGGED => ("`LOGGED` or `UNLOGGED` as an option", 15),
        K::REVOKE_COMMAND if is_maintain_privilege(node) => ("the privilege `MAINTAIN`", 17),
        K::ATTRIBUTE_OPTION
            if !node.has(K::EQ) && node.ancestors().nth(3)?.kind() == K::ALTER_OPERATOR =>
        {
            ("an operator's option with no value", 17)
        }
        K::CREATE_STATISTICS if !node.has(K::STATISTICS) => ("statistics with no name", 16),
        K::STORAGE_MODE if node.has(K::DEFAULT_KW) => ("`STORAGE DEFAULT`", 16),
        K::GRANT_ROLE_OPTION if !node.compact_text().eq_ignore_ascii_case("adminoption") => {
            ("this option of a granted role", 16)
        }
        K::REINDEX_TARGET_DATABASE | K::REINDEX_TARGET_SYSTEM if !node.has(K::DATABASE_REF) => {
            ("`REINDEX` with no name", 16)
        }
        K::SET_STATISTICS if node.has(K::DEFAULT_KW) => ("`SET STATISTICS DEFAULT`", 17),
        K::NOT_NULL_CONSTRAINT => return in_not_null(node),
        K::GENERATED_STORED if !node.has(K::STORED) => ("a virtual generated column", 18),
        K::INHERIT | K::NO_INHERIT if is_in(node, K::ALTER_CONSTRAINT) => {
            ("`ALTER CONSTRAINT … INHERIT`", 18)
        }
        K::TABLE_RELATION_NAME if is_in(node, K::TABLE_AND_COLUMNS) && node.has(K::ONLY_KW) => {
            ("`ONLY` in `VACUUM` or `ANALYZE`", 18)
        }
        K::COPY_LEGACY_OPTION if node.has(K::JSON_KW) => ("`COPY … JSON`", 19),
        K::SERVER_CLAUSE if is_in(node, K::CREATE_SUBSCRIPTION) => {
            ("a subscription to a `SERVER`", 19)
        }
        K::CREATE_AGGREGATE
        | K::CREATE_COLLATION
        | K::CREATE_DOMAIN
        | K::CREATE_FUNCTION
        | K::CREATE_OPERATOR
        | K::CREATE_PROCEDURE
        | K::CREATE_TYPE
        | K::CREATE_TEXT_SEARCH_CONFIGURATION
        | K::CREATE_TEXT_SEARCH_DICTIONARY
        | K::CREATE_TEXT_SEARCH_PARSER
        | K::CREATE_TEXT_SEARCH_TEMPLATE
            if is_in(node, K::CREATE_SCHEMA) =>
        {
            ("this statement inside `CREATE SCHEMA`", 19)
        }
        _ => return None,
    })
}

fn in_not_null(constraint: &SyntaxNode) -> Option<Since> {
    if constraint.has(K::COLUMN_NAME_REF)
        && !is_in(constraint, K::COLUMN)
        && !is_in(constraint, K::ADD_COLUMN)
    {
        Some(("`NOT NULL` as a table's constraint", 18))
    } else if constraint.has(K::NO_INHERIT) {
        Some(("`NOT NULL NO INHERIT`", 18))
    } else if is_in(constraint, K::ADD_CONSTRAINT) {
        Some(("`ALTER DOMAIN … ADD NOT NULL`", 17))
    } else {
        None
    }
}

/// SQL/JSON syntax that is more than a list of arguments.
fn in_json(node: &SyntaxNode) -> Option<Since> {
    let since = match node.kind() {
        K::JSON_OBJECT_FN => ("`JSON_OBJECT` with keys and values", 16),
        K::JSON_OBJECT_AGG_FN => ("`JSON_OBJECTAGG`", 16),
        K::JSON_ARRAY_FN => ("`JSON_ARRAY`", 16),
        K::JSON_ARRAY_AGG_FN => ("`JSON_ARRAYAGG`", 16),
        K::JSON_FN => ("`JSON(…)` with options", 17),
        K::JSON_SERIALIZE_FN => ("`JSON_SERIALIZE`", 17),
        K::JSON_EXISTS_FN => ("`JSON_EXISTS`", 17),
        K::JSON_QUERY_FN => ("`JSON_QUERY`", 17),
        K::JSON_VALUE_FN => ("`JSON_VALUE`", 17),
        _ => return None,
    };
    let has_clause = node.children().any(|part| match part.kind() {
        K::JSON_EXPR_FORMAT | K::JSON_VALUE_EXPR => part.has(K::JSON_FORMAT_CLAUSE),
        K::NAMED_ARG | K::ORDER_BY_CLAUSE => false,
        kind => !is_expression(kind),
    });
    if has_clause { Some(since) } else { None }
}

fn is_in(node: &SyntaxNode, parent: K) -> bool {
    node.parent().is_some_and(|node| node.kind() == parent)
}

/// Whether an item of a `GRANT` or a `REVOKE` is `MAINTAIN`, and no role of that name.
fn is_maintain_privilege(item: &SyntaxNode) -> bool {
    let statement = item.ancestors().nth(2);
    item.compact_text().eq_ignore_ascii_case("maintain")
        && statement.is_some_and(|statement| {
            statement.has(K::ON_KW) || statement.has(K::ON_PRIVILEGE_OBJECTS_CLAUSE)
        })
}

fn is_system_user(name: &SyntaxNode) -> bool {
    name.has(K::SYSTEM_USER_KW) && !is_in(name, K::FIELD_EXPR) && !is_in(name, K::CALL_EXPR)
}

fn is_unnamed_subquery(item: &SyntaxNode) -> bool {
    !item.has(K::FROM_ALIAS) && item.first_child().is_some_and(|it| as_query(&it).is_some())
}

/// Whether an alias with no `AS` is one of the keywords of PostgreSQL 13 that are common names.
fn is_bare_keyword(alias: &SyntaxNode) -> bool {
    const KEYWORDS: [&str; 16] = [
        "action", "comment", "content", "data", "key", "label", "language", "level", "name",
        "owner", "role", "schema", "text", "type", "value", "version",
    ];
    let first = alias.first_token();
    first.is_some_and(|token| {
        KEYWORDS
            .iter()
            .any(|it| token.text().eq_ignore_ascii_case(it))
    })
}
