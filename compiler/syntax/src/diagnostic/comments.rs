//! Tells whether a place in a file of SQL, HCL or YAML lies in a comment.
//!
//! These languages nest, so no one lexer can tell. Quotes are followed within one line only.

pub const COMMENT_STARTS: [&str; 4] = ["--", "#", "//", "/*"];
const SQL_COMMENT_STARTS: [&str; 2] = ["--", "/*"];

/// Where a line has led by some offset.
enum Place {
    Comment,
    Quotes,
    Elsewhere,
}

pub fn is_in_comment(text: &str, offset: usize) -> bool {
    let start = line_start(text, offset);
    let line = text[start..].lines().next().unwrap_or_default();
    match place_in(line, offset - start, &COMMENT_STARTS) {
        Place::Comment => true,
        Place::Quotes => false,
        Place::Elsewhere => {
            let before = &text[..start];
            before.rfind("/*") > before.rfind("*/") && text[offset..].contains("*/")
        }
    }
}

pub fn line_start(text: &str, offset: usize) -> usize {
    text[..offset].rfind('\n').map_or(0, |newline| newline + 1)
}

fn place_in(line: &str, offset: usize, comment_starts: &[&str]) -> Place {
    let mut at = 0;
    while at < offset {
        let rest = &line[at..];
        if let Some(length) = block_comment_length(rest)
            && at + length <= offset
        {
            at += length;
        } else if comment_starts.iter().any(|start| rest.starts_with(start)) {
            return Place::Comment;
        } else if let Some(length) = quoted_length(rest) {
            if offset < at + length {
                return place_in_quotes(&line[..at], &rest[..length], offset - at);
            }
            at += length;
        } else {
            at = line.ceil_char_boundary(at + 1);
        }
    }
    Place::Elsewhere
}

/// A string of HCL's or YAML's may hold SQL, with a comment of its own.
fn place_in_quotes(before: &str, quoted: &str, offset: usize) -> Place {
    let may_hold_sql = quoted.starts_with('"') || before.ends_with(": ");
    let inside = &quoted[1..quoted.len() - 1];
    if may_hold_sql && let Place::Comment = place_in(inside, offset - 1, &SQL_COMMENT_STARTS) {
        return Place::Comment;
    }
    Place::Quotes
}

/// The length of the `/* … */` that `text` starts with.
fn block_comment_length(text: &str) -> Option<usize> {
    let inside = text.strip_prefix("/*")?.find("*/")?;
    Some(inside + "/**/".len())
}

/// The length of the quoted text that `text` starts with, quotes included.
fn quoted_length(text: &str) -> Option<usize> {
    let mut characters = text.char_indices();
    let (_, quote @ ('\'' | '"')) = characters.next()? else {
        return None;
    };
    while let Some((at, character)) = characters.next() {
        if character == quote {
            return Some(at + 1);
        }
        if character == '\\' && quote == '"' {
            characters.next();
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::is_in_comment;

    #[test]
    fn only_a_comment_counts() {
        for (text, expected) in [
            ("-- HERE", true),
            ("SELECT 'é', 'it''s'; -- it's HERE, isn't it\r\n", true),
            ("end of a text'; -- HERE", true),
            ("SELECT /* HERE */ 1", true),
            ("/*\n HERE\n*/", true),
            (r#"sql = "SELECT \"a" # HERE"#, true),
            (r#"sql = "SELECT 1 -- HERE""#, true),
            ("exec: 'SELECT 1 -- HERE'", true),
            ("SELECT 'HERE'", false),
            ("SELECT '-- HERE'", false),
            ("SELECT /* a */ 'HERE'", false),
            ("SELECT $$HERE$$", false),
            ("/* a */\nSELECT '\nHERE\n' /* b */", false),
            (r#"message = "see https://example.com # HERE""#, false),
            (r#"sql = "SELECT '-- HERE'""#, false),
        ] {
            let offset = text.find("HERE").unwrap();
            assert_eq!(is_in_comment(text, offset), expected, "{text}");
        }
    }
}
