//! Tables, with their columns, constraints and indexes.

use squawk_syntax::ast::{self as squawk, AstNode};
use squawk_syntax::{SyntaxKind as K, SyntaxNode};

use super::Lowerer;
use super::expressions::column_reference;
use super::gaps::Clause;
use super::syntax::Parts;
use crate::ast::{
    BoundKind, ColumnDefinition, ColumnValue, Constraint, ConstraintKind, CreateIndex, CreateTable,
    Expr, ExprKind, ForeignKey, Ident, Key, KeyAction, KeyPart, NewRelation, PartitionBound,
    PartitionKey, Persistence, TableElement,
};
use crate::text::{Cursor, Engine, Qualified, tokens};

/// What `LIKE` can include.
const LIKE_PROPERTIES: [(K, &str); 9] = [
    (K::PROPERTY_COMMENTS, "comments"),
    (K::PROPERTY_COMPRESSION, "compression"),
    (K::PROPERTY_CONSTRAINTS, "constraints"),
    (K::PROPERTY_DEFAULTS, "defaults"),
    (K::PROPERTY_GENERATED, "generated"),
    (K::PROPERTY_IDENTITY, "identity"),
    (K::PROPERTY_INDEXES, "indexes"),
    (K::PROPERTY_STATISTICS, "statistics"),
    (K::PROPERTY_STORAGE, "storage"),
];

pub(super) fn is_constraint(kind: K) -> bool {
    squawk::Constraint::can_cast(kind)
}

impl Lowerer {
    /// What a `CREATE` statement says of the relation whose name is its child of kind `name`.
    pub(super) fn new_relation(&self, node: &SyntaxNode, name: K) -> Option<NewRelation> {
        let persistence = if node.has(K::TEMP) {
            Persistence::Temporary
        } else if node.has(K::UNLOGGED) {
            Persistence::Unlogged
        } else {
            Persistence::Permanent
        };
        Some(NewRelation {
            name: self.qualified_in(node, name)?,
            persistence,
            if_not_exists: node.has(K::IF_NOT_EXISTS),
            drops_on_commit: node.descend(&[K::ON_COMMIT, K::DROP]).is_some(),
        })
    }

    pub(super) fn create_table(&mut self, node: &SyntaxNode) -> Option<CreateTable> {
        let mut table = CreateTable {
            relation: self.new_relation(node, K::TABLE_NAME)?,
            is_foreign: node.kind() == K::CREATE_FOREIGN_TABLE,
            elements: Vec::new(),
            constraints: Vec::new(),
            inherits: Vec::new(),
            partition_of: None,
            partition_by: None,
            of_type: None,
            is_strict: false,
            is_without_rowid: false,
        };
        for item in node.items(K::TABLE_ARG_LIST) {
            match item.kind() {
                K::COLUMN => {
                    let column = Box::new(self.column(&item)?);
                    table.elements.push(TableElement::Column(column));
                }
                K::LIKE_CLAUSE => table.elements.push(self.like(&item)?),
                _ => table.constraints.push(self.constraint(&item, None)?),
            }
        }
        for parent in node.items(K::INHERITS) {
            table.inherits.push(self.qualified(&parent)?);
        }
        if let Some(parent) = node.child(K::PARTITION_OF) {
            table.partition_of = Some((self.qualified(&parent)?, self.partition_bound(node)?));
        }
        if let Some(key) = node.child(K::PARTITION_BY) {
            table.partition_by = Some(PartitionKey {
                strategy: self.ident_in(&key, K::PARTITION_STRATEGY)?,
                parts: self.key_parts(&key, K::PARTITION_ITEM_LIST)?,
            });
        }
        if let Some(clause) = node.child(K::OF_TYPE) {
            table.of_type = Some(self.type_in(&clause)?);
        }
        Some(table)
    }

    fn like(&self, node: &SyntaxNode) -> Option<TableElement> {
        let mut including = Vec::new();
        for (property, name) in LIKE_PROPERTIES {
            let options = node.children();
            let decisive = options.filter(|it| it.has(property) || it.has(K::PROPERTY_ALL));
            if decisive.last().map(|it| it.kind()) == Some(K::INCLUDING_PROPERTY) {
                including.push(name);
            }
        }
        Some(TableElement::Like {
            source: self.qualified_in(node, K::RELATION_NAME_REF)?,
            including,
        })
    }

    /// A column of a table or an attribute of a type, in a definition or in an `ADD`.
    pub(super) fn column(&mut self, node: &SyntaxNode) -> Option<ColumnDefinition> {
        let name = node.child_where(|kind| {
            matches!(
                kind,
                K::COLUMN_NAME | K::COLUMN_NAME_REF | K::COMPOSITE_FIELD
            )
        })?;
        let mut column = ColumnDefinition {
            name: self.ident(&name)?,
            ty: self.type_in(node),
            collation: None,
            is_nullable: false,
            values: Vec::new(),
            constraints: Vec::new(),
        };
        for clause in node.children() {
            match clause.kind() {
                K::COLLATE => column.collation = self.qualified_in(&clause, K::COLLATION_REF),
                K::NULL_CONSTRAINT => column.is_nullable = true,
                K::DEFAULT_CONSTRAINT => {
                    let mut value = self.expr_in(&clause)?;
                    // A `COLLATE` after the default belongs to the column.
                    if clause.has(K::COLLATE)
                        && let ExprKind::Collate(inner, collation) = value.kind
                    {
                        column.collation = Some(collation);
                        value = *inner;
                    }
                    column.values.push(ColumnValue::Default(value));
                }
                K::GENERATED_CONSTRAINT => column.values.push(self.generated(&clause)?),
                kind if is_constraint(kind) => {
                    let constraint = self.constraint(&clause, Some(&column.name))?;
                    column.constraints.push(constraint);
                }
                _ => {}
            }
        }
        Some(column)
    }

    fn generated(&mut self, clause: &SyntaxNode) -> Option<ColumnValue> {
        if let Some(identity) = clause.child(K::GENERATED_IDENTITY) {
            return Some(self.identity(&identity));
        }
        let generated = clause.child(K::GENERATED_STORED)?;
        Some(ColumnValue::Generated {
            expr: self.expr_in(&generated)?,
            is_stored: generated.has(K::STORED),
        })
    }

    pub(super) fn identity(&self, node: &SyntaxNode) -> ColumnValue {
        let name = node.descend(&[K::SEQUENCE_OPTION_LIST, K::OPTION_SEQUENCE_NAME]);
        ColumnValue::Identity {
            is_always: node.has(K::GENERATED_ALWAYS),
            sequence: name.and_then(|name| self.qualified(&name)),
        }
    }

    /// A constraint, with the column in whose definition it is written, if any.
    pub(super) fn constraint(
        &mut self,
        node: &SyntaxNode,
        column: Option<&Ident>,
    ) -> Option<Constraint> {
        Some(Constraint {
            name: self.ident_in(node, K::CONSTRAINT_NAME_CLAUSE),
            kind: self.constraint_kind(node, column)?,
            is_deferrable: deferrability(node) == Some(true),
            is_not_valid: node.has(K::NOT_VALID) || node.has(K::NOT_ENFORCED),
            is_no_inherit: node.has(K::NO_INHERIT),
            is_inline: column.is_some(),
            resolves_conflicts: false,
            range: self.range(node),
        })
    }

    fn constraint_kind(
        &mut self,
        node: &SyntaxNode,
        column: Option<&Ident>,
    ) -> Option<ConstraintKind> {
        if let Some(index) = node.child(K::USING_INDEX_NAME) {
            return Some(ConstraintKind::UsingIndex {
                index: self.ident(&index)?,
                is_primary: node.kind() == K::PRIMARY_KEY_CONSTRAINT,
            });
        }
        Some(match node.kind() {
            K::NOT_NULL_CONSTRAINT => {
                let written = self.ident_in(node, K::COLUMN_NAME_REF);
                // squawk takes a stray word after a column's `NOT NULL` for the name of a column.
                if written.is_some() && column.is_some() {
                    return None;
                }
                ConstraintKind::NotNull(written.or(column.cloned()))
            }
            K::CHECK_CONSTRAINT => ConstraintKind::Check(self.expr_in(node)?),
            K::PRIMARY_KEY_CONSTRAINT => ConstraintKind::PrimaryKey(self.unique_key(node, column)?),
            K::UNIQUE_CONSTRAINT => ConstraintKind::Unique(self.unique_key(node, column)?),
            K::EXCLUDE_CONSTRAINT => ConstraintKind::Exclude(Key {
                parts: self.key_parts(node, K::CONSTRAINT_EXCLUSION_LIST)?,
                method: self.ident_in(node, K::CONSTRAINT_INDEX_METHOD),
                include: self.included_columns(node)?,
                predicate: self.clause(node, K::WHERE_CONDITION_CLAUSE),
                ..Key::default()
            }),
            K::FOREIGN_KEY_CONSTRAINT | K::REFERENCES_CONSTRAINT => {
                ConstraintKind::ForeignKey(self.foreign_key(node, column)?)
            }
            _ => return None,
        })
    }

    fn unique_key(&self, node: &SyntaxNode, column: Option<&Ident>) -> Option<Key> {
        let mut key = Key::default();
        let mut columns: Vec<Ident> = column.cloned().into_iter().collect();
        if let Some(parameters) = node.child(K::INDEX_PARAMETERS) {
            key.include = self.included_columns(&parameters)?;
            for item in parameters.items(K::CONSTRAINT_COLUMN_REF_LIST) {
                match item.kind() {
                    K::WITHOUT_OVERLAPS => key.is_temporal = true,
                    _ => columns.push(self.ident(&item)?),
                }
            }
        }
        for column in columns {
            key.parts.push(KeyPart {
                value: column_reference(column),
                operator_class: None,
            });
        }
        Some(key)
    }

    fn included_columns(&self, parent: &SyntaxNode) -> Option<Vec<Ident>> {
        match parent.child(K::CONSTRAINT_INCLUDE_CLAUSE) {
            Some(clause) => self.idents_in(&clause, K::COLUMN_REF_LIST),
            None => Some(Vec::new()),
        }
    }

    fn foreign_key(&self, node: &SyntaxNode, column: Option<&Ident>) -> Option<ForeignKey> {
        let mut key = ForeignKey {
            columns: column.cloned().into_iter().collect(),
            table: self.qualified_in(node, K::TABLE_NAME_REF)?,
            referenced: Vec::new(),
            on_update: KeyAction::Refuse,
            on_delete: KeyAction::Refuse,
            set_columns: Vec::new(),
        };
        for part in node.children() {
            match part.kind() {
                K::COLUMN_NAME_REF => key.referenced.push(self.ident(&part)?),
                K::FOREIGN_KEY_COLUMN_LIST => {
                    let names = part.children().map(|item| self.ident(&item));
                    let names = names.collect::<Option<_>>()?;
                    if key.columns.is_empty() {
                        key.columns = names;
                    } else {
                        key.referenced = names;
                    }
                }
                K::ON_UPDATE_ACTION => key.on_update = key_action(&part.first_child()?),
                K::ON_DELETE_ACTION => {
                    let action = part.first_child()?;
                    key.on_delete = key_action(&action);
                    key.set_columns = self.idents_in(&action, K::COLUMN_REF_LIST)?;
                }
                _ => {}
            }
        }
        Some(key)
    }

    /// The parts of a key, which are the items of the child of kind `list`.
    pub(super) fn key_parts(&mut self, parent: &SyntaxNode, list: K) -> Option<Vec<KeyPart>> {
        let mut parts = Vec::new();
        for item in parent.items(list) {
            let operator_class = self.qualified_in(&item, K::OP_CLASS_REF);
            parts.push(KeyPart {
                value: without_collation(self.expr_in(&item)?),
                operator_class: operator_class.or_else(|| self.left_out_class(&item)),
            });
        }
        Some(parts)
    }

    /// The operator class of an element of `EXCLUDE`, which squawk cannot read.
    fn left_out_class(&self, element: &SyntaxNode) -> Option<Qualified> {
        let (range, text) = self.left_out_of(element, Clause::ElementOptions)?;
        let words: Vec<_> = tokens(text, Engine::Postgres).collect();
        let mut options = Cursor::new(&words, Engine::Postgres);
        if options.eat("collate") {
            options.qualified();
        }
        if options.is_at_any(&["asc", "desc", "nulls first", "nulls last"]) {
            return None;
        }
        let mut parts = options.dotted();
        for part in &mut parts {
            part.range = range.start + part.range.start..range.start + part.range.end;
        }
        Qualified::from_parts(parts)
    }

    /// The `FOR VALUES` or `DEFAULT` among a node's children.
    pub(super) fn partition_bound(&mut self, parent: &SyntaxNode) -> Option<PartitionBound> {
        let node = parent.child_where(squawk::PartitionType::can_cast)?;
        let kind = match node.kind() {
            K::PARTITION_FOR_VALUES_IN => BoundKind::List(self.exprs_in(&node)),
            K::PARTITION_FOR_VALUES_FROM => BoundKind::Range {
                from: self.exprs_in(&node.child(K::PARTITION_FROM_VALUES)?),
                to: self.exprs_in(&node.child(K::PARTITION_TO_VALUES)?),
            },
            K::PARTITION_FOR_VALUES_WITH => BoundKind::Hash {
                modulus: hash_bound(&node, "modulus")?,
                remainder: hash_bound(&node, "remainder")?,
            },
            _ => BoundKind::Default,
        };
        Some(PartitionBound {
            kind,
            range: self.range(&node),
        })
    }

    pub(super) fn create_index(&mut self, node: &SyntaxNode) -> Option<CreateIndex> {
        let mut include = Vec::new();
        if let Some(clause) = node.child(K::INDEX_INCLUDE_CLAUSE) {
            for item in clause.items(K::PARTITION_ITEM_LIST) {
                include.push(self.ident_in(&item, K::NAME_REF)?);
            }
        }
        Some(CreateIndex {
            name: self.ident_in(node, K::INDEX),
            table: self.qualified_in(node, K::TABLE_RELATION_NAME)?,
            key: Key {
                parts: self.key_parts(node, K::PARTITION_ITEM_LIST)?,
                method: self.ident_in(node, K::USING_METHOD),
                include,
                predicate: self.clause(node, K::WHERE_CLAUSE),
                ..Key::default()
            },
            is_unique: node.has(K::UNIQUE_KW),
            if_not_exists: node.has(K::IF_NOT_EXISTS),
            is_concurrent: node.has(K::CONCURRENTLY_KW),
        })
    }
}

/// What a constraint's options say of being deferrable. `INITIALLY DEFERRED` implies it.
pub(super) fn deferrability(node: &SyntaxNode) -> Option<bool> {
    if node.has(K::DEFERRABLE_CONSTRAINT_OPTION)
        || node.has(K::INITIALLY_DEFERRED_CONSTRAINT_OPTION)
    {
        Some(true)
    } else if node.has(K::NOT_DEFERRABLE_CONSTRAINT_OPTION) {
        Some(false)
    } else {
        None
    }
}

fn key_action(node: &SyntaxNode) -> KeyAction {
    match node.kind() {
        K::CASCADE => KeyAction::Cascade,
        K::SET_NULL_COLUMNS => KeyAction::SetNull,
        K::SET_DEFAULT_COLUMNS => KeyAction::SetDefault,
        _ => KeyAction::Refuse,
    }
}

fn without_collation(mut expr: Expr) -> Expr {
    while let ExprKind::Collate(inner, _) = expr.kind {
        expr = *inner;
    }
    expr
}

fn hash_bound(bounds: &SyntaxNode, name: &str) -> Option<u64> {
    for bound in bounds.children() {
        if bound.first_token()?.text().eq_ignore_ascii_case(name) {
            return bound.child(K::LITERAL)?.compact_text().parse().ok();
        }
    }
    None
}
