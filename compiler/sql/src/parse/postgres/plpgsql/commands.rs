//! The statements of PL/pgSQL.

use super::super::MAX_DEPTH;
use super::reader::Reader;
use super::{Read, Refusal};
use crate::ast::{Accessor, Command, CommandKind, Expr, Ident, LoopHeader, Place, RowSource};

const DIRECTIONS: [&str; 13] = [
    "next", "prior", "first", "last", "absolute", "relative", "forward", "backward", "all", "from",
    "in", "-", "+",
];

impl Reader<'_> {
    /// The commands up to the keyword that ends their list.
    pub fn commands(&mut self) -> Read<Vec<Command>> {
        if self.lowerer.depth >= MAX_DEPTH {
            return Err(Refusal::Unread);
        }
        self.lowerer.depth += 1;
        let commands = self.command_list();
        self.lowerer.depth -= 1;
        commands
    }

    fn command_list(&mut self) -> Read<Vec<Command>> {
        let ends = ["end", "else", "elsif", "elseif", "when", "exception"];
        let mut commands = Vec::new();
        while !self.is_at_any(&ends) || self.is_at_assignment() {
            let start = self.at;
            let kind = self.command()?;
            let range = self.range_of(start..self.at);
            self.expect(";")?;
            commands.push(Command { kind, range });
        }
        Ok(commands)
    }

    /// One command, up to its semicolon.
    fn command(&mut self) -> Read<CommandKind> {
        if self.is_at_assignment() {
            let place = self.place()?;
            self.expect_any(&[":=", "="])?;
            return Ok(CommandKind::Assign(place, self.expression_until(&[";"])?));
        }
        let label = self.label()?;
        if self.is_at_any(&["declare", "begin"]) {
            return Ok(CommandKind::Block(self.block(label)?));
        }
        if label.is_some() || self.is_at_any(&["loop", "while", "for", "foreach"]) {
            return self.loop_command(label);
        }
        if self.is_at("perform") {
            return Ok(CommandKind::Perform(Box::new(self.perform()?)));
        }

        let keyword = self.peek().map(|token| token.text.to_ascii_lowercase());
        self.at += 1;
        match keyword.as_deref().unwrap_or_default() {
            "if" => self.if_command(),
            "case" => self.case_command(),
            "exit" => self.jump(false),
            "continue" => self.jump(true),
            "return" => self.return_command(),
            "raise" => self.raise(),
            "assert" => self.assert(),
            "execute" => self.execute(),
            "open" => self.open(),
            "fetch" | "move" | "close" => self.fetch(),
            "get" => self.diagnostics(),
            "null" => Ok(CommandKind::Null),
            _ => {
                self.at -= 1;
                self.sql_command()
            }
        }
    }

    fn place(&mut self) -> Read<Place> {
        let name = self.name()?;
        let mut path = Vec::new();
        loop {
            if self.eat(".") {
                path.push(Accessor::Field(self.name()?));
            } else if self.is_at("[") {
                path.push(self.subscript()?);
            } else {
                return Ok(Place { name, path });
            }
        }
    }

    fn subscript(&mut self) -> Read<Accessor> {
        let mut indexes = Vec::new();
        let mut is_slice = false;
        while self.eat("[") {
            while !self.eat("]") {
                if self.eat(":") {
                    is_slice = true;
                } else {
                    indexes.push(self.expression_until(&[":", "]"])?);
                }
            }
        }
        Ok(Accessor::Subscript { indexes, is_slice })
    }

    fn places(&mut self) -> Read<Vec<Place>> {
        let mut places = vec![self.place()?];
        while self.eat(",") {
            places.push(self.place()?);
        }
        Ok(places)
    }

    /// What follows the keyword `INTO`.
    pub fn targets_of_into(&mut self) -> Read<Vec<Place>> {
        self.eat("strict");
        self.places()
    }

    fn if_command(&mut self) -> Read<CommandKind> {
        let mut branches = vec![self.branch()?];
        while self.eat_any(&["elsif", "elseif"]) {
            branches.push(self.branch()?);
        }
        Ok(CommandKind::If {
            branches,
            otherwise: self.last_branch("if")?,
        })
    }

    /// `condition THEN commands`
    fn branch(&mut self) -> Read<(Expr, Vec<Command>)> {
        let condition = self.expression_until(&["then"])?;
        self.expect("then")?;
        Ok((condition, self.commands()?))
    }

    /// Any `ELSE`, and then `END` with this keyword.
    fn last_branch(&mut self, keyword: &str) -> Read<Vec<Command>> {
        let mut commands = Vec::new();
        if self.eat("else") {
            commands = self.commands()?;
        }
        self.expect("end")?;
        self.expect(keyword)?;
        Ok(commands)
    }

    fn case_command(&mut self) -> Read<CommandKind> {
        if self.is_at("when") {
            let mut branches = Vec::new();
            while self.eat("when") {
                branches.push(self.branch()?);
            }
            return Ok(CommandKind::If {
                branches,
                otherwise: self.last_branch("case")?,
            });
        }
        let subject = self.expression_until(&["when"])?;
        let mut branches = Vec::new();
        while self.eat("when") {
            let values = self.expressions_until(&["then"])?;
            self.expect("then")?;
            branches.push((values, self.commands()?));
        }
        Ok(CommandKind::Switch {
            subject,
            branches,
            otherwise: self.last_branch("case")?,
        })
    }

    fn loop_command(&mut self, label: Option<Ident>) -> Read<CommandKind> {
        let header = if self.eat("while") {
            LoopHeader::While(self.expression_until(&["loop"])?)
        } else if self.eat("for") {
            self.for_header()?
        } else if self.eat("foreach") {
            self.foreach_header()?
        } else {
            LoopHeader::Forever
        };
        self.expect("loop")?;
        let commands = self.commands()?;
        self.expect("end")?;
        self.expect("loop")?;
        self.closing_label()?;
        Ok(CommandKind::Loop {
            label,
            header,
            commands,
        })
    }

    fn for_header(&mut self) -> Read<LoopHeader> {
        let places = self.places()?;
        let variable = places[0].name.clone();
        self.expect("in")?;
        if self.is_at("execute") {
            return Ok(LoopHeader::Rows(places, self.row_source("loop")?));
        }
        let start = self.at;
        if let Ok(mut name) = self.dotted_name()
            && let Some(cursor) = name.pop()
            && self.cursors.contains(&cursor.name)
            && self.is_at_any(&["(", "loop"])
        {
            return Ok(LoopHeader::Cursor {
                record: variable,
                cursor,
                arguments: self.cursor_arguments()?,
            });
        }

        self.at = start;
        self.span_until(&["..", "loop"])?;
        let is_count = self.is_at("..");
        self.at = start;
        if !is_count {
            return Ok(LoopHeader::Rows(places, self.row_source("loop")?));
        }
        if !self.is_ahead(1, &["."]) {
            self.eat("reverse");
        }
        let mut values = vec![self.expression_until(&[".."])?];
        self.expect("..")?;
        values.push(self.expression_until(&["by", "loop"])?);
        if self.eat("by") {
            values.push(self.expression_until(&["loop"])?);
        }
        Ok(LoopHeader::Count(variable, values))
    }

    fn foreach_header(&mut self) -> Read<LoopHeader> {
        let places = self.places()?;
        if self.eat("slice") {
            self.span_until(&["in"])?;
        }
        self.expect("in")?;
        self.expect("array")?;
        Ok(LoopHeader::Elements(
            places,
            self.expression_until(&["loop"])?,
        ))
    }

    /// A query, or `EXECUTE text USING arguments`, up to `end`.
    fn row_source(&mut self, end: &str) -> Read<RowSource> {
        if !self.eat("execute") {
            return Ok(RowSource::Static(Box::new(self.statement_until(&[end])?)));
        }
        let (text, statements) = self.dynamic_text(&["using", end])?;
        let mut arguments = Vec::new();
        if self.eat("using") {
            arguments = self.expressions_until(&[end])?;
        }
        Ok(RowSource::Dynamic {
            text: Box::new(text),
            arguments,
            statements,
        })
    }

    fn cursor_arguments(&mut self) -> Read<Vec<Expr>> {
        let mut arguments = Vec::new();
        if !self.eat("(") {
            return Ok(arguments);
        }
        loop {
            if self.is_at_name() && self.is_ahead(1, &[":=", "=>"]) {
                self.at += 2;
            }
            arguments.push(self.expression_until(&[",", ")"])?);
            if !self.eat(",") {
                self.expect(")")?;
                return Ok(arguments);
            }
        }
    }

    fn jump(&mut self, is_continue: bool) -> Read<CommandKind> {
        let mut label = None;
        if !self.is_at_any(&["when", ";"]) {
            label = Some(self.name()?);
        }
        let mut condition = None;
        if self.eat("when") {
            condition = self.optional_expression()?;
        }
        Ok(CommandKind::Jump {
            label,
            is_continue,
            condition,
        })
    }

    /// The expression before the semicolon, if there is one.
    fn optional_expression(&mut self) -> Read<Option<Expr>> {
        if self.is_at(";") {
            return Ok(None);
        }
        Ok(Some(self.expression_until(&[";"])?))
    }

    fn return_command(&mut self) -> Read<CommandKind> {
        let is_qualifier = self.is_ahead(1, &["."]);
        Ok(if !is_qualifier && self.eat("next") {
            CommandKind::ReturnNext(self.optional_expression()?)
        } else if !is_qualifier && self.eat("query") {
            CommandKind::ReturnQuery(self.row_source(";")?)
        } else {
            CommandKind::Return(self.optional_expression()?)
        })
    }

    fn raise(&mut self) -> Read<CommandKind> {
        let is_error = !self.eat_any(&["debug", "log", "info", "notice", "warning"]);
        if is_error {
            self.eat("exception");
        }
        let format = self.string();
        let mut arguments = Vec::new();
        if format.is_some() && self.eat(",") {
            arguments = self.expressions_until(&["using", ";"])?;
        } else if format.is_none() && !self.is_at_any(&["using", ";"]) {
            self.condition_name()?;
        }
        let mut options = Vec::new();
        while self.eat_any(&["using", ","]) {
            self.name()?;
            self.expect_any(&[":=", "="])?;
            options.push(self.expression_until(&[",", ";"])?);
        }
        Ok(CommandKind::Raise {
            is_error,
            format,
            arguments,
            options,
        })
    }

    fn assert(&mut self) -> Read<CommandKind> {
        let condition = self.expression_until(&[",", ";"])?;
        self.eat(",");
        Ok(CommandKind::Assert(condition, self.optional_expression()?))
    }

    fn execute(&mut self) -> Read<CommandKind> {
        let (text, statements) = self.dynamic_text(&["into", "using", ";"])?;
        let mut into = Vec::new();
        let mut arguments = Vec::new();
        loop {
            if into.is_empty() && self.eat("into") {
                into = self.targets_of_into()?;
            } else if arguments.is_empty() && self.eat("using") {
                arguments = self.expressions_until(&["into", ";"])?;
            } else {
                break;
            }
        }
        let source = RowSource::Dynamic {
            text: Box::new(text),
            arguments,
            statements,
        };
        Ok(CommandKind::Run { source, into })
    }

    /// A cursor's variable, without the label that may qualify it.
    fn cursor(&mut self) -> Read<Ident> {
        self.dotted_name()?.pop().ok_or(Refusal::Unread)
    }

    fn open(&mut self) -> Read<CommandKind> {
        let cursor = self.cursor()?;
        let arguments = self.cursor_arguments()?;
        self.eat("no");
        self.eat("scroll");
        let mut source = None;
        if self.eat("for") {
            source = Some(self.row_source(";")?);
        }
        Ok(CommandKind::Open {
            cursor,
            arguments,
            source,
        })
    }

    /// What follows `FETCH`, `MOVE` or `CLOSE`.
    fn fetch(&mut self) -> Read<CommandKind> {
        let start = self.at;
        let end = self.span_until(&["into", ";"])?.end;
        let words = &self.tokens[start..end];
        let cursor = words.iter().rposition(|word| word.is_any(&["from", "in"]));
        let direction = &words[..cursor.map_or(0, |keyword| keyword + 1)];
        // The tree has no place for a count that is an expression.
        let is_plain = direction
            .iter()
            .all(|word| word.is_any(&DIRECTIONS) || word.text.parse::<u64>().is_ok());

        self.at = start + direction.len();
        let cursor = self.cursor()?;
        let mut into = Vec::new();
        if self.eat("into") {
            into = self.targets_of_into()?;
        }
        if !is_plain {
            return Ok(CommandKind::Unread);
        }
        Ok(CommandKind::Fetch { cursor, into })
    }

    fn diagnostics(&mut self) -> Read<CommandKind> {
        self.eat_any(&["current", "stacked"]);
        self.expect("diagnostics")?;
        let mut places = Vec::new();
        loop {
            places.push(self.place()?);
            self.expect_any(&[":=", "="])?;
            self.name()?;
            if !self.eat(",") {
                return Ok(CommandKind::Diagnostics(places));
            }
        }
    }
}
