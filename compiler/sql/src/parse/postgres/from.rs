//! The items of `FROM`, and joins.

use squawk_syntax::ast::{self as squawk, AstNode};
use squawk_syntax::{SyntaxKind as K, SyntaxNode};

use super::Lowerer;
use super::calls::value_keyword;
use super::names::keyword_type;
use super::syntax::{Parts, as_query};
use crate::ast::{AliasColumn, FromFunction, FromItem, FromKind, Join, JoinCondition};

pub(super) fn is_source(kind: K) -> bool {
    kind == K::JOIN_EXPR || squawk::FromItem::can_cast(kind)
}

impl Lowerer {
    /// The items of a `FROM` or `USING` clause.
    pub(super) fn sources(&mut self, clause: &SyntaxNode) -> Vec<FromItem> {
        clause.children().map(|item| self.source(&item)).collect()
    }

    pub(super) fn source(&mut self, node: &SyntaxNode) -> FromItem {
        let mut item = FromItem {
            kind: FromKind::Unread,
            alias: None,
            columns: Vec::new(),
            range: self.range(node),
        };
        if let Some(alias) = node.child(K::FROM_ALIAS) {
            item.alias = self.ident_in(&alias, K::TABLE_ALIAS);
            match self.alias_columns(&alias) {
                Some(columns) => item.columns = columns,
                None => return item,
            }
        }
        if let Some(inner) = parenthesised_source(node) {
            let Some(inner) = self.nested(|this| Some(this.source(&inner))) else {
                return item;
            };
            if item.alias.is_none() {
                return inner;
            }
            item.kind = inner.kind;
        } else if let Some(kind) = self.nested(|this| this.source_kind(node)) {
            item.kind = kind;
        }
        item
    }

    fn alias_columns(&self, parent: &SyntaxNode) -> Option<Vec<AliasColumn>> {
        let mut nodes = parent.items(K::COLUMN_LIST);
        nodes.extend(parent.items(K::COLUMN_DEF_LIST));
        let mut columns = Vec::new();
        for node in nodes {
            columns.push(AliasColumn {
                name: self.ident(&node)?,
                ty: self.type_in(&node),
            });
        }
        Some(columns)
    }

    fn source_kind(&mut self, node: &SyntaxNode) -> Option<FromKind> {
        match node.kind() {
            K::JOIN_EXPR => self.joins(node),
            K::RELATION_FROM_ITEM => self.relation(node),
            K::PAREN_FROM_ITEM => Some(FromKind::Subquery {
                query: Box::new(self.query(&as_query(&node.first_child()?)?)),
                is_lateral: node.has(K::LATERAL_KW),
            }),
            K::FUNCTION_FROM_ITEM | K::EXPR_FROM_ITEM => Some(FromKind::Functions {
                functions: vec![self.table_function(node)?],
                has_ordinality: node.has(K::WITH_ORDINALITY),
            }),
            K::ROWS_FROM_ITEM => {
                let mut functions = Vec::new();
                for function in node.each(K::ROWS_FROM_ARG) {
                    functions.push(self.table_function(&function)?);
                }
                Some(FromKind::Functions {
                    functions,
                    has_ordinality: node.has(K::WITH_ORDINALITY),
                })
            }
            K::JSON_TABLE_FROM_ITEM => self.document("json_table", &node.first_child()?),
            K::XML_TABLE_FROM_ITEM => self.document("xmltable", &node.first_child()?),
            _ => None,
        }
    }

    fn relation(&mut self, node: &SyntaxNode) -> Option<FromKind> {
        let reference = node.child(K::RELATION_NAME_REF)?;
        let name = self.qualified(&reference)?;
        if name.qualifier.is_none()
            && let Some(value) = value_keyword(&name.last)
        {
            let function = FromFunction {
                call: self.spanning(&reference, value),
                columns: Vec::new(),
            };
            return Some(FromKind::Functions {
                functions: vec![function],
                has_ordinality: false,
            });
        }
        let mut sample = None;
        if let Some(clause) = node.child(K::TABLESAMPLE_CLAUSE) {
            let mut arguments = self.exprs_below(&clause.descend(&[K::CALL_EXPR, K::ARG_LIST])?);
            arguments.extend(self.clause(&clause, K::REPEATABLE_CLAUSE));
            sample = Some(arguments);
        }
        Some(FromKind::Table { name, sample })
    }

    fn table_function(&mut self, parent: &SyntaxNode) -> Option<FromFunction> {
        Some(FromFunction {
            call: self.expr_in(parent)?,
            columns: self.alias_columns(parent)?,
        })
    }

    fn document(&mut self, name: &'static str, table: &SyntaxNode) -> Option<FromKind> {
        let mut columns = Vec::new();
        self.document_columns(table, &mut columns)?;
        Some(FromKind::Document {
            name,
            operands: self.exprs_below(table),
            columns,
        })
    }

    /// Adds the columns of `JSON_TABLE` or `XMLTABLE`. Those of a `NESTED` path come after the
    /// others of their list, wherever it is written.
    fn document_columns(&self, parent: &SyntaxNode, columns: &mut Vec<AliasColumn>) -> Option<()> {
        let mut nodes = parent.items(K::JSON_TABLE_COLUMN_LIST);
        nodes.extend(parent.items(K::XML_TABLE_COLUMN_LIST));
        let (nested, own): (Vec<_>, Vec<_>) = nodes
            .into_iter()
            .partition(|node| node.kind() == K::JSON_TABLE_NESTED_COLUMN);
        for node in own {
            let ty = if node.has(K::ORDINALITY_KW) {
                keyword_type("int4", self.range(&node))
            } else {
                self.type_in(&node)?
            };
            columns.push(AliasColumn {
                name: self.ident_in(&node, K::COLUMN_NAME)?,
                ty: Some(ty),
            });
        }
        for node in nested {
            self.document_columns(&node, columns)?;
        }
        Some(())
    }

    fn joins(&mut self, node: &SyntaxNode) -> Option<FromKind> {
        let mut pending = Vec::new();
        let first = self.source(&unwind_joins(node.clone(), &mut pending)?);
        let mut rest = Vec::new();
        while let Some(join) = pending.pop() {
            let mut right = join.child_where(is_source)?;
            // squawk reads `a CROSS JOIN b JOIN c ON x` as `a CROSS JOIN (b JOIN c ON x)`. Only a
            // join that still awaits its condition takes the later joins as its right side.
            if join.has(K::JOIN_CROSS) || join.has(K::NATURAL_KW) {
                right = unwind_joins(right, &mut pending)?;
            }
            rest.push(Join {
                item: self.source(&right),
                condition: self.join_condition(&join)?,
                keeps_right_rows: join.has(K::JOIN_RIGHT) || join.has(K::JOIN_FULL),
            });
        }
        Some(FromKind::Join {
            first: Box::new(first),
            rest,
        })
    }

    fn join_condition(&mut self, join: &SyntaxNode) -> Option<JoinCondition> {
        if join.has(K::NATURAL_KW) {
            return Some(JoinCondition::Natural);
        }
        if let Some(using) = join.child(K::JOIN_USING_CLAUSE) {
            return Some(JoinCondition::Using {
                columns: self.idents_in(&using, K::COLUMN_REF_LIST)?,
                alias: self.ident_in(&using, K::REQUIRED_AS_ALIAS),
            });
        }
        Some(match self.clause(join, K::ON_CLAUSE) {
            Some(condition) => JoinCondition::On(condition),
            None => JoinCondition::None,
        })
    }
}

/// What `(a JOIN b)` or `ONLY (t)` has in its parentheses.
fn parenthesised_source(node: &SyntaxNode) -> Option<SyntaxNode> {
    if node.kind() != K::PAREN_FROM_ITEM {
        return None;
    }
    node.child(K::PAREN_EXPR)?.child_where(is_source)
}

/// The first item of a chain. Its joins are pushed on `pending`, the first one last.
fn unwind_joins(mut node: SyntaxNode, pending: &mut Vec<SyntaxNode>) -> Option<SyntaxNode> {
    while node.kind() == K::JOIN_EXPR {
        pending.push(node.child(K::JOIN)?);
        node = node.first_child()?;
    }
    Some(node)
}
