//! PL/pgSQL: blocks and declarations.
//!
//! squawk's own parser of the language refuses common code, such as any `SELECT … INTO`. So this
//! module does what the server's `pl_gram.y` does: it reads the outline of the code from its
//! tokens, and hands each expression and each SQL statement to the SQL parser.

mod commands;
mod excerpts;
mod reader;

use self::reader::Reader;
use super::Lowerer;
use super::bodies::Refusal;
use super::names::plain_type;
use crate::ast::{
    Block, Conflict, Declaration, DeclarationKind, Feature, Handler, Ident, Program, Qualified,
    TypeName, TypeNameKind,
};

type Read<T> = Result<T, Refusal>;

impl Lowerer {
    pub(super) fn program(&mut self, code: &str) -> Read<Program> {
        let mut reader = Reader::new(self, code);
        let conflict = reader.compiler_options()?;
        let label = reader.label()?;
        let block = reader.block(label)?;
        reader.eat(";");
        match reader.peek() {
            None => Ok(Program { conflict, block }),
            Some(_) => Err(reader.error()),
        }
    }
}

impl Reader<'_> {
    fn compiler_options(&mut self) -> Read<Conflict> {
        let mut conflict = Conflict::Error;
        while self.eat("#") {
            let option = self.name()?;
            let value = self.name()?;
            if option.name == "variable_conflict" {
                conflict = match value.name.as_str() {
                    "use_variable" => Conflict::UseVariable,
                    "use_column" => Conflict::UseColumn,
                    _ => Conflict::Error,
                };
            }
        }
        Ok(conflict)
    }

    fn label(&mut self) -> Read<Option<Ident>> {
        if !self.eat("<<") {
            return Ok(None);
        }
        let label = self.name()?;
        self.expect(">>")?;
        Ok(Some(label))
    }

    /// Reads from `DECLARE` or `BEGIN` up to the semicolon after `END`.
    fn block(&mut self, label: Option<Ident>) -> Read<Block> {
        let mut declarations = Vec::new();
        if self.is_at("declare") {
            while !self.is_at("begin") {
                if !self.eat("declare") {
                    declarations.push(self.declaration()?);
                }
            }
        }
        self.expect("begin")?;
        let commands = self.commands()?;
        let mut handlers = Vec::new();
        if self.eat("exception") {
            while self.eat("when") {
                handlers.push(self.handler()?);
            }
        }
        self.expect("end")?;
        self.closing_label()?;
        Ok(Block {
            label,
            declarations,
            commands,
            handlers,
        })
    }

    fn closing_label(&mut self) -> Read<()> {
        if self.is_at_any(&["if", "loop", "case"]) {
            return Err(self.error());
        }
        if self.is_at_name() {
            self.name()?;
        }
        Ok(())
    }

    fn handler(&mut self) -> Read<Handler> {
        let mut conditions = Vec::new();
        loop {
            conditions.push(self.condition_name()?);
            if !self.eat("or") {
                break;
            }
        }
        self.expect("then")?;
        Ok(Handler {
            conditions,
            commands: self.commands()?,
        })
    }

    /// A name such as `others`, or the code after `SQLSTATE`.
    fn condition_name(&mut self) -> Read<String> {
        let condition = if self.eat("sqlstate") {
            self.string().ok_or_else(|| self.error())?
        } else {
            self.name()?.name
        };
        Ok(condition.to_ascii_lowercase())
    }

    fn declaration(&mut self) -> Read<Declaration> {
        let name = self.name()?;
        let kind = if self.eat("alias") {
            self.expect("for")?;
            DeclarationKind::Alias(self.dotted_name()?)
        } else if self.is_at_any(&["cursor", "scroll", "no"]) {
            self.cursors.push(name.name.clone());
            self.cursor_declaration()?
        } else {
            self.variable_declaration()?
        };
        self.expect(";")?;
        Ok(Declaration { name, kind })
    }

    fn cursor_declaration(&mut self) -> Read<DeclarationKind> {
        self.eat("no");
        self.eat("scroll");
        self.expect("cursor")?;
        let mut parameters = Vec::new();
        if self.eat("(") {
            loop {
                let name = self.name()?;
                parameters.push((name, self.declared_type()?));
                if !self.eat(",") {
                    break;
                }
            }
            self.expect(")")?;
        }
        self.expect_any(&["for", "is"])?;
        Ok(DeclarationKind::Cursor {
            parameters,
            query: self.statement_until(&[";"])?,
        })
    }

    fn variable_declaration(&mut self) -> Read<DeclarationKind> {
        let is_constant = self.eat("constant");
        let ty = self.declared_type()?;
        if self.eat("collate") {
            self.dotted_name()?;
        }
        if self.eat("not") {
            self.expect("null")?;
        }
        let mut value = None;
        if self.eat_any(&[":=", "=", "default"]) {
            value = Some(self.expression_until(&[";"])?);
        }
        Ok(DeclarationKind::Variable {
            ty,
            is_constant,
            value,
        })
    }

    fn declared_type(&mut self) -> Read<TypeName> {
        let span = self.span_until(&[";", "collate", "not", "=", ":=", "default", ",", ")"])?;
        if !self.tokens[span.clone()].iter().any(|token| token.is("%")) {
            return self.type_name(span);
        }
        self.at = span.start;
        let parts = self.dotted_name()?;
        self.expect("%")?;
        let kind = if self.eat("rowtype") {
            TypeNameKind::RowOf(Qualified::from_parts(parts).ok_or(Refusal::Unread)?)
        } else {
            self.expect("type")?;
            TypeNameKind::TypeOf(parts)
        };
        let mut ty = plain_type(kind, self.range_of(span.clone()));
        if self.is_at_any(&["[", "array"]) {
            ty.is_array = true;
            self.at = span.end;
            self.lowerer.features.push(Feature {
                name: "an array of a `%TYPE` or a `%ROWTYPE`",
                since: 17,
                range: ty.range.clone(),
            });
        }
        Ok(ty)
    }
}
