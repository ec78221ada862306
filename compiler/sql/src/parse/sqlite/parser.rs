//! The position in a statement, and the rules for keywords, names and lists that all others use.

use crate::ast::{Ident, Qualified, Range};
use crate::text::{Cursor, Kind, Token};

/// A taller tree is left unread, since whatever walks or drops it recurses as deeply.
const MAX_HEIGHT: usize = 300;

/// The keywords that are never names. Most others are names wherever no keyword fits.
#[rustfmt::skip]
const RESERVED: &[&str] = &[
    "add", "all", "alter", "and", "as", "autoincrement", "between", "case", "check", "collate",
    "commit", "constraint", "create", "default", "deferrable", "delete", "distinct", "drop", "else",
    "escape", "except", "exists", "foreign", "from", "group", "having", "in", "index", "insert",
    "intersect", "into", "is", "isnull", "join", "limit", "not", "nothing", "notnull", "null", "on",
    "or", "order", "primary", "references", "returning", "select", "set", "table", "then", "to",
    "transaction", "union", "unique", "update", "using", "values", "when", "where",
];

/// The words that may stand before `JOIN`.
pub const JOIN_WORDS: &[&str] = &[
    "cross", "full", "inner", "left", "natural", "outer", "right",
];

pub struct Parser<'t> {
    sql: &'t str,
    /// All the tokens of the statement.
    tokens: &'t [Token<'t>],
    pub rest: Cursor<'t>,
    /// How many nested rules are being read.
    depth: usize,
    /// The depth of the deepest node that the innermost nested rule has made.
    deepest: usize,
}

impl<'t> Parser<'t> {
    pub fn new(sql: &'t str, whole: Cursor<'t>) -> Self {
        Parser {
            sql,
            tokens: whole.tokens,
            rest: whole,
            depth: 0,
            deepest: 0,
        }
    }

    /// Reads a rule that may hold itself.
    pub fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let deepest_outside = self.deepest;
        self.deepest = self.depth;
        self.depth += 1;
        self.add_level()?;
        let node = rule(self)?;
        self.depth -= 1;
        self.deepest = self.deepest.max(deepest_outside);
        Some(node)
    }

    /// Counts a node that is put above all that the innermost nested rule has read. A chain such as
    /// `a + b + c` makes the tree taller in this way, with no recursion.
    pub fn add_level(&mut self) -> Option<()> {
        self.deepest += 1;
        if self.deepest > MAX_HEIGHT {
            return None;
        }
        Some(())
    }

    pub fn peek(&self, ahead: usize) -> Option<&'t Token<'t>> {
        self.rest.tokens.get(ahead)
    }

    /// Whether the token that is `ahead` tokens past the next one is this keyword or symbol.
    pub fn peek_is(&self, ahead: usize, text: &str) -> bool {
        self.peek(ahead).is_some_and(|token| token.is(text))
    }

    pub fn next_token(&mut self) -> Option<&'t Token<'t>> {
        self.rest.take(1).tokens.first()
    }

    /// The byte at which the next token starts.
    pub fn start(&self) -> usize {
        self.peek(0).map_or(self.sql.len(), |token| token.offset)
    }

    /// The bytes from `start` to the end of the last token that was read.
    pub fn range_from(&self, start: usize) -> Range {
        let read = &self.tokens[..self.tokens.len() - self.rest.tokens.len()];
        let end = read.last().map_or(start, |token| token.range().end);
        start..end.max(start)
    }

    /// The text from the next token on. planc's lexer cuts numbers, parameters and operators into
    /// pieces, so those are recognised here.
    pub fn text_ahead(&self) -> &'t str {
        self.sql.get(self.start()..).unwrap_or_default()
    }

    /// Consumes the tokens that make up exactly the next `length` bytes.
    pub fn skip_bytes(&mut self, length: usize) -> Option<()> {
        let end = self.start() + length;
        loop {
            let reached = self.next_token()?.range().end;
            if reached == end {
                return Some(());
            }
            if reached > end {
                return None;
            }
        }
    }

    pub fn is_at(&self, phrase: &str) -> bool {
        self.rest.is_at(phrase)
    }

    pub fn is_at_any(&self, phrases: &[&str]) -> bool {
        self.rest.is_at_any(phrases)
    }

    pub fn eat(&mut self, phrase: &str) -> bool {
        self.rest.eat(phrase)
    }

    pub fn eat_any<'p>(&mut self, phrases: &[&'p str]) -> Option<&'p str> {
        self.rest.eat_any(phrases)
    }

    pub fn expect(&mut self, phrase: &str) -> Option<()> {
        if self.eat(phrase) { Some(()) } else { None }
    }

    /// One or more items with commas between them.
    pub fn list<T>(&mut self, item: fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Some(items)
    }

    /// The list after a phrase, or no items if the phrase does not come next.
    pub fn list_after<T>(
        &mut self,
        phrase: &str,
        item: fn(&mut Self) -> Option<T>,
    ) -> Option<Vec<T>> {
        if self.eat(phrase) {
            self.list(item)
        } else {
            Some(Vec::new())
        }
    }

    pub fn in_parentheses<T>(&mut self, rule: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.expect("(")?;
        let node = rule(self)?;
        self.expect(")")?;
        Some(node)
    }

    /// Whether a name comes next. A string is one too, where only a name can stand.
    pub fn is_at_name(&self) -> bool {
        self.peek(0).is_some_and(is_name)
    }

    /// Whether the next token can be an alias without `AS`, or a word of a type.
    pub fn is_at_plain_name(&self) -> bool {
        self.is_at_name()
            && !self.is_at_any(JOIN_WORDS)
            && !self.is_at("indexed")
            && !self.is_at_window_clause()
    }

    /// `WINDOW` is a keyword only before a name and `AS`.
    pub fn is_at_window_clause(&self) -> bool {
        self.is_at("window") && self.peek(1).is_some_and(is_name) && self.peek_is(2, "as")
    }

    pub fn name(&mut self) -> Option<Ident> {
        if !self.is_at_name() {
            return None;
        }
        self.rest.ident()
    }

    /// `name` or `schema.name`.
    pub fn qualified(&mut self) -> Option<Qualified> {
        let mut parts = vec![self.name()?];
        if self.eat(".") {
            parts.push(self.name()?);
        }
        Qualified::from_parts(parts)
    }

    /// A name that cannot have a schema.
    pub fn unqualified(&mut self) -> Option<Qualified> {
        Some(Qualified {
            qualifier: None,
            last: self.name()?,
        })
    }

    /// The alias that comes next, with or without `AS`.
    pub fn alias(&mut self) -> Option<Ident> {
        if self.is_at("as") && self.peek(1).is_some_and(is_name) {
            self.eat("as");
            self.name()
        } else if self.is_at_plain_name() {
            self.name()
        } else {
            None
        }
    }

    /// The names in parentheses, or none if no parenthesis comes next.
    pub fn column_names(&mut self) -> Option<Vec<Ident>> {
        if !self.is_at("(") {
            return Some(Vec::new());
        }
        self.in_parentheses(|parser| parser.list(Self::name))
    }
}

pub fn is_name(token: &Token<'_>) -> bool {
    match token.kind {
        Kind::QuotedName | Kind::String => true,
        Kind::Word => {
            let is_number = token.text.starts_with(|c: char| c.is_ascii_digit());
            !is_number && !token.is_any(RESERVED)
        }
        _ => false,
    }
}
