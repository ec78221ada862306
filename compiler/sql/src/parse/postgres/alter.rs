//! `ALTER`

use squawk_syntax::{SyntaxKind as K, SyntaxNode};

use super::Lowerer;
use super::names::{synthetic, unqualified};
use super::objects::{bypasses_row_security, object_named};
use super::subjects::Subject;
use super::syntax::Parts;
use super::tables::deferrability;
use super::utility::utility;
use crate::ast::{Action, Alter, ColumnChange, ObjectKind, StatementKind, Verb};

impl Lowerer {
    pub(super) fn alter(&mut self, node: &SyntaxNode, subject: Subject) -> Option<StatementKind> {
        if node.has(K::ALL_IN_TABLESPACE) {
            return Some(utility(Verb::Configure, Vec::new(), false));
        }
        let name = node.child(subject.1);
        let object = if name.is_none() && (node.has(K::ALL_KW) || node.has(K::ALL)) {
            let everyone = unqualified(synthetic("all", self.range(node)));
            object_named(subject.0, everyone)
        } else {
            self.objects(node, subject)?.pop()?
        };

        let clauses = action_nodes(node, subject.1);
        if let [clause] = clauses.as_slice()
            && is_unmodelled(node, clause)
        {
            let mut objects = vec![object];
            objects.extend(match clause.kind() {
                K::ALTER_EXTENSION_ADD | K::ALTER_EXTENSION_DROP => {
                    self.named_objects(&clause.first_child()?)?
                }
                _ => self.mentioned_objects(clause)?,
            });
            let needs_autocommit =
                matches!(clause.kind(), K::SET_TABLESPACE | K::REFRESH_PUBLICATION);
            return Some(utility(Verb::Configure, objects, needs_autocommit));
        }

        let mut actions = Vec::new();
        for clause in &clauses {
            let action = self.action(clause).unwrap_or(Action::Unread);
            actions.push((action, self.range(clause)));
        }
        Some(StatementKind::Alter(Box::new(Alter {
            object,
            if_exists: node.has(K::IF_EXISTS),
            is_only: name.is_some_and(|name| name.has(K::ONLY_KW)),
            actions,
        })))
    }

    fn action(&mut self, node: &SyntaxNode) -> Option<Action> {
        let if_exists = node.has(K::IF_EXISTS);
        let cascades = node.has(K::CASCADE);
        Some(match node.kind() {
            K::SET_SCHEMA => Action::SetSchema(self.ident(node)?),
            K::ADD_COLUMN | K::ADD_ATTRIBUTE => Action::AddColumn {
                column: Box::new(self.column(node)?),
                if_not_exists: node.has(K::IF_NOT_EXISTS),
            },
            K::DROP_COLUMN | K::DROP_ATTRIBUTE => Action::DropColumn {
                name: self.ident(&node.child_where(is_column_reference)?)?,
                if_exists,
                cascades,
            },
            K::RENAME_COLUMN | K::RENAME_ATTRIBUTE => {
                let old = node.first_child()?;
                Action::RenameColumn(self.ident(&old)?, self.ident(&old.next_sibling()?)?)
            }
            K::ALTER_COLUMN | K::ALTER_VIEW_COLUMN => {
                let name = node.child_where(is_column_reference)?;
                let change = self.column_change(&name.next_sibling()?)?;
                Action::AlterColumn(self.ident(&name)?, change)
            }
            K::ALTER_ATTRIBUTE => Action::AlterColumn(self.ident(node)?, self.new_type(node)?),
            K::ADD_CONSTRAINT => {
                Action::AddConstraint(Box::new(self.constraint(&node.first_child()?, None)?))
            }
            K::DROP_CONSTRAINT => Action::DropConstraint {
                name: self.ident_in(node, K::CONSTRAINT_NAME_REF)?,
                if_exists,
                cascades,
            },
            K::RENAME_CONSTRAINT => {
                Action::RenameConstraint(self.ident(node)?, self.ident(&node.last_child()?)?)
            }
            K::VALIDATE_CONSTRAINT => Action::ValidateConstraint(self.ident(node)?),
            K::ALTER_CONSTRAINT => {
                let mut is_deferrable = deferrability(node);
                // `INITIALLY IMMEDIATE` alone resets the constraint to not deferrable.
                if node.has(K::INITIALLY_IMMEDIATE_CONSTRAINT_OPTION) {
                    is_deferrable.get_or_insert(false);
                }
                Action::AlterConstraint(self.ident(node)?, is_deferrable)
            }
            K::ATTACH_PARTITION => {
                Action::AttachPartition(self.qualified(node)?, self.partition_bound(node)?)
            }
            K::DETACH_PARTITION => Action::DetachPartition {
                table: self.qualified(node)?,
                is_concurrent: node.has(K::DETACH_CONCURRENTLY),
            },
            K::INHERIT_TABLE => Action::Inherit(self.qualified(node)?),
            K::NO_INHERIT_TABLE => Action::NoInherit(self.qualified(node)?),
            K::OF_TYPE => Action::SetOfType(Some(self.type_in(node)?)),
            K::NOT_OF => Action::SetOfType(None),
            K::ENABLE_RLS => Action::EnableRowSecurity(true),
            K::DISABLE_RLS => Action::EnableRowSecurity(false),
            K::FORCE_RLS => Action::ForceRowSecurity(true),
            K::NO_FORCE_RLS => Action::ForceRowSecurity(false),
            K::ENABLE_TRIGGER | K::ENABLE_ALWAYS_TRIGGER => Action::EnableTrigger {
                name: self.ident_in(node, K::TRIGGER_REF),
                is_enabled: true,
            },
            K::DISABLE_TRIGGER | K::ENABLE_REPLICA_TRIGGER => Action::EnableTrigger {
                name: self.ident_in(node, K::TRIGGER_REF),
                is_enabled: false,
            },
            K::ENABLE_RULE | K::ENABLE_ALWAYS_RULE | K::ENABLE_REPLICA_RULE | K::DISABLE_RULE => {
                Action::NameMember(ObjectKind::Rule, self.ident(node)?)
            }
            K::CLUSTER_ON => Action::NameMember(ObjectKind::Index, self.ident(node)?),
            K::REPLICA_IDENTITY => match node.child(K::USING_INDEX_NAME) {
                Some(index) => Action::NameMember(ObjectKind::Index, self.ident(&index)?),
                None => Action::Tune,
            },
            K::SET_LOGGED => Action::SetLogged(true),
            K::SET_UNLOGGED => Action::SetLogged(false),
            K::OPTION_OWNED_BY => match node.child(K::QUALIFIED_COLUMN_NAME_REF) {
                Some(column) => Action::OwnedBy(Some(self.column_path(&column)?)),
                None => Action::OwnedBy(None),
            },
            K::SET_DEFAULT => Action::SetDefault(Some(self.expr_in(node)?)),
            K::DROP_DEFAULT => Action::SetDefault(None),
            K::SET_NOT_NULL => Action::SetNotNull(true),
            K::DROP_NOT_NULL => Action::SetNotNull(false),
            K::ADD_VALUE => {
                let place = node.child_where(|it| matches!(it, K::BEFORE_VALUE | K::AFTER_VALUE));
                Action::AddValue {
                    value: self.label(node)?,
                    if_not_exists: node.has(K::IF_NOT_EXISTS),
                    neighbour: place.and_then(|place| self.label(&place)),
                    is_before: node.has(K::BEFORE_VALUE),
                }
            }
            K::RENAME_VALUE => {
                Action::RenameValue(self.label(node)?, self.label(&node.last_child()?)?)
            }
            K::FUNC_OPTION_LIST => {
                let options: Vec<_> = node.children().collect();
                Action::SetOptions(self.routine_options(&options)?)
            }
            K::ALTER_POLICY_TO => Action::SetConditions {
                using: self.clause(node, K::USING_EXPR_CLAUSE),
                check: self.clause(node, K::WITH_CHECK_EXPR_CLAUSE),
            },
            K::SET_CONFIG_PARAM | K::RESET_CONFIG_PARAM => {
                Action::SetForSessions(self.setting(node)?.name)
            }
            K::ROLE_OPTION_LIST if node.children().any(|it| bypasses_row_security(&it)) => {
                Action::BypassRowSecurity
            }
            kind if is_tuning(kind) => Action::Tune,
            // Each kind of object has a node of its own for `RENAME TO`.
            _ if node.has(K::RENAME_KW) && node.has(K::TO_KW) => {
                Action::RenameTo(self.ident(node)?)
            }
            _ => return None,
        })
    }

    fn column_change(&mut self, node: &SyntaxNode) -> Option<ColumnChange> {
        let if_exists = node.has(K::IF_EXISTS);
        Some(match node.kind() {
            K::SET_TYPE => self.new_type(node)?,
            K::SET_DEFAULT => ColumnChange::SetDefault(self.expr_in(node)?),
            K::DROP_DEFAULT => ColumnChange::DropDefault,
            K::SET_NOT_NULL => ColumnChange::SetNotNull,
            K::DROP_NOT_NULL => ColumnChange::DropNotNull,
            K::ADD_GENERATED => ColumnChange::AddIdentity(self.identity(node)),
            K::SET_GENERATED | K::SET_GENERATED_OPTIONS | K::SET_SEQUENCE_OPTION | K::RESTART => {
                let options = node.parent()?.descendants();
                let generated = options.filter(|it| it.kind() == K::SET_GENERATED).last();
                ColumnChange::SetIdentity(generated.map(|it| it.has(K::GENERATED_ALWAYS)))
            }
            K::DROP_IDENTITY => ColumnChange::DropIdentity { if_exists },
            K::SET_EXPRESSION => ColumnChange::SetExpression(self.expr_in(node)?),
            K::DROP_EXPRESSION => ColumnChange::DropExpression { if_exists },
            kind if is_tuning(kind) => ColumnChange::Tune,
            _ => return None,
        })
    }

    fn new_type(&mut self, node: &SyntaxNode) -> Option<ColumnChange> {
        Some(ColumnChange::SetType {
            ty: self.type_in(node)?,
            using: self.clause(node, K::USING_EXPR),
        })
    }
}

fn is_column_reference(kind: K) -> bool {
    matches!(kind, K::COLUMN_NAME_REF | K::COMPOSITE_FIELD_REF)
}

/// The children of an `ALTER` that are actions. The object's name has the kind `name`.
fn action_nodes(statement: &SyntaxNode, name: K) -> Vec<SyntaxNode> {
    let mut actions = Vec::new();
    for node in statement.children() {
        match node.kind() {
            K::IF_EXISTS | K::ON_TABLE | K::ON_RELATION | K::USING_METHOD => {}
            K::IN_DATABASE | K::ALL | K::RESTRICT => {}
            K::ALTER_TYPE_ATTRIBUTE_ACTION_LIST => actions.extend(node.children()),
            kind if kind == name => {}
            _ => actions.push(node),
        }
    }
    actions
}

/// Whether an action names other objects or needs autocommit, but changes nothing in the model.
fn is_unmodelled(statement: &SyntaxNode, action: &SyntaxNode) -> bool {
    match action.kind() {
        K::SET_TABLESPACE => statement.kind() == K::ALTER_DATABASE,
        K::ADD_PUBLICATION_OBJECTS | K::DROP_PUBLICATION_OBJECTS => true,
        K::SET_PUBLICATION_OBJECTS | K::SET_ALL_PUBLICATION_OBJECT_LIST => true,
        K::ALTER_EXTENSION_ADD | K::ALTER_EXTENSION_DROP => true,
        K::ADD_OP_CLASS_OPTIONS | K::DROP_OP_CLASS_OPTIONS | K::FDW_OPTION_LIST => true,
        K::ADD_MAPPING | K::ALTER_MAPPING | K::DROP_MAPPING => true,
        K::ATTACH_INDEX_PARTITION | K::REFRESH_PUBLICATION => true,
        _ => false,
    }
}

fn is_tuning(kind: K) -> bool {
    matches!(
        kind,
        K::OWNER_TO
            | K::SET_TABLESPACE
            | K::SET_WITHOUT_CLUSTER
            | K::SET_WITHOUT_OIDS
            | K::SET_ACCESS_METHOD
            | K::SET_OPTIONS
            | K::SET_OPTIONS_LIST
            | K::RESET_OPTIONS
            | K::ALTER_OPTION_LIST
            | K::OPTION_ITEM_LIST
            | K::ATTRIBUTE_LIST
            | K::SET_STATISTICS
            | K::ALTER_SET_STATISTICS
            | K::SET_STORAGE
            | K::SET_COMPRESSION
            | K::DEPENDS_ON_EXTENSION
            | K::NO_DEPENDS_ON_EXTENSION
            | K::OPTION_AS_TYPE
            | K::OPTION_CACHE
            | K::OPTION_INCREMENT
            | K::OPTION_RESTART
            | K::OPTION_START
            | K::OPTION_MAX_VALUE
            | K::OPTION_MIN_VALUE
            | K::OPTION_NO_MAX_VALUE
            | K::OPTION_NO_MIN_VALUE
            | K::OPTION_CYCLE
            | K::OPTION_NO_CYCLE
            | K::ROLE_OPTION_LIST
            | K::ADD_USERS
            | K::DROP_USERS
            | K::DATABASE_OPTION_LIST
            | K::ALTER_EXTENSION_UPDATE
            | K::REFRESH_VERSION
            | K::REFRESH_COLLATION_VERSION
            | K::SERVER_VERSION
            | K::ENABLE
            | K::ENABLE_ALWAYS
            | K::ENABLE_REPLICA
            | K::DISABLE
            | K::CONNECTION_CLAUSE
            | K::ADD_PUBLICATION
            | K::SET_PUBLICATION
            | K::DROP_SUBSCRIPTION_PUBLICATION
            | K::ENABLE_SUBSCRIPTION
            | K::DISABLE_SUBSCRIPTION
            | K::SKIP_SUBSCRIPTION
    )
}
