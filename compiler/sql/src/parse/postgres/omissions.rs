//! Where squawk accepts SQL that PostgreSQL's grammar refuses, mostly for want of a required part.

use squawk_syntax::{SyntaxKind as K, SyntaxNode};

use super::syntax::Parts;

/// The byte at which the server stops, and what it wants there.
pub(super) fn find_omission(root: &SyntaxNode) -> Option<(usize, &'static str)> {
    root.descendants().find_map(|node| omission_in(&node))
}

fn omission_in(node: &SyntaxNode) -> Option<(usize, &'static str)> {
    Some(match node.kind() {
        K::DROP_TABLE if !node.has(K::TABLE_NAME_REF) => (end(node), "expected a table's name"),
        K::USING_ON_CLAUSE if node.first_child()?.kind() == K::ON_CLAUSE => {
            (start(&node.first_child()?), "expected a table or a query")
        }
        K::MERGE_INSERT if node.parent()?.kind() == K::MERGE_WHEN_MATCHED => {
            (start(node), "expected UPDATE, DELETE or DO NOTHING")
        }
        K::MERGE_INSERT => {
            let rows = node.descend(&[K::VALUES, K::ROW_LIST])?;
            let second = rows.children().nth(1)?;
            (start(&second), "expected only one row in MERGE")
        }
        K::BIN_EXPR if node.has(K::IS_KW) || node.has(K::IS_NOT) => {
            let tested = node.last_child()?;
            let word = tested.first_token()?.kind();
            if matches!(
                word,
                K::NULL_KW | K::TRUE_KW | K::FALSE_KW | K::UNKNOWN_KW | K::DOCUMENT_KW
            ) {
                return None;
            }
            (start(&tested), "expected NULL, TRUE, FALSE or another test")
        }
        _ => return None,
    })
}

fn start(node: &SyntaxNode) -> usize {
    node.text_range().start().into()
}

fn end(node: &SyntaxNode) -> usize {
    node.text_range().end().into()
}
