//! Which kind of object each statement or clause is about.

use squawk_syntax::SyntaxKind as K;

use crate::ast::ObjectKind as O;

/// The kind of object, and the kind of the child node that names it.
pub(super) type Subject = (O, K);

/// The subject of a `CREATE` that has no node of its own in planc's tree.
pub(super) fn created_subject(kind: K) -> Option<Subject> {
    Some(match kind {
        K::CREATE_ACCESS_METHOD => (O::Other("access method"), K::ACCESS_METHOD),
        K::CREATE_COLLATION => (O::Other("collation"), K::COLLATION),
        K::CREATE_CONVERSION => (O::Other("conversion"), K::CONVERSION),
        K::CREATE_EVENT_TRIGGER => (O::Other("event trigger"), K::EVENT_TRIGGER),
        K::CREATE_FOREIGN_DATA_WRAPPER => {
            (O::Other("foreign data wrapper"), K::FOREIGN_DATA_WRAPPER)
        }
        K::CREATE_LANGUAGE => (O::Other("language"), K::LANGUAGE),
        K::CREATE_PUBLICATION => (O::Other("publication"), K::PUBLICATION),
        K::CREATE_SERVER => (O::Other("server"), K::SERVER),
        K::CREATE_STATISTICS => (O::Other("statistics"), K::STATISTICS),
        K::CREATE_SUBSCRIPTION => (O::Other("subscription"), K::SUBSCRIPTION),
        K::CREATE_OPERATOR_CLASS => (O::Other("operator class"), K::OP_CLASS_NAME),
        K::CREATE_OPERATOR_FAMILY => (O::Other("operator family"), K::OP_FAMILY_NAME),
        K::CREATE_TEXT_SEARCH_CONFIGURATION => (
            O::Other("text search configuration"),
            K::TEXT_SEARCH_CONFIGURATION,
        ),
        K::CREATE_TEXT_SEARCH_DICTIONARY => (
            O::Other("text search dictionary"),
            K::TEXT_SEARCH_DICTIONARY,
        ),
        K::CREATE_TEXT_SEARCH_PARSER => (O::Other("text search parser"), K::TEXT_SEARCH_PARSER),
        K::CREATE_TEXT_SEARCH_TEMPLATE => {
            (O::Other("text search template"), K::TEXT_SEARCH_TEMPLATE)
        }
        K::CREATE_DATABASE => (O::Shared("database"), K::DATABASE),
        K::CREATE_TABLESPACE => (O::Shared("tablespace"), K::TABLESPACE),
        K::CREATE_ROLE => (O::Shared("role"), K::ROLE),
        K::CREATE_USER => (O::Shared("role"), K::ROLE),
        K::CREATE_GROUP => (O::Shared("role"), K::ROLE),
        // No node is a tombstone, and these have no name.
        K::CREATE_USER_MAPPING => (O::Other("user mapping"), K::TOMBSTONE),
        K::CREATE_TRANSFORM => (O::Other("transform"), K::TOMBSTONE),
        _ => return None,
    })
}

/// The subject of an `ALTER`.
pub(super) fn altered_subject(kind: K) -> Option<Subject> {
    Some(match kind {
        K::ALTER_TABLE => (O::Table, K::TABLE_RELATION_NAME),
        K::ALTER_VIEW => (O::View, K::VIEW_REF),
        K::ALTER_MATERIALIZED_VIEW => (O::MaterializedView, K::VIEW_REF),
        K::ALTER_FOREIGN_TABLE => (O::ForeignTable, K::TABLE_RELATION_NAME),
        K::ALTER_SEQUENCE => (O::Sequence, K::SEQUENCE_REF),
        K::ALTER_INDEX => (O::Index, K::INDEX_REF),
        K::ALTER_TRIGGER => (O::Trigger, K::TRIGGER_REF),
        K::ALTER_POLICY => (O::Policy, K::POLICY_REF),
        K::ALTER_RULE => (O::Rule, K::RULE_REF),
        K::ALTER_TYPE => (O::Type, K::TYPE_NAME_REF),
        K::ALTER_DOMAIN => (O::Domain, K::DOMAIN_REF),
        K::ALTER_FUNCTION => (O::Function, K::FUNCTION_SIG),
        K::ALTER_PROCEDURE => (O::Procedure, K::PROCEDURE_SIG),
        K::ALTER_ROUTINE => (O::Routine, K::ROUTINE_SIG),
        K::ALTER_AGGREGATE => (O::Aggregate, K::AGGREGATE),
        K::ALTER_OPERATOR => (O::Operator, K::OP_SIG),
        K::ALTER_SCHEMA => (O::Schema, K::SCHEMA_REF),
        K::ALTER_EXTENSION => (O::Extension, K::EXTENSION_REF),
        K::ALTER_COLLATION => (O::Other("collation"), K::COLLATION_REF),
        K::ALTER_CONVERSION => (O::Other("conversion"), K::CONVERSION_REF),
        K::ALTER_EVENT_TRIGGER => (O::Other("event trigger"), K::EVENT_TRIGGER_REF),
        K::ALTER_FOREIGN_DATA_WRAPPER => (
            O::Other("foreign data wrapper"),
            K::FOREIGN_DATA_WRAPPER_REF,
        ),
        K::ALTER_LANGUAGE => (O::Other("language"), K::LANGUAGE_REF),
        K::ALTER_PUBLICATION => (O::Other("publication"), K::PUBLICATION_REF),
        K::ALTER_SERVER => (O::Other("server"), K::SERVER_REF),
        K::ALTER_STATISTICS => (O::Other("statistics"), K::STATISTICS_REF),
        K::ALTER_SUBSCRIPTION => (O::Other("subscription"), K::SUBSCRIPTION_REF),
        K::ALTER_OPERATOR_CLASS => (O::Other("operator class"), K::OP_CLASS_REF),
        K::ALTER_OPERATOR_FAMILY => (O::Other("operator family"), K::OP_FAMILY_REF),
        K::ALTER_TEXT_SEARCH_CONFIGURATION => (
            O::Other("text search configuration"),
            K::TEXT_SEARCH_CONFIGURATION_REF,
        ),
        K::ALTER_TEXT_SEARCH_DICTIONARY => (
            O::Other("text search dictionary"),
            K::TEXT_SEARCH_DICTIONARY_REF,
        ),
        K::ALTER_TEXT_SEARCH_PARSER => (O::Other("text search parser"), K::TEXT_SEARCH_PARSER_REF),
        K::ALTER_TEXT_SEARCH_TEMPLATE => (
            O::Other("text search template"),
            K::TEXT_SEARCH_TEMPLATE_REF,
        ),
        K::ALTER_DATABASE => (O::Shared("database"), K::DATABASE_REF),
        K::ALTER_TABLESPACE => (O::Shared("tablespace"), K::TABLESPACE_REF),
        K::ALTER_ROLE => (O::Shared("role"), K::ROLE_REF),
        K::ALTER_USER => (O::Shared("role"), K::ROLE_REF),
        K::ALTER_GROUP => (O::Shared("role"), K::ROLE_REF),
        _ => return None,
    })
}

/// The subject of a `DROP`.
pub(super) fn dropped_subject(kind: K) -> Option<Subject> {
    Some(match kind {
        K::DROP_TABLE => (O::Table, K::TABLE_NAME_REF),
        K::DROP_VIEW => (O::View, K::VIEW_REF),
        K::DROP_MATERIALIZED_VIEW => (O::MaterializedView, K::VIEW_REF),
        K::DROP_FOREIGN_TABLE => (O::ForeignTable, K::TABLE_NAME_REF),
        K::DROP_SEQUENCE => (O::Sequence, K::SEQUENCE_REF),
        K::DROP_INDEX => (O::Index, K::INDEX_REF),
        K::DROP_TRIGGER => (O::Trigger, K::TRIGGER_REF),
        K::DROP_POLICY => (O::Policy, K::POLICY_REF),
        K::DROP_RULE => (O::Rule, K::RULE_REF),
        K::DROP_TYPE => (O::Type, K::TYPE_NAME_REF),
        K::DROP_DOMAIN => (O::Domain, K::DOMAIN_REF),
        K::DROP_FUNCTION => (O::Function, K::FUNCTION_SIG),
        K::DROP_PROCEDURE => (O::Procedure, K::PROCEDURE_SIG),
        K::DROP_ROUTINE => (O::Routine, K::ROUTINE_SIG),
        K::DROP_AGGREGATE => (O::Aggregate, K::AGGREGATE),
        K::DROP_OPERATOR => (O::Operator, K::OP_SIG),
        K::DROP_CAST => (O::Cast, K::CAST_SIG),
        K::DROP_SCHEMA => (O::Schema, K::SCHEMA_REF),
        K::DROP_EXTENSION => (O::Extension, K::EXTENSION_REF),
        K::DROP_ACCESS_METHOD => (O::Other("access method"), K::ACCESS_METHOD_REF),
        K::DROP_COLLATION => (O::Other("collation"), K::COLLATION_REF),
        K::DROP_CONVERSION => (O::Other("conversion"), K::CONVERSION_REF),
        K::DROP_EVENT_TRIGGER => (O::Other("event trigger"), K::EVENT_TRIGGER_REF),
        K::DROP_FOREIGN_DATA_WRAPPER => (
            O::Other("foreign data wrapper"),
            K::FOREIGN_DATA_WRAPPER_REF,
        ),
        K::DROP_LANGUAGE => (O::Other("language"), K::LANGUAGE_REF),
        K::DROP_PUBLICATION => (O::Other("publication"), K::PUBLICATION_REF),
        K::DROP_SERVER => (O::Other("server"), K::SERVER_REF),
        K::DROP_STATISTICS => (O::Other("statistics"), K::STATISTICS_REF),
        K::DROP_SUBSCRIPTION => (O::Other("subscription"), K::SUBSCRIPTION_REF),
        K::DROP_OPERATOR_CLASS => (O::Other("operator class"), K::OP_CLASS_REF),
        K::DROP_OPERATOR_FAMILY => (O::Other("operator family"), K::OP_FAMILY_REF),
        K::DROP_TEXT_SEARCH_CONFIG => (
            O::Other("text search configuration"),
            K::TEXT_SEARCH_CONFIGURATION_REF,
        ),
        K::DROP_TEXT_SEARCH_DICT => (
            O::Other("text search dictionary"),
            K::TEXT_SEARCH_DICTIONARY_REF,
        ),
        K::DROP_TEXT_SEARCH_PARSER => (O::Other("text search parser"), K::TEXT_SEARCH_PARSER_REF),
        K::DROP_TEXT_SEARCH_TEMPLATE => (
            O::Other("text search template"),
            K::TEXT_SEARCH_TEMPLATE_REF,
        ),
        K::DROP_DATABASE => (O::Shared("database"), K::DATABASE_REF),
        K::DROP_TABLESPACE => (O::Shared("tablespace"), K::TABLESPACE_REF),
        K::DROP_ROLE => (O::Shared("role"), K::ROLE_REF),
        K::DROP_USER => (O::Shared("role"), K::ROLE_REF),
        K::DROP_GROUP => (O::Shared("role"), K::ROLE_REF),
        _ => return None,
    })
}

/// The subject of a clause of `COMMENT`, `SECURITY LABEL`, `ALTER EXTENSION` or `GRANT`.
pub(super) fn named_subject(kind: K) -> Option<Subject> {
    Some(match kind {
        K::OBJECT_TABLE => (O::Table, K::TABLE_NAME_REF),
        K::OBJECT_VIEW => (O::View, K::VIEW_REF),
        K::OBJECT_MATERIALIZED_VIEW => (O::MaterializedView, K::VIEW_REF),
        K::OBJECT_FOREIGN_TABLE => (O::ForeignTable, K::TABLE_NAME_REF),
        K::OBJECT_SEQUENCE => (O::Sequence, K::SEQUENCE_REF),
        K::OBJECT_INDEX => (O::Index, K::INDEX_REF),
        K::OBJECT_TRIGGER => (O::Trigger, K::TRIGGER_REF),
        K::OBJECT_POLICY => (O::Policy, K::POLICY_REF),
        K::OBJECT_RULE => (O::Rule, K::RULE_REF),
        K::OBJECT_TYPE => (O::Type, K::TYPE_NAME_REF),
        K::OBJECT_DOMAIN => (O::Domain, K::DOMAIN_REF),
        K::OBJECT_FUNCTION => (O::Function, K::FUNCTION_SIG),
        K::OBJECT_PROCEDURE => (O::Procedure, K::PROCEDURE_SIG),
        K::OBJECT_ROUTINE => (O::Routine, K::ROUTINE_SIG),
        K::OBJECT_AGGREGATE => (O::Aggregate, K::AGGREGATE),
        K::OBJECT_CAST => (O::Cast, K::CAST_SIG),
        K::OBJECT_SCHEMA => (O::Schema, K::SCHEMA_REF),
        K::OBJECT_EXTENSION => (O::Extension, K::EXTENSION_REF),
        K::OBJECT_ACCESS_METHOD => (O::Other("access method"), K::ACCESS_METHOD_REF),
        K::OBJECT_COLLATION => (O::Other("collation"), K::COLLATION_REF),
        K::OBJECT_CONVERSION => (O::Other("conversion"), K::CONVERSION_REF),
        K::OBJECT_EVENT_TRIGGER => (O::Other("event trigger"), K::EVENT_TRIGGER_REF),
        K::OBJECT_FOREIGN_DATA_WRAPPER => (
            O::Other("foreign data wrapper"),
            K::FOREIGN_DATA_WRAPPER_REF,
        ),
        K::OBJECT_LANGUAGE => (O::Other("language"), K::LANGUAGE_REF),
        K::OBJECT_PUBLICATION => (O::Other("publication"), K::PUBLICATION_REF),
        K::OBJECT_SERVER => (O::Other("server"), K::SERVER_REF),
        K::OBJECT_STATISTICS => (O::Other("statistics"), K::STATISTICS_REF),
        K::OBJECT_SUBSCRIPTION => (O::Other("subscription"), K::SUBSCRIPTION_REF),
        K::OBJECT_OPERATOR_CLASS => (O::Other("operator class"), K::OP_CLASS_REF),
        K::OBJECT_OPERATOR_FAMILY => (O::Other("operator family"), K::OP_FAMILY_REF),
        K::OBJECT_TEXT_SEARCH_CONFIG => (
            O::Other("text search configuration"),
            K::TEXT_SEARCH_CONFIGURATION_REF,
        ),
        K::OBJECT_TEXT_SEARCH_DICT => (
            O::Other("text search dictionary"),
            K::TEXT_SEARCH_DICTIONARY_REF,
        ),
        K::OBJECT_TEXT_SEARCH_PARSER => (O::Other("text search parser"), K::TEXT_SEARCH_PARSER_REF),
        K::OBJECT_TEXT_SEARCH_TEMPLATE => (
            O::Other("text search template"),
            K::TEXT_SEARCH_TEMPLATE_REF,
        ),
        K::OBJECT_DATABASE => (O::Shared("database"), K::DATABASE_REF),
        K::OBJECT_TABLESPACE => (O::Shared("tablespace"), K::TABLESPACE_REF),
        K::OBJECT_ROLE => (O::Shared("role"), K::ROLE_REF),
        K::OBJECT_CONSTRAINT => (O::Constraint, K::CONSTRAINT_NAME_REF),
        K::PRIVILEGE_TABLE | K::PRIVILEGE_DEFAULT => (O::Relation, K::RELATION_NAME_REF),
        K::PRIVILEGE_SEQUENCE => (O::Sequence, K::SEQUENCE_REF),
        K::PRIVILEGE_FUNCTION => (O::Function, K::FUNCTION_SIG),
        K::PRIVILEGE_PROCEDURE => (O::Procedure, K::PROCEDURE_SIG),
        K::PRIVILEGE_ROUTINE => (O::Routine, K::ROUTINE_SIG),
        K::PRIVILEGE_TYPE => (O::Type, K::TYPE_NAME_REF),
        K::PRIVILEGE_DOMAIN => (O::Domain, K::DOMAIN_REF),
        K::PRIVILEGE_SCHEMA
        | K::PRIVILEGE_ALL_TABLES_IN_SCHEMA
        | K::PRIVILEGE_ALL_SEQUENCES_IN_SCHEMA
        | K::PRIVILEGE_ALL_FUNCTIONS_IN_SCHEMA
        | K::PRIVILEGE_ALL_PROCEDURES_IN_SCHEMA
        | K::PRIVILEGE_ALL_ROUTINES_IN_SCHEMA
        | K::IN_SCHEMAS => (O::Schema, K::SCHEMA_REF),
        K::PRIVILEGE_DATABASE => (O::Shared("database"), K::DATABASE_REF),
        K::PRIVILEGE_TABLESPACE => (O::Shared("tablespace"), K::TABLESPACE_REF),
        K::PRIVILEGE_LANGUAGE => (O::Other("language"), K::LANGUAGE_REF),
        K::PRIVILEGE_FOREIGN_DATA_WRAPPER => (
            O::Other("foreign data wrapper"),
            K::FOREIGN_DATA_WRAPPER_REF,
        ),
        K::PRIVILEGE_FOREIGN_SERVER => (O::Other("server"), K::SERVER_REF),
        _ => return None,
    })
}
