//! Picks the lowering for each kind of statement.

use squawk_syntax::{SyntaxKind as K, SyntaxNode};

use super::Lowerer;
use super::queries::into_clause;
use super::subjects::{altered_subject, created_subject, dropped_subject};
use super::syntax::{is_query, statement_nodes};
use crate::ast::{Statement, StatementKind};

impl Lowerer {
    pub(super) fn statement(&mut self, node: &SyntaxNode) -> Statement {
        let kind = self.nested(|this| this.statement_kind(node));
        Statement {
            kind: kind.unwrap_or(StatementKind::Unread),
            features: Vec::new(),
            range: self.range(node),
        }
    }

    /// The statements among a node's children.
    pub(super) fn statements_in(&mut self, parent: &SyntaxNode) -> Vec<Statement> {
        let nodes = statement_nodes(parent);
        nodes.map(|node| self.statement(&node)).collect()
    }

    fn statement_kind(&mut self, node: &SyntaxNode) -> Option<StatementKind> {
        use StatementKind as S;
        Some(match node.kind() {
            kind if is_query(kind) => match into_clause(node) {
                Some(into) => S::CreateFromQuery(Box::new(self.select_into(node, &into)?)),
                None => S::Query(Box::new(self.query(node))),
            },
            K::CREATE_TABLE | K::CREATE_FOREIGN_TABLE => {
                S::CreateTable(Box::new(self.create_table(node)?))
            }
            K::CREATE_TABLE_AS | K::CREATE_VIEW | K::CREATE_MATERIALIZED_VIEW => {
                S::CreateFromQuery(Box::new(self.create_from_query(node)?))
            }
            K::CREATE_INDEX => S::CreateIndex(Box::new(self.create_index(node)?)),
            K::CREATE_SEQUENCE => S::CreateSequence(Box::new(self.create_sequence(node)?)),
            K::CREATE_TYPE => S::CreateType(Box::new(self.create_type(node)?)),
            K::CREATE_DOMAIN => S::CreateType(Box::new(self.create_domain(node)?)),
            K::CREATE_FUNCTION | K::CREATE_PROCEDURE => {
                S::CreateRoutine(Box::new(self.create_routine(node)?))
            }
            K::CREATE_AGGREGATE => S::CreateAggregate(Box::new(self.create_aggregate(node)?)),
            K::CREATE_OPERATOR => S::CreateOperator(Box::new(self.create_operator(node)?)),
            K::CREATE_CAST => S::CreateCast(Box::new(self.create_cast(node)?)),
            K::CREATE_TRIGGER => S::CreateTrigger(Box::new(self.create_trigger(node)?)),
            K::CREATE_POLICY => S::CreatePolicy(Box::new(self.create_policy(node)?)),
            K::CREATE_RULE => S::CreateRule(Box::new(self.create_rule(node)?)),
            K::CREATE_SCHEMA => S::CreateSchema(Box::new(self.create_schema(node)?)),
            K::CREATE_EXTENSION => S::CreateExtension(self.create_extension(node)?),
            K::RETURN_STMT => self.return_statement(node)?,
            K::DO => S::Do(self.do_block(node)?),
            kind if let Some(subject) = created_subject(kind) => {
                S::CreateOther(Box::new(self.create_other(node, subject)?))
            }
            kind if let Some(subject) = altered_subject(kind) => self.alter(node, subject)?,
            kind if let Some(subject) = dropped_subject(kind) => {
                S::Drop(self.drop_objects(node, subject)?)
            }
            _ => self.utility_statement(node)?,
        })
    }
}
