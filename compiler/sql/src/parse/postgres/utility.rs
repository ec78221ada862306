//! The statements that neither query nor define: transactions, settings, grants and upkeep.

use squawk_syntax::ast::{self as squawk, AstNode, normalize_name_node};
use squawk_syntax::{SyntaxKind as K, SyntaxNode};

use super::Lowerer;
use super::expressions::column_reference;
use super::queries::{bare_query, select_all};
use super::syntax::{Parts, statement_nodes};
use crate::ast::{
    CopyRows, ObjectKind, ObjectName, Setting, SettingValue, Statement, StatementKind,
    TransactionCommand, Utility, Verb,
};

impl Lowerer {
    pub(super) fn utility_statement(&mut self, node: &SyntaxNode) -> Option<StatementKind> {
        use StatementKind as S;
        Some(match node.kind() {
            K::SET | K::RESET | K::SET_ROLE | K::RESET_ROLE => self.set(node)?,
            K::SET_SESSION_AUTH | K::RESET_SESSION_AUTH => self.set(node)?,
            K::TRUNCATE => {
                let tables = node.items(K::TABLE_LIST);
                let names = tables.iter().map(|table| self.qualified(table));
                S::Truncate {
                    tables: names.collect::<Option<_>>()?,
                    cascades: node.has(K::CASCADE),
                }
            }
            K::COPY => S::Copy(Box::new(self.copy(node)?)),
            K::CALL => S::Call(Box::new(self.call(self.qualified(node)?, node)?)),
            K::EXPLAIN => S::Explain {
                statement: self.inner_statement(node)?,
                runs: explain_runs(node),
            },
            K::PREPARE => S::Prepare {
                name: self.ident(node)?,
                parameters: self.parameters(node)?.into_iter().map(|it| it.ty).collect(),
                statement: self.inner_statement(node)?,
            },
            K::EXECUTE => S::Execute {
                name: self.ident(node)?,
                arguments: self.exprs_below(node),
            },
            K::DECLARE => S::Declare(Box::new(self.query_in(node)?)),
            K::DISCARD if node.has(K::DISCARD_ALL) => S::DiscardAll,
            K::DISCARD if node.has(K::DISCARD_TEMP) => S::DiscardTemporary,
            K::IMPORT_FOREIGN_SCHEMA => S::Import,
            K::SHOW => self.show(node),
            kind if let Some(verb) = verb(kind) => {
                utility(verb, self.utility_objects(node)?, needs_autocommit(node))
            }
            _ => S::Transaction(self.transaction_command(node)?),
        })
    }

    fn show(&self, node: &SyntaxNode) -> StatementKind {
        let parameter = node.child(K::CONFIG_PARAMETER_REF);
        let name = parameter.and_then(|parameter| self.setting_name(&parameter));
        StatementKind::Utility(Utility {
            verb: Verb::Transient,
            objects: Vec::new(),
            needs_autocommit: false,
            // The forms with keywords, such as `SHOW TIME ZONE`, read no more than `SHOW ALL`.
            shown_setting: Some(name.unwrap_or("all".into())),
        })
    }

    fn inner_statement(&mut self, parent: &SyntaxNode) -> Option<Box<Statement>> {
        Some(Box::new(self.statement(&statement_nodes(parent).next()?)))
    }

    fn transaction_command(&self, node: &SyntaxNode) -> Option<TransactionCommand> {
        let chains = node.has(K::AND_CHAIN);
        Some(match node.kind() {
            K::BEGIN => TransactionCommand::Begin,
            K::COMMIT_TRANSACTION => TransactionCommand::Commit { chains },
            K::ROLLBACK_TRANSACTION => TransactionCommand::Rollback { chains },
            K::SAVEPOINT_CREATE => TransactionCommand::Savepoint(self.ident(node)?),
            K::RELEASE_SAVEPOINT => TransactionCommand::Release(self.ident(node)?),
            K::ROLLBACK_TO_SAVEPOINT => TransactionCommand::RollbackTo(self.ident(node)?),
            _ => return None,
        })
    }

    fn utility_objects(&mut self, node: &SyntaxNode) -> Option<Vec<ObjectName>> {
        match node.kind() {
            K::COMMENT_ON | K::SECURITY_LABEL => {
                self.named_objects(&node.child_where(squawk::CommentObject::can_cast)?)
            }
            K::GRANT | K::REVOKE => self.granted_objects(node),
            K::ALTER_DEFAULT_PRIVILEGES if let Some(schemas) = node.child(K::IN_SCHEMAS) => {
                self.named_objects(&schemas)
            }
            K::REFRESH => self.objects(node, (ObjectKind::MaterializedView, K::VIEW_REF)),
            K::REINDEX if let Some(target) = node.child(K::REINDEX_TARGET_INDEX) => {
                self.objects(&target, (ObjectKind::Index, K::INDEX_REF))
            }
            K::REINDEX if let Some(target) = node.child(K::REINDEX_TARGET_SCHEMA) => {
                self.objects(&target, (ObjectKind::Schema, K::SCHEMA_REF))
            }
            K::CLUSTER => self.clustered_objects(node),
            _ => self.mentioned_objects(node),
        }
    }

    fn granted_objects(&mut self, node: &SyntaxNode) -> Option<Vec<ObjectName>> {
        let Some(clause) = node.child(K::ON_PRIVILEGE_OBJECTS_CLAUSE) else {
            return Some(Vec::new());
        };
        let mut privileges = node.items(K::REVOKE_COMMAND_LIST);
        privileges.extend(node.child(K::ALL_PRIVILEGES));
        let mut columns = Vec::new();
        for privilege in privileges {
            columns.extend(self.idents_in(&privilege, K::COLUMN_REF_LIST)?);
        }
        let mut objects = self.named_objects(&clause.first_child()?)?;
        for object in &mut objects {
            object.columns = columns.clone();
        }
        Some(objects)
    }

    fn clustered_objects(&mut self, node: &SyntaxNode) -> Option<Vec<ObjectName>> {
        let mut objects = self.mentioned_objects(node)?;
        let index = node.child_where(|it| matches!(it, K::CLUSTER_USING_INDEX | K::CLUSTER_LEGACY));
        if let Some(index) = index {
            let mut index = self.object(ObjectKind::Index, &index)?;
            // The index is looked up in the schema of its table.
            index.name.qualifier = objects.first()?.name.qualifier.clone();
            objects.push(index);
        }
        Some(objects)
    }

    fn copy(&mut self, node: &SyntaxNode) -> Option<CopyRows> {
        if let Some(query) = node.child(K::COPY_QUERY) {
            return Some(CopyRows::To(self.query_in(&query)?));
        }
        let source = node.child(K::COPY_TABLE)?;
        let table = self.qualified(&source)?;
        let columns = self.idents_in(&source, K::COLUMN_REF_LIST)?;
        if node.has(K::COPY_FROM) {
            return Some(CopyRows::From {
                table,
                columns,
                condition: self.clause(node, K::WHERE_CLAUSE),
            });
        }
        let body = select_all(table, columns.into_iter().map(column_reference).collect());
        Some(CopyRows::To(bare_query(body, self.range(&source))))
    }

    fn set(&self, node: &SyntaxNode) -> Option<StatementKind> {
        let setting = match node.kind() {
            K::SET => self.setting(&node.last_child()?)?,
            _ => self.setting(node)?,
        };
        Some(StatementKind::Set {
            setting,
            is_local: node.has(K::LOCAL_SCOPE),
        })
    }

    /// The setting that a statement or a clause sets or resets.
    pub(super) fn setting(&self, node: &SyntaxNode) -> Option<Setting> {
        let name = match node.kind() {
            K::SET_ROLE | K::RESET_ROLE | K::SET_SESSION_AUTH | K::RESET_SESSION_AUTH => "role",
            K::SET_SCHEMA_VALUE => "search_path",
            K::SET_TIME_ZONE => "timezone",
            K::SET_XML_OPTION => "xmloption",
            _ if node.has(K::RESET_TIME_ZONE) => "timezone",
            _ if node.has(K::RESET_TRANSACTION_ISOLATION) => "transaction_isolation",
            _ if node.has(K::ALL) || node.has(K::ALL_KW) => "all",
            _ => &self.setting_name(&node.child(K::CONFIG_PARAMETER_REF)?)?,
        };
        let mut value = self.setting_value(node)?;
        if name == "role" && value == SettingValue::List(vec!["none".to_owned()]) {
            value = SettingValue::Default;
        }
        Some(Setting {
            name: name.to_owned(),
            value,
        })
    }

    fn setting_name(&self, node: &SyntaxNode) -> Option<String> {
        let parts: Vec<_> = self.parts(node)?.into_iter().map(|it| it.name).collect();
        let name = parts.join(".").to_ascii_lowercase();
        if name == "session_authorization" {
            return Some("role".to_owned());
        }
        Some(name)
    }

    fn setting_value(&self, node: &SyntaxNode) -> Option<SettingValue> {
        if node.has(K::FROM_CURRENT) {
            return Some(SettingValue::Current);
        }
        if node.has(K::RESET_KW) {
            return Some(SettingValue::Default);
        }
        let list = node.child(K::TO_CONFIG_VALUE);
        let mut values = Vec::new();
        for item in list.as_ref().unwrap_or(node).children() {
            match item.kind() {
                K::LOCAL_SCOPE | K::SESSION_SCOPE => {}
                K::SET_ROLE_NONE | K::SET_SESSION_AUTH_DEFAULT => {}
                _ if item.has(K::DEFAULT_KW) => {}
                _ => values.push(self.option_text(&item)?),
            }
        }
        Some(if values.is_empty() {
            SettingValue::Default
        } else {
            SettingValue::List(values)
        })
    }

    /// The text of a string, a number or a name that is the value of an option.
    pub(super) fn option_text(&self, node: &SyntaxNode) -> Option<String> {
        if let Some(text) = node.string() {
            return Some(text);
        }
        Some(match node.kind() {
            K::LITERAL | K::PREFIX_EXPR => node.compact_text().to_ascii_lowercase(),
            _ => self.ident(node)?.name,
        })
    }
}

pub(super) fn utility(
    verb: Verb,
    objects: Vec<ObjectName>,
    needs_autocommit: bool,
) -> StatementKind {
    StatementKind::Utility(Utility {
        verb,
        objects,
        needs_autocommit,
        shown_setting: None,
    })
}

fn verb(kind: K) -> Option<Verb> {
    Some(match kind {
        K::COMMENT_ON | K::SECURITY_LABEL => Verb::Comment,
        K::GRANT | K::REVOKE | K::ALTER_DEFAULT_PRIVILEGES | K::REASSIGN => Verb::Grant,
        K::ANALYZE | K::VACUUM | K::REINDEX | K::CLUSTER | K::CHECKPOINT => Verb::Maintain,
        K::REPACK => Verb::Maintain,
        K::REFRESH => Verb::Refresh,
        K::LOCK => Verb::Lock,
        K::ALTER_SYSTEM | K::ALTER_LARGE_OBJECT | K::DROP_TRANSFORM => Verb::Configure,
        K::ALTER_USER_MAPPING | K::DROP_USER_MAPPING => Verb::Configure,
        K::SET_TRANSACTION | K::SET_CONSTRAINTS | K::NOTIFY => Verb::Transient,
        K::FETCH | K::MOVE | K::CLOSE => Verb::Transient,
        K::LISTEN | K::UNLISTEN | K::LOAD | K::DEALLOCATE | K::DISCARD => Verb::Session,
        _ => return None,
    })
}

fn needs_autocommit(node: &SyntaxNode) -> bool {
    match node.kind() {
        K::VACUUM | K::ALTER_SYSTEM => true,
        K::CLUSTER => !node.has(K::TABLE_NAME_REF) && !node.has(K::CLUSTER_LEGACY),
        K::REINDEX => {
            let is_of_one = node.has(K::REINDEX_TARGET_TABLE) || node.has(K::REINDEX_TARGET_INDEX);
            !is_of_one || squawk::Reindex::cast(node.clone()).is_some_and(|it| it.is_concurrently())
        }
        _ => false,
    }
}

/// Whether an `EXPLAIN` says `ANALYZE`.
fn explain_runs(node: &SyntaxNode) -> bool {
    let mut runs = node.has(K::EXPLAIN_ANALYZE);
    for option in node.items(K::EXPLAIN_OPTION_LIST) {
        let name = option.first_child().map(|name| normalize_name_node(&name));
        if matches!(name.as_deref(), Some("analyze" | "analyse")) {
            let value = option.child(K::EXPLAIN_OPTION_VALUE);
            runs = !value.is_some_and(|value| is_false(&value));
        }
    }
    runs
}

fn is_false(value: &SyntaxNode) -> bool {
    let text = value.string().unwrap_or_else(|| value.compact_text());
    matches!(text.to_ascii_lowercase().as_str(), "false" | "off" | "0")
}
