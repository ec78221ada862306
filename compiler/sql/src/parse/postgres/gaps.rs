//! Where squawk refuses SQL that PostgreSQL accepts, and what is done about it.
//!
//! A refused text goes through three tables in turn. [`RESPELLINGS`] say the same thing in a way
//! that squawk reads, and give a tree. [`STAND_INS`] say something else of the same shape, to show
//! that the rest is well formed. [`GAPS`] are places at which a refusal proves nothing. The last
//! two leave the text unread. What none of them explains is a syntax error.

use std::sync::LazyLock;

use squawk_syntax::{SourceFile, SyntaxNode};

use super::omissions::find_omission;
use super::outline::{Outline, Pattern};
use crate::ast::Range;
use crate::parse::grammar::first_postgres_error;
use crate::text::{Engine, Token, tokens};

/// How often one rewrite is made in one text, which bounds the time that it takes.
const MAX_REPEATS: usize = 50;

pub(super) enum Reading {
    Tree {
        root: SyntaxNode,
        /// What the text says and the tree does not.
        left_out: Vec<(Clause, Range)>,
    },
    /// The server may accept the text.
    Unread,
    /// The server refuses the text at this byte.
    Refused { at: usize, message: String },
}

/// A clause that matters, but is blanked out because squawk cannot read it where it stands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Clause {
    /// It matters only in that it needs this version of PostgreSQL.
    Feature(&'static str, u32),
    /// The `CASCADE` of `CREATE EXTENSION`.
    Cascade,
    /// The operator class and the order of an element of `EXCLUDE`.
    ElementOptions,
}

/// Puts `text` in the place of the pattern's one group.
struct Rewrite {
    pattern: Pattern,
    text: &'static str,
    clause: Option<Clause>,
}

fn replace(pattern: &str, text: &'static str) -> Rewrite {
    Rewrite {
        pattern: Pattern::new(pattern),
        text,
        clause: None,
    }
}

fn blank(pattern: &str) -> Rewrite {
    replace(pattern, "")
}

fn set_aside(pattern: &str, clause: Clause) -> Rewrite {
    Rewrite {
        clause: Some(clause),
        ..blank(pattern)
    }
}

/// No text here is longer than what it replaces, so every other byte keeps its place.
static RESPELLINGS: LazyLock<Vec<Rewrite>> = LazyLock::new(|| {
    vec![
        // To planc a new owner is as little of a change as a new option.
        replace(
            r"; alter index <IF_EXISTS><NAME>(owner to \w+ );",
            "reset(a)",
        ),
        set_aside(
            r"<NEW_COLUMN>(storage <plain|external|extended|main|default> )",
            Clause::Feature("`STORAGE` in a column's definition", 16),
        ),
        set_aside(
            r"<NEW_COLUMN>(compression <pglz|lz4|default|x> )",
            Clause::Feature("`COMPRESSION`", 14),
        ),
        set_aside(
            concat!(
                r" exclude <using \w+ >?\( <[^;]*? with [^,;]+, >??<ELEMENT>(<\w+ <\. \w+ ",
                r">?>+?<GROUP>?<\w+ >*?)with ",
            ),
            Clause::ElementOptions,
        ),
        set_aside(
            r"; create extension <if not exists >?\w+ [^;]*?\b(cascade )<schema|version> ",
            Clause::Cascade,
        ),
        blank(r"; create extension [^;]* (version \S+ )schema "),
        replace(r"<SET>role (<=|to> default );", "none"),
        blank(r"<SET>role (<=|to> )\S+ ;"),
        replace(r"<SET>(names )'' ;", "names="),
        blank(r"; set (<local|session> )<transaction|session characteristics> <\w|'>"),
        replace(
            r"<STORED_SET>(role )<''|\w+> <;|language |as |security |set >",
            "role=",
        ),
        replace(r"<STORED_SET>(time zone )<''|\w|-|\+>", "timezone="),
        replace(r"<STORED_SET>(names )'' ", "names="),
        replace(r"; alter [^;]* reset (time zone )", "timezone"),
        blank(
            r"; alter default privileges in schema <NAMES>(for <role|user> <NAMES>)<grant|revoke> ",
        ),
        blank(r"; create <or replace >?(<local|global> )temp<orary>? <sequence|view|recursive> "),
        blank(r"; create <or replace >?(<trusted |procedural >+)language "),
        blank(r"; create [^;]*language [^;]* (no validator );"),
        replace(r"; <create|alter> server [^;]* version (null )", "''"),
        blank(r"; <fetch|move> (<forward|backward> )\w+ ;"),
        blank(r"; declare \w+ (<<no|scroll|binary|insensitive> >{2,})cursor "),
        blank(r" (for read only )[;)]"),
        replace(r"; copy [^;]* to (stdin )", "'a'"),
        replace(r"; copy [^;]*? (<using >?delimiters )'' ", "delimiter"),
    ]
});

static STAND_INS: LazyLock<Vec<Rewrite>> = LazyLock::new(|| {
    vec![
        // One rule of the server's grammar serves every kind of relation.
        replace(
            r"; alter (<index|view|materialized view|sequence> )<IF_EXISTS><NAME>\w+ [^;]",
            "table ",
        ),
        replace(r"; alter [^;]* alter <column >?(\d+ )set statistics ", "a "),
        replace(
            r" alter <column >?\w+ (<<IDENTITY_OPTION>>{2,})[,;]",
            "restart ",
        ),
        blank(r"; alter <policy|statistics> (if exists )"),
        replace(r"; alter (user )\w+ ;", "role "),
        replace(r"; alter user mapping for (user )server ", "a "),
        replace(
            r"; <drop <type|domain> <IF_EXISTS>>(<TYPE><, <TYPE>>*?)<cascade |restrict >?;",
            "a ",
        ),
        replace(
            r"; <comment|security label> [^;]*?\bon <type|domain> (<TYPE>)is ",
            "a ",
        ),
        replace(
            r"; alter extension \w+ <add|drop> <type|domain> (<TYPE>);",
            "a ",
        ),
        blank(r"; drop <UNLISTED_KIND> <IF_EXISTS><NAME>(<, <NAME>>+)"),
        replace(r"; (security label <for \S+ >?)on ", "comment "),
        blank(r"; create <or replace >?(unlogged )<materialized|view|recursive> "),
        blank(r"; (explain <analy[sz]e |verbose |<GROUP>>*)refresh "),
        blank(concat!(
            r"; create [^;]*trigger [^;]* execute <function|procedure> <NAME>\( (<<''|\w+|",
            r"\d+ \. \d+> <, >?>+)\) ;",
        )),
        replace(
            r"; create [^;]*rule [^;]* do <instead |also >?(\( <; >+\) )",
            "nothing ",
        ),
        blank(r"; create [^;]*rule [^;]* do <instead |also >?\( (<; >+)"),
        blank(r"; create [^;]*rule .*; (<; >+)"),
        replace(r"<SET>(names <default >?);", "a = 1 "),
        replace(
            r"<STORED_SET>(schema '' |session authorization \S+ |xml option \w+ )",
            "a = 1 ",
        ),
        replace(
            r"<STORED_SET>(names <default >?)<;|language |as >",
            "a = 1 ",
        ),
        replace(
            r"<STORED_SET>(timezone = interval <GROUP>?'' <hour |to |minute >*)",
            "a = 1 ",
        ),
        blank(r"; alter [^;]* reset session (authorization )"),
        blank(r"; alter [^;]* reset transaction (isolation level )"),
        blank(r" (collate <NAME>)<is|isnull|notnull|at|between|not between> "),
        blank(r"; import foreign schema \w+ (<except|limit to> <GROUP>)"),
        replace(r" (only \( <NAME>\) )[^;]*tablesample ", "a "),
        blank(r"; declare \w+ (<<no|scroll|binary|insensitive|asensitive> >{2,})cursor "),
        blank(r" on large object (<\+|-> )\d"),
        blank(r" = <setof >?<NAME>(% type )[,)]"),
        blank(r" <VALUE_FUNCTION> (with ordinality )"),
        // PostgreSQL 16 reserved this word.
        replace(r" (system_user )", "a "),
        replace(r" (cube |rollup )[^(]", "a "),
        replace(
            concat!(
                r" <with|,> (<recursive|delete|insert|merge|update|values> )<GROUP>?as <not ",
                r">?<materialized >?\( ",
            ),
            "a ",
        ),
        replace(r" <\(|,|add> (exclude )<[^(u]|u[^s]|us[^i]>", "a "),
        replace(r"; insert into <NAME><as \w+ >?\( (values )[,)]", "a "),
        // A keyword as an alias with no `AS`.
        replace(
            r"; select [^;]*?[\w')] (<at|between|ilike|in|like> )<from |, |; >",
            "a ",
        ),
        replace(r"<; select|,> \S+ (escape )<from |, |; >", "a "),
    ]
});

/// A backtick stands before the token that squawk refuses.
static GAPS: LazyLock<Vec<Pattern>> = LazyLock::new(|| {
    let patterns = [
        // `a IN (1) = b` and `a = ANY (b) || c`
        r" in ` \( [^)]",
        r" <[^\w(,;]|like|ilike> ` <any|some|all> \( [^)]",
        // `((SELECT 1) LIMIT 1)` and `ARRAY((SELECT 1) UNION …)`
        r" \( \( <QUERY> [^;]*\) <` <QUERY_TAIL>|<QUERY_TAIL> `> ",
        r" array <` \(|\( `> \( <QUERY> ",
        // `SET (a, b) = (VALUES …)`
        r" \) = <` \( <with|values|table>|\( ` <with|values|table>|\( <with|values|table> `> ",
        // The bounds of `BETWEEN` may have operators that squawk does not expect there.
        r" between [^;]* <` is <not >?<distinct|document>|is not ` distinct|and ` not|and not `> ",
        r" between ` <a?symmetric> ",
        // One postfix operator after another.
        r" <POSTFIX>` <isnull|notnull> ",
        r" <POSTFIX><is|not|at|between|isnull|notnull> <\w+ >{0,2}` ",
        // A function with syntax of its own as a table.
        r" rows from \( <cast|treat> <GROUP>` ",
        concat!(
            r" <from|join|lateral|using|,> ` <extract|overlay|position|substring|trim|",
            r"xml\w+|json\w*> \( ",
        ),
        r" ` lateral <VALUE_FUNCTION> ",
        r" rows from \( [^;]*\b<VALUE_FUNCTION> ` ",
        // Older versions take these for functions of the user's.
        r" ` <json_table|merge_action> \( [^)]",
        r" json_<objectagg|exists|query|value> \( <\S+ >` \) ",
        // The postfix operator of PostgreSQL 13.
        r"[\w)] <! ` |` ! [^=~]>",
        concat!(
            r"; set <local |session >?<catalog|constraints|names|role|schema|time|",
            r"transaction|xml> ` \. ",
        ),
        r"; create [^;]* returns ` null on null input ",
        r"; do language ` \S+ '' ",
        r" ` uescape [^']",
    ];
    patterns.into_iter().map(Pattern::new).collect()
});

/// What can be made of one or more statements.
pub(super) fn read(sql: &str, tokens: &[Token]) -> Reading {
    match read_as_written(sql, tokens) {
        Ok(root) => complete_tree(root, Vec::new()),
        Err(refusal) => read_refused(sql, refusal),
    }
}

fn read_refused(sql: &str, mut refusal: (usize, String)) -> Reading {
    let mut respelled = sql.to_owned();
    let left_out = rewrite(&mut respelled, &RESPELLINGS);
    if respelled != sql {
        match read_as_written(&respelled, &lex(&respelled)) {
            Ok(root) => return complete_tree(root, left_out),
            Err(later) => refusal = later,
        }
    }
    let (at, message) = refusal;
    if may_be_gap(&respelled, at) {
        return Reading::Unread;
    }

    let mut stand_in = respelled.clone();
    rewrite(&mut stand_in, &STAND_INS);
    if stand_in != respelled {
        match read_as_written(&stand_in, &lex(&stand_in)) {
            Ok(_) => return Reading::Unread,
            Err((at, _)) if may_be_gap(&stand_in, at) => return Reading::Unread,
            Err(_) => {}
        }
    }
    Reading::Refused { at, message }
}

fn lex(sql: &str) -> Vec<Token<'_>> {
    tokens(sql, Engine::Postgres).collect()
}

/// squawk's tree, or the byte and the message of its first error.
fn read_as_written(sql: &str, tokens: &[Token]) -> Result<SyntaxNode, (usize, String)> {
    let parse = SourceFile::parse(sql);
    match first_postgres_error(&parse, tokens) {
        Some(error) => Err(error),
        None => Ok(parse.syntax_node()),
    }
}

fn complete_tree(root: SyntaxNode, left_out: Vec<(Clause, Range)>) -> Reading {
    match find_omission(&root) {
        Some((at, message)) => Reading::Refused {
            at,
            message: message.to_owned(),
        },
        None => Reading::Tree { root, left_out },
    }
}

/// Makes each rewrite wherever it fits, and returns the clauses that were set aside.
fn rewrite(sql: &mut String, rewrites: &[Rewrite]) -> Vec<(Clause, Range)> {
    let mut left_out = Vec::new();
    let mut outline = Outline::of(sql, None);
    for rewrite in rewrites {
        for _ in 0..MAX_REPEATS {
            let Some(range) = outline.find(&rewrite.pattern) else {
                break;
            };
            let padding = " ".repeat(range.len().saturating_sub(rewrite.text.len()));
            let text = format!("{}{padding}", rewrite.text);
            if sql[range.clone()] == text {
                break;
            }
            sql.replace_range(range.clone(), &text);
            outline = Outline::of(sql, None);
            if let Some(clause) = rewrite.clause {
                left_out.push((clause, range));
            }
        }
    }
    left_out
}

/// Whether the server may accept the text that squawk refuses at the byte `at`.
fn may_be_gap(sql: &str, at: usize) -> bool {
    let outline = Outline::of(sql, Some(at));
    GAPS.iter().any(|gap| outline.matches(gap))
}

/// Whether a message of squawk's is about a token that does not fit. Its other messages include
/// checks that the server makes only when the statement runs, or not at all.
pub(super) fn is_grammar_error(message: &str) -> bool {
    let openings = ["expected", "unexpected", "missing"];
    openings.iter().any(|opening| message.starts_with(opening))
}

/// Whether the server may split some code into other tokens than planc does: a backslash escapes a
/// quote while `standard_conforming_strings` is off, and `U&` starts a name or a string.
pub(super) fn has_doubtful_quoting(code: &str) -> bool {
    let marks = ["\\'", "U&'", "u&'", "U&\"", "u&\""];
    marks.iter().any(|mark| code.contains(mark))
}
