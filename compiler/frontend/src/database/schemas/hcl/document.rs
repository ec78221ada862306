//! Hands each top-level block to the reader for its kind, and has the steps that those readers
//! share. Sibling modules add the readers as methods of [`Document`].

use planc_sql::schema::{Blueprint, Declaration, Name, Phase};
use planc_sql::text::Engine;
use planc_stdlib::{Type, Value};
use planc_syntax::diagnostic::{Code, Diagnostic};
use planc_syntax::eval::Bindings;

use super::attributes::{raw_sql, report, text};
use super::objects::{KINDS, Object, Objects};
use crate::context::{Reader, Shape};
use crate::database::config::Managed;

/// The only blocks that SQLite has objects for.
const SQLITE_KINDS: [&str; 5] = ["schema", "table", "view", "trigger", "data"];

/// A whole schema, as far as the reader of one block needs to know it.
///
/// A reader reports what is wrong with its block. It gives `None` where too little is left to
/// declare anything.
pub(super) struct Document<'a> {
    pub engine: Engine,
    pub objects: &'a Objects,
    /// Whether the connection stands for one schema, in which case no name is qualified.
    pub is_single_schema: bool,
    pub managed: Managed,
}

/// What a block may hold, where that depends on the engine.
pub(super) struct EngineShapes {
    pub sqlite: Shape,
    pub postgres: Shape,
}

impl Document<'_> {
    /// Adds what a block that references can name declares.
    pub fn add_named(&self, object: &Object, block: Reader<'_>, blueprint: &mut Blueprint) {
        if !self.check_engine(block) {
            return;
        }
        let declarations = &mut blueprint.declarations;
        match object.kind {
            "schema" => self.add_namespace(object, block, &mut blueprint.schema),
            "enum" => self.add_enum(object, block, &mut blueprint.schema),
            "table" => self.add_table(object, block, blueprint),
            "view" | "materialized" => declarations.extend(self.view(object, block)),
            "function" | "procedure" => declarations.extend(self.routine(object, block)),
            "aggregate" => declarations.extend(self.aggregate(object, block)),
            "domain" => declarations.extend(self.domain(object, block)),
            "composite" => declarations.extend(self.composite(object, block)),
            "range" => declarations.extend(self.range(object, block)),
            "sequence" => declarations.extend(self.sequence(object, block)),
            "extension" => declarations.push(self.extension(object, block)),
            "role" | "user" => declarations.extend(self.role(object, block)),
            _ => declarations.extend(self.repeatable(block)),
        }
    }

    /// Adds what any other block declares, once for each element of its `for_each` if it has one.
    pub fn add_anonymous(&self, block: Reader<'_>, blueprint: &mut Blueprint) {
        if !self.check_engine(block) {
            return;
        }
        for bindings in repetitions(block) {
            let scope = block.scope.with(&bindings);
            let repetition = Reader {
                scope: &scope,
                ..block
            };
            blueprint.declarations.extend(self.repeatable(repetition));
        }
    }

    /// Whether the engine has objects of the block's kind. Reports the block if not.
    fn check_engine(&self, block: Reader<'_>) -> bool {
        let kind = block.block.kind.value.as_str();
        if self.engine == Engine::Postgres || SQLITE_KINDS.contains(&kind) {
            return true;
        }
        let message = format!("SQLite has no `{kind}` objects");
        let error = Diagnostic::error(Code::InvalidValue, block.block.header(), message)
            .help("for PostgreSQL, pass `--engine postgres`");
        block.session.report(error);
        false
    }

    /// Reads a block of a kind that may have `for_each`.
    fn repeatable(&self, block: Reader<'_>) -> Option<Declaration> {
        match block.block.kind.value.as_str() {
            "trigger" => self.trigger(&name_or_last_label(block)?, block),
            "event_trigger" => self.event_trigger(&name_or_last_label(block)?, block),
            "policy" => self.policy(&name_or_last_label(block)?, block),
            "partition" => self.partition(name_or_last_label(block)?, block),
            "permission" => self.permission(block),
            _ => self.data(block),
        }
    }

    /// The name by which SQL refers to an object.
    pub fn name(&self, object: &Object) -> Name {
        self.qualify(object.namespace.get(), object.name.clone())
    }

    /// Puts a name in its schema, unless the connection stands for that schema.
    pub fn qualify(&self, namespace: Option<&String>, name: String) -> Name {
        let namespace = if self.is_single_schema {
            None
        } else {
            namespace.cloned()
        };
        Name { namespace, name }
    }

    /// The names of the objects in a block's `depends_on`.
    pub fn dependencies(&self, block: Reader<'_>) -> Vec<String> {
        let mut names = Vec::new();
        for reference in block.list("depends_on").unwrap_or_default() {
            if let Some(object) = self.objects.expect(block, &reference, &KINDS) {
                names.push(object.name.clone());
            }
        }
        names
    }

    /// A declaration with the block's dependencies and no statements yet. `name` is empty if
    /// nothing can depend on it.
    pub fn declare(&self, phase: Phase, name: &str, block: Reader<'_>) -> Declaration {
        Declaration::new(phase, name, block.block.header(), self.engine)
            .needing(self.dependencies(block))
    }

    /// The name of the routine in an attribute, which is a reference to one of this document, or
    /// `sql("…")` for one that is made elsewhere.
    pub fn callee(&self, block: Reader<'_>, attribute: &str) -> Option<String> {
        let callee = block.value(attribute, &Type::Any)?;
        if let Some(sql) = raw_sql(&callee.value) {
            return Some(sql.into());
        }
        let kinds = ["function", "procedure"];
        let routine = self.objects.expect(block, &callee, &kinds)?;
        Some(self.name(routine).to_string())
    }

    pub fn shape(&self, shapes: EngineShapes) -> Shape {
        match self.engine {
            Engine::Sqlite => shapes.sqlite,
            Engine::Postgres => shapes.postgres,
        }
    }

    /// Warns of a block that the env leaves alone. `setting` is what would make it apply the block.
    pub fn warn_unmanaged(&self, block: Reader<'_>, setting: &str) {
        let message = "this block is not applied, because the env does not manage it";
        let warning = Diagnostic::warning(Code::InactiveDirective, block.block.header(), message)
            .help(format!("add `{setting}` to the env in `atlas.hcl`"));
        block.session.report(warning);
    }
}

/// The bindings for each reading of a block: `each` for every element of its `for_each`, or one
/// reading with no bindings if it has no `for_each`.
fn repetitions(block: Reader<'_>) -> Vec<Bindings<'static>> {
    if block.expr("for_each").is_none() {
        return vec![Bindings(Vec::new())];
    }
    let Some(collection) = block.value("for_each", &Type::Any) else {
        return Vec::new();
    };
    let Some(pairs) = collection.value.pairs() else {
        let message = "`for_each` needs a list, set or map";
        let error = Diagnostic::error(Code::TypeMismatch, collection.span, message);
        block.session.report(error);
        return Vec::new();
    };
    let mut repetitions = Vec::new();
    for (key, value) in pairs {
        let each = Value::object([("key", key), ("value", value)]);
        repetitions.push(Bindings(vec![("each", each)]));
    }
    repetitions
}

fn name_or_last_label(block: Reader<'_>) -> Option<String> {
    if block.expr("name").is_some() {
        return text(block, "name");
    }
    let Some(label) = block.block.labels.last() else {
        report(block, Code::Labels, "this block needs a label or a `name`");
        return None;
    };
    Some(label.value.clone())
}
