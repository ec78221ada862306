//! Policies, roles and permissions.

use planc_sql::schema::{Declaration, Phase, clause};
use planc_sql::text::{quote_name, quote_text};
use planc_stdlib::Value;
use planc_syntax::diagnostic::{Code, Diagnostic};
use planc_syntax::eval::Bindings;
use planc_syntax::source::Spanned;

use super::attributes::{comment, flag_keywords, keyword, text};
use super::document::Document;
use super::objects::Object;
use crate::context::{Reader, Shape};

const POLICY: Shape =
    Shape::attributes("on* as for to using check name comment depends_on for_each");
const ROLE: Shape = Shape {
    attributes: "login inherit superuser create_db create_role replication bypass_rls conn_limit \
        password member_of external name comment",
    blocks: "membership",
};
const MEMBERSHIP: Shape = Shape::attributes("role* admin inherit set");
const PERMISSION: Shape = Shape::attributes("for* to* privileges* grantable for_each");

const POLICY_COMMANDS: &[&str] = &["ALL", "SELECT", "INSERT", "UPDATE", "DELETE"];
const ROLE_FLAGS: &[(&str, &str)] = &[
    ("superuser", "SUPERUSER"),
    ("create_db", "CREATEDB"),
    ("create_role", "CREATEROLE"),
    ("replication", "REPLICATION"),
    ("bypass_rls", "BYPASSRLS"),
];

/// The keywords that stand where a role may, and so must not be quoted.
const GRANTEE_KEYWORDS: &[&str] = &["PUBLIC", "CURRENT_ROLE", "CURRENT_USER", "SESSION_USER"];
const PRIVILEGES: &[&str] = &[
    "ALL",
    "SELECT",
    "INSERT",
    "UPDATE",
    "DELETE",
    "TRUNCATE",
    "REFERENCES",
    "TRIGGER",
    "MAINTAIN",
    "CREATE",
    "USAGE",
    "EXECUTE",
];

/// The objects that a permission may be for.
const GRANTABLE_KINDS: &[&str] = &[
    "table",
    "schema",
    "view",
    "materialized",
    "partition",
    "column",
    "function",
    "procedure",
    "sequence",
];

impl Document<'_> {
    pub(super) fn policy(&self, name: &str, block: Reader<'_>) -> Option<Declaration> {
        block.check(POLICY);
        let kinds = ["table", "partition"];
        let table = self.objects.referenced_by(block, "on", &kinds)?;
        let policy = format!("POLICY {} ON {}", quote_name(name), self.name(table));

        let mut sql = format!("CREATE {policy}");
        sql += &clause(" AS ", keyword(block, "as", &["PERMISSIVE", "RESTRICTIVE"]));
        sql += &clause(" FOR ", keyword(block, "for", POLICY_COMMANDS));
        let roles = self.grantees(block, "to");
        if !roles.is_empty() {
            sql += &format!(" TO {}", roles.join(", "));
        }
        if let Some(condition) = text(block, "using") {
            sql += &format!(" USING ({condition})");
        }
        if let Some(condition) = text(block, "check") {
            sql += &format!(" WITH CHECK ({condition})");
        }
        let declaration = self.declare(Phase::Attachment, "", block).sql(sql);
        Some(declaration.comment(&policy, comment(block)))
    }

    /// A role, and apart from it its memberships, which are granted once every role exists. The
    /// block is checked even if the role is not to be made.
    pub(super) fn role(&self, object: &Object, block: Reader<'_>) -> Vec<Declaration> {
        block.check(ROLE);
        if let Some(password) = block.expr("password") {
            block.session.secrets.conceal(password.span);
        }
        let name = quote_name(&object.name);
        let options = role_options(object, block);
        let role = self
            .declare(Phase::Role, "", block)
            .sql(format!("CREATE ROLE {name}{options}"))
            .comment(&format!("ROLE {name}"), comment(block));
        let memberships = self.memberships(&name, block);

        if block.flag("external") {
            return Vec::new();
        }
        if !self.managed.roles {
            self.warn_unmanaged(block, "schema { mode { roles = true } }");
            return Vec::new();
        }
        vec![role, memberships]
    }

    /// `member` is the quoted name of the block's role.
    fn memberships(&self, member: &str, block: Reader<'_>) -> Declaration {
        let mut grants = Vec::new();
        for group in self.grantees(block, "member_of") {
            grants.push(format!("GRANT {group} TO {member}"));
        }
        for membership in block.blocks("membership") {
            membership.check(MEMBERSHIP);
            let options = membership_options(membership);
            for group in self.grantees(membership, "role") {
                grants.push(format!("GRANT {group} TO {member}{options}"));
            }
        }
        let mut declaration = self.declare(Phase::Membership, "", block);
        for grant in grants {
            declaration = declaration.sql(grant);
        }
        declaration
    }

    pub(super) fn permission(&self, block: Reader<'_>) -> Option<Declaration> {
        block.check(PERMISSION);
        let object = self.objects.referenced_by(block, "for", GRANTABLE_KINDS)?;
        let target = self.grant_target(object)?;
        let privileges = privileges(object, block).join(", ");
        let grantees = self.grantees(block, "to").join(", ");
        let mut sql = format!("GRANT {privileges} ON {target} TO {grantees}");
        if block.flag("grantable") {
            sql += " WITH GRANT OPTION";
        }

        if !self.managed.permissions {
            self.warn_unmanaged(block, "schema { mode { permissions = true } }");
            return None;
        }
        Some(self.declare(Phase::Grant, "", block).sql(sql))
    }

    /// What follows `ON` in a grant. For a column, that is its table.
    fn grant_target(&self, object: &Object) -> Option<String> {
        Some(match object.kind {
            "column" => format!("TABLE {}", self.name(self.objects.table_of(object)?)),
            "schema" | "function" | "procedure" | "sequence" => {
                format!("{} {}", object.kind.to_uppercase(), self.name(object))
            }
            _ => format!("TABLE {}", self.name(object)),
        })
    }

    /// The SQL for the roles in an attribute. Each is a keyword, a name or a reference.
    fn grantees(&self, block: Reader<'_>, attribute: &str) -> Vec<String> {
        let mut grantees = Vec::new();
        for grantee in list_with_keywords(block, attribute, GRANTEE_KEYWORDS) {
            if let Some(name) = grantee.value.as_str() {
                let keyword = name.to_uppercase();
                if GRANTEE_KEYWORDS.contains(&keyword.as_str()) {
                    grantees.push(keyword);
                } else {
                    grantees.push(quote_name(name));
                }
            } else if let Some(role) = self.objects.expect(block, &grantee, &["role", "user"]) {
                grantees.push(quote_name(&role.name));
            }
        }
        grantees
    }
}

/// The options of `CREATE ROLE`, each after a blank.
fn role_options(object: &Object, block: Reader<'_>) -> String {
    let mut sql = String::new();
    if block.bool("login").unwrap_or(object.kind == "user") {
        sql += " LOGIN";
    }
    if block.bool("inherit") == Some(false) {
        sql += " NOINHERIT";
    }
    for keyword in flag_keywords(block, ROLE_FLAGS) {
        sql += &format!(" {keyword}");
    }
    sql += &clause(" CONNECTION LIMIT ", block.integer("conn_limit"));
    if let Some(password) = text(block, "password") {
        sql += &format!(" PASSWORD {}", quote_text(&password));
    }
    sql
}

/// The `WITH` clause of a membership's grant, or nothing if it has no options.
fn membership_options(membership: Reader<'_>) -> String {
    let mut options = Vec::new();
    // Servers before 16 know only this option, and only in this spelling.
    if membership.flag("admin") {
        options.push("ADMIN OPTION".to_owned());
    }
    for option in ["inherit", "set"] {
        if let Some(value) = membership.bool(option) {
            options.push(format!("{option} {value}"));
        }
    }
    if options.is_empty() {
        return String::new();
    }
    format!(" WITH {}", options.join(", "))
}

/// The SQL for each privilege of a permission. If `object` is a column, each is limited to it.
fn privileges(object: &Object, block: Reader<'_>) -> Vec<String> {
    let mut privileges = Vec::new();
    for written in list_with_keywords(block, "privileges", PRIVILEGES) {
        let word = written.value.as_str().unwrap_or_default();
        let known = PRIVILEGES
            .iter()
            .find(|known| word.eq_ignore_ascii_case(known));
        let Some(privilege) = known else {
            let message = "there is no such privilege";
            let error = Diagnostic::error(Code::InvalidValue, written.span, message);
            block.session.report(error);
            continue;
        };
        if object.kind == "column" {
            privileges.push(format!("{privilege} ({})", quote_name(&object.name)));
        } else {
            privileges.push(privilege.to_string());
        }
    }
    privileges
}

/// Reads a list in which the keywords may be written bare, and then stand for their own text.
fn list_with_keywords(
    block: Reader<'_>,
    attribute: &str,
    keywords: &[&'static str],
) -> Vec<Spanned<Value>> {
    let bindings = keywords.iter().map(|&word| (word, Value::from(word)));
    let bindings = Bindings(bindings.collect());
    let scope = block.scope.with(&bindings);
    let block = Reader {
        scope: &scope,
        ..block
    };
    block.list(attribute).unwrap_or_default()
}
