//! Text that matches a pattern in a check.

use regex_syntax::hir::{Class, Hir, HirKind};

/// The characters that a sample is made of where the pattern allows them, likeliest first.
const USUAL_CHARACTERS: &str = "abcdefghijklmnopqrstuvwxyz0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";

/// How often `+` and `*` repeat: enough for samples to differ.
const USUAL_REPEATS: u32 = 4;

const MAX_SAMPLE_BYTES: usize = 2000;

/// Texts that match `pattern` if it is one of `LIKE`, of `GLOB`, or a regular expression.
pub fn samples_of(pattern: &str, serial: usize) -> Vec<String> {
    let mut samples = Vec::new();
    if let Ok(expression) = regex_syntax::parse(pattern) {
        let mut sampler = Sampler {
            text: String::new(),
            choices: serial,
        };
        sampler.add(&expression);
        samples.push(sampler.text);
    }
    for wildcard in ['%', '*'] {
        if pattern.contains(wildcard) {
            samples.push(
                pattern
                    .replace(wildcard, &format!("a{serial}"))
                    .replace('\\', ""),
            );
        }
    }
    samples
}

struct Sampler {
    text: String,
    /// The digits of this number choose among the characters of each class.
    choices: usize,
}

impl Sampler {
    fn add(&mut self, expression: &Hir) {
        match expression.kind() {
            HirKind::Literal(literal) => self.text += &String::from_utf8_lossy(&literal.0),
            HirKind::Class(class) => self.add_one_of(class),
            HirKind::Capture(capture) => self.add(&capture.sub),
            HirKind::Alternation(alternatives) => self.add(&alternatives[0]),
            HirKind::Concat(parts) => {
                for part in parts {
                    self.add(part);
                }
            }
            HirKind::Repetition(repetition) => {
                let is_class = matches!(repetition.sub.kind(), HirKind::Class(_));
                let wanted = if is_class { USUAL_REPEATS } else { 0 };
                let count = wanted.clamp(repetition.min, repetition.max.unwrap_or(u32::MAX));
                for _ in 0..count {
                    let length = self.text.len();
                    self.add(&repetition.sub);
                    if self.text.len() == length || length > MAX_SAMPLE_BYTES {
                        break;
                    }
                }
            }
            HirKind::Empty | HirKind::Look(_) => {}
        }
    }

    fn add_one_of(&mut self, class: &Class) {
        let Class::Unicode(class) = class else { return };
        let ranges = class.ranges();
        let is_member = |c: &char| {
            ranges
                .iter()
                .any(|range| (range.start()..=range.end()).contains(c))
        };
        let usual: Vec<char> = USUAL_CHARACTERS.chars().filter(is_member).collect();
        if usual.is_empty() {
            self.text.extend(ranges.first().map(|range| range.end()));
        } else {
            self.text.push(usual[self.choices % usual.len()]);
            self.choices /= usual.len();
        }
    }
}
