//! Finds phrases in SQL that has no tree, with regular expressions over its tokens.

use regex::Regex;

use crate::ast::Range;
use crate::text::{Engine, Kind, tokens};

/// The phrases that a pattern may name in angle brackets. Each may use those after it.
const PHRASES: [(&str, &str); 15] = [
    // An `ADD COLUMN` up to the end of its type.
    (
        "<NEW_COLUMN>",
        r"; alter <foreign >?table [^;]* add \w+ \w+ <[\w.\[\]]+ |<GROUP>>*?",
    ),
    ("<SET>", r"; set <local |session >?"),
    (
        "<STORED_SET>",
        concat!(
            r"; <alter <role|user|database|routine>|<alter|create|create or replace> ",
            r"<function|procedure>> [^;]* set ",
        ),
    ),
    // What an index is on.
    ("<ELEMENT>", r"<<NAME><GROUP>?|<GROUP>>"),
    (
        "<IDENTITY_OPTION>",
        concat!(
            r"restart <with >?<[-+] >?<\d+ >?|set <generated <always|by default>|no \w+|",
            r"cycle|<increment|start|cache|minvalue|maxvalue> <by |with >?<[-+] >?\d+> ",
        ),
    ),
    (
        "<TYPE>",
        concat!(
            r"<setof |national >?<NAME><<precision|varying|char|character|with|without|",
            r"time|zone|array|year|month|day|hour|minute|second|to|\[|\d+|\]> |<GROUP>>*",
        ),
    ),
    ("<NAMES>", r"\w+ <, \w+ >*"),
    ("<NAME>", r"\w+ <\. \w+ >*"),
    // Parentheses, with up to two more levels in them.
    ("<GROUP>", r"\( <[^()]|\(<[^()]|\([^()]*\)>*\)>*\) "),
    ("<IF_EXISTS>", r"<if exists >?"),
    ("<QUERY>", r"<select|with|values|table|\(>"),
    (
        "<QUERY_TAIL>",
        r"<order|limit|offset|fetch|for|union|intersect|except>",
    ),
    (
        "<VALUE_FUNCTION>",
        r"<current_\w+|localtime\w*|session_user|user>",
    ),
    // The kinds of object of which squawk drops only one at a time.
    (
        "<UNLISTED_KIND>",
        r"<<procedural >?language|access method|event trigger|conversion|text search \w+>",
    ),
    // The end of an operator that follows its operand.
    (
        "<POSTFIX>",
        r"at local |isnull |notnull |normalized |is <not >?document |is <not >?json <\w+ >{0,4}",
    ),
];

/// A regular expression over an [`Outline`], in which angle brackets group or name a phrase. That
/// leaves parentheses for the one part that is captured.
pub(super) struct Pattern(Regex);

impl Pattern {
    pub fn new(pattern: &str) -> Pattern {
        let mut pattern = pattern.to_owned();
        for (name, phrase) in PHRASES {
            pattern = pattern.replace(name, &format!("<{phrase}>"));
        }
        // An outline is in ASCII, and Unicode's classes are slow to compile.
        let pattern = pattern
            .replace('<', "(?:")
            .replace('>', ")")
            .replace(r"\w", "[[:word:]]")
            .replace(r"\d", "[0-9]")
            .replace(r"\S", "[^ ]")
            .replace(r"\b", r"(?-u:\b)");
        Pattern(Regex::new(&pattern).expect("a valid pattern"))
    }
}

/// The tokens of some SQL in lower case, each with one blank after it, between two semicolons. A
/// string is `''`, and a name that is quoted or has unusual characters is `x`.
pub(super) struct Outline {
    text: String,
    /// Where each token starts in the outline, and in the SQL.
    starts: Vec<(usize, usize)>,
    sql_length: usize,
}

impl Outline {
    /// A backtick is put before the token at the byte `marked`.
    pub fn of(sql: &str, mut marked: Option<usize>) -> Outline {
        let mut text = "; ".to_owned();
        let mut starts = Vec::new();
        for token in tokens(sql, Engine::Postgres) {
            if marked.take_if(|at| *at < token.range().end).is_some() {
                text.push_str("` ");
            }
            starts.push((text.len(), token.offset));
            let is_plain = token.text.is_ascii() && !token.text.contains(['$', '`']);
            match token.kind {
                Kind::String => text.push_str("''"),
                Kind::Word | Kind::Symbol if is_plain => {
                    text.push_str(&token.text.to_ascii_lowercase());
                }
                _ => text.push('x'),
            }
            text.push(' ');
        }
        if marked.is_some() {
            text.push_str("` ");
        }
        text.push_str("; ");
        Outline {
            text,
            starts,
            sql_length: sql.len(),
        }
    }

    pub fn matches(&self, pattern: &Pattern) -> bool {
        pattern.0.is_match(&self.text)
    }

    /// The bytes of the SQL that a pattern first captures, up to the start of the next token.
    pub fn find(&self, pattern: &Pattern) -> Option<Range> {
        let group = pattern.0.captures(&self.text)?.get(1)?;
        Some(self.in_sql(group.start())..self.in_sql(group.end()))
    }

    fn in_sql(&self, offset: usize) -> usize {
        let index = self.starts.partition_point(|(start, _)| *start < offset);
        self.starts.get(index).map_or(self.sql_length, |it| it.1)
    }
}
