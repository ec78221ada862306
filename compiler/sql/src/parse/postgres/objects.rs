//! References to objects, `DROP`, and the making of objects that planc knows only by name.

use squawk_syntax::{SyntaxKind as K, SyntaxNode};

use super::Lowerer;
use super::names::{resolve_type_keyword, synthetic, unqualified};
use super::subjects::{Subject, named_subject};
use super::syntax::{Parts, is_type};
use crate::ast::{
    CreateOther, DropObjects, Ident, Mode, ObjectKind, ObjectName, Parameter, Qualified, TypeName,
};

impl Lowerer {
    /// The objects that the children of a node name.
    pub(super) fn objects(
        &mut self,
        parent: &SyntaxNode,
        (kind, name): Subject,
    ) -> Option<Vec<ObjectName>> {
        let list = parent.child_where(|kind| {
            matches!(
                kind,
                K::FUNCTION_SIG_LIST | K::PROCEDURE_SIG_LIST | K::ROUTINE_SIG_LIST | K::OP_SIG_LIST
            )
        });
        let mut objects = Vec::new();
        for node in list.as_ref().unwrap_or(parent).each(name) {
            let mut object = self.object(kind, &node)?;
            if matches!(
                kind,
                ObjectKind::Trigger
                    | ObjectKind::Policy
                    | ObjectKind::Rule
                    | ObjectKind::Constraint
            ) {
                let owner = node.next_sibling()?;
                if owner.kind() == K::DOMAIN_REF {
                    object.kind = ObjectKind::DomainConstraint;
                }
                object.owner = Some(self.qualified(&owner)?);
            }
            objects.push(object);
        }
        if objects.is_empty() {
            return None;
        }
        Some(objects)
    }

    /// The object that a name or a signature refers to.
    pub(super) fn object(&mut self, kind: ObjectKind, node: &SyntaxNode) -> Option<ObjectName> {
        let name = match kind {
            ObjectKind::Cast => unqualified(synthetic("", self.range(node))),
            ObjectKind::Operator => self.operator_name(&node.first_child()?),
            ObjectKind::Type | ObjectKind::Domain => resolve_type_keyword(self.qualified(node)?),
            _ => self.qualified(node)?,
        };
        let mut object = object_named(kind, name);
        if matches!(kind, ObjectKind::Cast | ObjectKind::Operator) {
            object.parameters = Some(self.operand_types(node)?);
        } else if node.has(K::PARAM_LIST) {
            object.parameters = Some(self.parameters(node)?);
        }
        Some(object)
    }

    /// The types in the signature of a cast or an operator, without any `NONE`.
    fn operand_types(&self, signature: &SyntaxNode) -> Option<Vec<Parameter>> {
        let mut parameters = Vec::new();
        for node in signature.children().filter(|it| is_type(it.kind())) {
            let ty = self.type_name(&node)?;
            if node.first_token()?.kind() != K::NONE_KW {
                parameters.push(input(ty));
            }
        }
        Some(parameters)
    }

    /// The objects in a clause such as `TABLE t` of `COMMENT ON`, or `SEQUENCE a, b` of `GRANT`.
    pub(super) fn named_objects(&mut self, clause: &SyntaxNode) -> Option<Vec<ObjectName>> {
        match clause.kind() {
            K::OBJECT_COLUMN => {
                let (table, column) = self.column_path(clause)?;
                let mut object = object_named(ObjectKind::Column, unqualified(column));
                object.owner = Some(table);
                Some(vec![object])
            }
            K::OBJECT_OPERATOR => Some(vec![self.object(ObjectKind::Operator, clause)?]),
            K::OBJECT_TRANSFORM => self.mentioned_objects(clause),
            K::OBJECT_LARGE_OBJECT | K::PRIVILEGE_LARGE_OBJECT | K::PRIVILEGE_PARAMETER => {
                Some(Vec::new())
            }
            kind => self.objects(clause, named_subject(kind)?),
        }
    }

    /// The table and the column in `table.column`.
    pub(super) fn column_path(&self, node: &SyntaxNode) -> Option<(Qualified, Ident)> {
        let mut parts = self.parts(node)?;
        let column = parts.pop()?;
        Some((Qualified::from_parts(parts)?, column))
    }

    /// The tables, with their columns, and the functions that are named anywhere below a node.
    pub(super) fn mentioned_objects(&mut self, parent: &SyntaxNode) -> Option<Vec<ObjectName>> {
        let mut objects = Vec::new();
        let mut pending: Vec<_> = parent.children().collect();
        pending.reverse();
        while let Some(node) = pending.pop() {
            match node.kind() {
                K::TABLE_NAME_REF | K::RELATION_NAME_REF | K::TABLE_RELATION_NAME => {
                    let mut table = self.object(ObjectKind::Relation, &node)?;
                    table.columns = self.columns_beside(&node)?;
                    objects.push(table);
                }
                K::FUNCTION_SIG | K::FUNCTION_NAME_REF => {
                    objects.push(self.object(ObjectKind::Function, &node)?);
                }
                _ => {
                    let start = pending.len();
                    pending.extend(node.children());
                    pending[start..].reverse();
                }
            }
        }
        Some(objects)
    }

    /// The columns in the list after a table's name, and in a publication's row filter.
    fn columns_beside(&self, table: &SyntaxNode) -> Option<Vec<Ident>> {
        let parent = table.parent()?;
        let mut columns = self.idents_in(&parent, K::COLUMN_REF_LIST)?;
        if let Some(filter) = parent.child(K::WHERE_CONDITION_CLAUSE) {
            columns.extend(self.bare_columns(&filter));
        }
        Some(columns)
    }

    /// The unqualified columns in the expressions below a node.
    fn bare_columns(&self, parent: &SyntaxNode) -> Vec<Ident> {
        let mut columns = Vec::new();
        for node in parent.descendants() {
            let context = node.parent().map(|parent| parent.kind());
            if node.kind() == K::NAME_REF
                && !matches!(context, Some(K::CALL_EXPR | K::FIELD_EXPR))
                && node.first_token().is_some_and(|it| it.kind() == K::IDENT)
            {
                columns.extend(self.word(&node));
            }
        }
        columns
    }

    pub(super) fn drop_objects(
        &mut self,
        node: &SyntaxNode,
        subject: Subject,
    ) -> Option<DropObjects> {
        Some(DropObjects {
            objects: self.objects(node, subject)?,
            if_exists: node.has(K::IF_EXISTS),
            cascades: node.has(K::CASCADE),
            is_concurrent: node.has(K::CONCURRENTLY_KW),
        })
    }

    pub(super) fn create_other(
        &mut self,
        node: &SyntaxNode,
        (kind, name): Subject,
    ) -> Option<CreateOther> {
        let mut uses = self.mentioned_objects(node)?;
        if let Some(keys) = node.child(K::STATISTICS_ON_CLAUSE) {
            uses.first_mut()?.columns = self.bare_columns(&keys);
        }
        if let Some(call) = node.child(K::CALL_EXPR) {
            let function = Qualified::from_parts(self.dotted_name(&call.first_child()?)?)?;
            let mut function = object_named(ObjectKind::Function, function);
            function.parameters = Some(Vec::new());
            uses.push(function);
        }
        let options = node.items(K::ROLE_OPTION_LIST);
        Some(CreateOther {
            kind,
            name: self.qualified_in(node, name),
            may_exist: node.has(K::IF_NOT_EXISTS) || node.has(K::OR_REPLACE),
            uses,
            bypasses_row_security: options.iter().any(bypasses_row_security),
        })
    }
}

/// Whether a role's option is `SUPERUSER` or `BYPASSRLS`.
pub(super) fn bypasses_row_security(option: &SyntaxNode) -> bool {
    let word = squawk_syntax::ast::normalize_name_node(option);
    word == "superuser" || word == "bypassrls"
}

pub(super) fn object_named(kind: ObjectKind, name: Qualified) -> ObjectName {
    ObjectName {
        kind,
        name,
        owner: None,
        parameters: None,
        columns: Vec::new(),
    }
}

/// A parameter that is only a type.
pub(super) fn input(ty: TypeName) -> Parameter {
    Parameter {
        name: None,
        mode: Mode::In,
        ty,
        default: None,
    }
}
