//! The making of views, sequences, types, triggers, policies, rules, schemas and extensions.

use squawk_syntax::ast::{self as squawk, AstNode};
use squawk_syntax::{SyntaxKind as K, SyntaxNode};

use super::Lowerer;
use super::gaps::Clause;
use super::names::unqualified;
use super::queries::{bare_query, select_all};
use super::syntax::Parts;
use super::tables::is_constraint;
use crate::ast::{
    CommonTable, CreateExtension, CreateFromQuery, CreatePolicy, CreateRule, CreateSchema,
    CreateSequence, CreateTrigger, CreateType, Event, Ident, Label, ObjectKind, Qualified, Query,
    Timing, TriggerAction, TypeDefinition, With,
};

impl Lowerer {
    pub(super) fn create_from_query(&mut self, node: &SyntaxNode) -> Option<CreateFromQuery> {
        let (kind, name, columns) = match node.kind() {
            K::CREATE_VIEW => (ObjectKind::View, K::VIEW, K::COLUMN_LIST),
            K::CREATE_MATERIALIZED_VIEW => (ObjectKind::MaterializedView, K::VIEW, K::COLUMN_LIST),
            _ => (ObjectKind::Table, K::TABLE_NAME, K::TABLE_ARG_LIST),
        };
        let relation = self.new_relation(node, name)?;
        let columns = self.idents_in(node, columns)?;
        let mut query = self.query_in(node)?;
        if node.has(K::RECURSIVE_KW) {
            query = recursive_view(&relation.name.last, &columns, query);
        }
        Some(CreateFromQuery {
            kind,
            relation,
            replaces: node.has(K::OR_REPLACE),
            columns,
            query,
            skips_data: node.has(K::WITH_NO_DATA),
        })
    }

    pub(super) fn select_into(
        &mut self,
        node: &SyntaxNode,
        into: &SyntaxNode,
    ) -> Option<CreateFromQuery> {
        Some(CreateFromQuery {
            kind: ObjectKind::Table,
            relation: self.new_relation(into, K::TABLE_NAME)?,
            replaces: false,
            columns: Vec::new(),
            query: self.query(node),
            skips_data: false,
        })
    }

    pub(super) fn create_sequence(&self, node: &SyntaxNode) -> Option<CreateSequence> {
        let mut sequence = CreateSequence {
            relation: self.new_relation(node, K::SEQUENCE)?,
            ty: None,
            owned_by: None,
        };
        if let Some(option) = node.child(K::OPTION_AS_TYPE) {
            sequence.ty = Some(self.type_in(&option)?);
        }
        if let Some(column) = node.descend(&[K::OPTION_OWNED_BY, K::QUALIFIED_COLUMN_NAME_REF]) {
            sequence.owned_by = Some(self.column_path(&column)?);
        }
        Some(sequence)
    }

    pub(super) fn create_type(&mut self, node: &SyntaxNode) -> Option<CreateType> {
        let name = node.child(K::TYPE_NAME)?;
        let definition = match name.next_sibling() {
            Some(definition) => self.type_definition(&definition)?,
            None => TypeDefinition::Shell,
        };
        Some(CreateType {
            name: self.qualified(&name)?,
            definition,
        })
    }

    fn type_definition(&mut self, node: &SyntaxNode) -> Option<TypeDefinition> {
        Some(match node.kind() {
            K::ENUM_TYPE => {
                let values = node.items(K::VARIANT_LIST);
                let labels = values.iter().map(|value| self.label(value));
                TypeDefinition::Enum(labels.collect::<Option<_>>()?)
            }
            K::COMPOSITE_TYPE => {
                let fields = node.items(K::COMPOSITE_FIELD_LIST);
                let columns = fields.iter().map(|field| self.column(field));
                TypeDefinition::Composite(columns.collect::<Option<_>>()?)
            }
            K::RANGE_TYPE => TypeDefinition::Range {
                subtype: self.type_option(node, &["subtype"])?,
                multirange: self.name_option(node, &["multirange_type_name"]),
            },
            K::BASE_TYPE => TypeDefinition::Base,
            _ => return None,
        })
    }

    pub(super) fn label(&self, node: &SyntaxNode) -> Option<Label> {
        let literal = node.child(K::LITERAL);
        let literal = literal.as_ref().unwrap_or(node);
        Some(Label {
            text: literal.string()?,
            range: self.range(literal),
        })
    }

    pub(super) fn create_domain(&mut self, node: &SyntaxNode) -> Option<CreateType> {
        let mut defaults = Vec::new();
        let mut constraints = Vec::new();
        for clause in node.children() {
            match clause.kind() {
                K::DEFAULT_CONSTRAINT => defaults.push(self.expr_in(&clause)?),
                K::NULL_CONSTRAINT => {}
                kind if is_constraint(kind) => constraints.push(self.constraint(&clause, None)?),
                _ => {}
            }
        }
        Some(CreateType {
            name: self.qualified_in(node, K::DOMAIN)?,
            definition: TypeDefinition::Domain {
                base: self.type_in(node)?,
                defaults,
                constraints,
            },
        })
    }

    pub(super) fn create_trigger(&mut self, node: &SyntaxNode) -> Option<CreateTrigger> {
        let timing = if node.has(K::TIMING_BEFORE) {
            Timing::Before
        } else if node.has(K::TIMING_AFTER) {
            Timing::After
        } else {
            Timing::InsteadOf
        };
        let mut events = Vec::new();
        let mut columns = Vec::new();
        for event in node.items(K::TRIGGER_EVENT_LIST) {
            events.push(event_named(event.first_token()?.kind())?);
            for column in event.children() {
                columns.push(self.ident(&column)?);
            }
        }
        let old_table = node.descend(&[K::REFERENCING, K::OLD_TABLE]);
        let new_table = node.descend(&[K::REFERENCING, K::NEW_TABLE]);
        Some(CreateTrigger {
            name: self.qualified_in(node, K::TRIGGER)?,
            table: self.qualified_in(node, K::ON_RELATION)?,
            replaces: node.has(K::OR_REPLACE),
            if_not_exists: false,
            is_temporary: false,
            is_constraint: node.has(K::CONSTRAINT_KW),
            timing,
            events,
            columns,
            is_for_each_row: node.has(K::FOR_EACH_ROW),
            old_table: old_table.and_then(|table| self.ident(&table)),
            new_table: new_table.and_then(|table| self.ident(&table)),
            condition: self.clause(node, K::WHEN_CONDITION),
            action: self.trigger_action(&node.child(K::CALL_EXPR)?)?,
        })
    }

    fn trigger_action(&self, call: &SyntaxNode) -> Option<TriggerAction> {
        let function = Qualified::from_parts(self.dotted_name(&call.first_child()?)?)?;
        let mut arguments = Vec::new();
        for argument in call.items(K::ARG_LIST) {
            arguments.push(self.option_text(&argument.first_child()?)?);
        }
        Some(TriggerAction::Function(function, arguments))
    }

    pub(super) fn create_policy(&mut self, node: &SyntaxNode) -> Option<CreatePolicy> {
        let command = node.items(K::POLICY_COMMAND).pop();
        Some(CreatePolicy {
            name: self.ident_in(node, K::POLICY)?,
            table: self.qualified_in(node, K::ON_TABLE)?,
            command: match command.map(|command| command.kind()) {
                Some(K::POLICY_COMMAND_SELECT) => "select",
                Some(K::POLICY_COMMAND_INSERT) => "insert",
                Some(K::POLICY_COMMAND_UPDATE) => "update",
                Some(K::POLICY_COMMAND_DELETE) => "delete",
                _ => "all",
            },
            using: self.clause(node, K::USING_EXPR_CLAUSE),
            check: self.clause(node, K::WITH_CHECK_EXPR_CLAUSE),
        })
    }

    pub(super) fn create_rule(&mut self, node: &SyntaxNode) -> Option<CreateRule> {
        let on = node.child(K::RULE_ON)?;
        let event = match on.child(K::RULE_EVENT)?.first_token()?.kind() {
            K::SELECT_KW => None,
            keyword => Some(event_named(keyword)?),
        };
        let action = node.child(K::RULE_DO)?;
        let list = action.child(K::RULE_STMT_LIST);
        Some(CreateRule {
            name: self.ident_in(node, K::RULE)?,
            table: self.qualified_in(&on, K::RELATION_NAME_REF)?,
            replaces: node.has(K::OR_REPLACE),
            event,
            is_instead: action.has(K::INSTEAD_KW),
            condition: self.clause(&on, K::WHERE_CLAUSE),
            actions: self.statements_in(list.as_ref().unwrap_or(&action)),
        })
    }

    pub(super) fn create_schema(&mut self, node: &SyntaxNode) -> Option<CreateSchema> {
        let target = node.child_where(squawk::CreateSchemaTarget::can_cast)?;
        let is_current_role = matches!(
            target.first_child()?.first_token()?.kind(),
            K::CURRENT_ROLE_KW | K::CURRENT_USER_KW | K::SESSION_USER_KW
        );
        let name = if is_current_role {
            None
        } else {
            Some(self.ident(&target)?)
        };
        Some(CreateSchema {
            name,
            if_not_exists: node.has(K::IF_NOT_EXISTS),
            elements: self.statements_in(node),
        })
    }

    pub(super) fn create_extension(&self, node: &SyntaxNode) -> Option<CreateExtension> {
        Some(CreateExtension {
            name: self.ident_in(node, K::EXTENSION)?,
            if_not_exists: node.has(K::IF_NOT_EXISTS),
            schema: self.ident_in(node, K::EXTENSION_SCHEMA),
            cascades: node.has(K::CASCADE_KW)
                || node.has(K::CASCADE)
                || self.left_out_of(node, Clause::Cascade).is_some(),
        })
    }
}

fn event_named(keyword: K) -> Option<Event> {
    Some(match keyword {
        K::INSERT_KW => Event::Insert,
        K::UPDATE_KW => Event::Update,
        K::DELETE_KW => Event::Delete,
        K::TRUNCATE_KW => Event::Truncate,
        _ => return None,
    })
}

/// `WITH RECURSIVE name (columns) AS (query) SELECT * FROM name`
fn recursive_view(name: &Ident, columns: &[Ident], query: Query) -> Query {
    let body = select_all(unqualified(name.clone()), Vec::new());
    let mut view = bare_query(body, query.range.clone());
    view.with = Some(With {
        is_recursive: true,
        tables: vec![CommonTable {
            name: name.clone(),
            columns: columns.to_vec(),
            query,
            tracked: Vec::new(),
            added: Vec::new(),
        }],
    });
    view
}
