//! Strings and heredocs.

use planc_stdlib::{Type, Value};

use super::{Eval, Scope};
use crate::diagnostic::Errors;
use crate::source::Span;
use crate::syntax::hcl::{Expr, ExprKind, TemplatePart};
use crate::text::MappedText;

struct Output {
    text: MappedText,
    is_known: bool,
}

impl Scope<'_> {
    pub(super) fn template(&self, parts: &[TemplatePart], span: Span) -> Eval {
        match parts {
            // A string that is one interpolation keeps the type of its value.
            [TemplatePart::Interpolation(only)] => self.eval(only),
            _ => Ok(self.render(parts, span)?.map_or(Value::Unknown, |text| (*text).into())),
        }
    }

    /// Evaluates to a string that knows where its parts were written; `None` if it is unknown.
    pub fn eval_text(&self, expr: &Expr) -> Eval<Option<MappedText>> {
        let computed = |value: Value| value.as_str().map(|text| MappedText::computed(text, expr.span));
        let ExprKind::Template(parts) = &expr.value else {
            return self.eval_as(expr, &Type::String).map(computed);
        };
        Ok(self.nested(expr.span, || self.render(parts, expr.span))?.and_then(|text| {
            let normalized = Value::from(&*text);
            if normalized.as_str() == Some(&text) { Some(text) } else { computed(normalized) }
        }))
    }

    fn render(&self, parts: &[TemplatePart], span: Span) -> Eval<Option<MappedText>> {
        let mut output = Output { text: MappedText::computed("", span), is_known: true };
        self.write(parts, &mut output)?;
        Ok(output.is_known.then_some(output.text))
    }

    fn write(&self, parts: &[TemplatePart], output: &mut Output) -> Eval<()> {
        Errors::collect(parts.iter().map(|part| self.write_part(part, output))).map(drop)
    }

    fn write_part(&self, part: &TemplatePart, output: &mut Output) -> Eval<()> {
        let mut push =
            |text: &MappedText| self.spend(text.len() / 16, text.span()).map(|()| output.text.push(text));
        match part {
            TemplatePart::Text(text) => push(text)?,
            TemplatePart::Interpolation(expr) => match self.eval_as(expr, &Type::String)?.as_str() {
                Some(text) => push(&MappedText::computed(text, expr.span))?,
                None => output.is_known = false,
            },
            TemplatePart::If { condition, then, otherwise } => match self.eval_as(condition, &Type::Bool)? {
                Value::Bool(holds) => {
                    self.nested(condition.span, || self.write(if holds { then } else { otherwise }, output))?
                }
                _ => {
                    output.is_known = false;
                    Errors::both(self.write(then, output), self.write(otherwise, output))?;
                }
            },
            TemplatePart::For { head, body } => {
                let is_known =
                    self.nested(head.value.span, || self.repeat(head, |scope| scope.write(body, output)))?;
                output.is_known &= is_known;
            }
        }
        Ok(())
    }
}
