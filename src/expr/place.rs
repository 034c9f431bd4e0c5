//! Where in a query's text something was written.

use std::fmt;
use std::sync::Arc;

use crate::Error;

/// How many characters of a long line are shown on each side of the caret.
const CONTEXT: usize = 60;

/// A position in a text, or by default nowhere. All places are equal, so that an expression is the
/// same wherever it was written.
#[derive(Clone, Default)]
pub struct Place {
    text: Option<Arc<str>>,
    line: u32,
    column: u32,
}

impl Place {
    /// Lines and characters count from 1.
    pub fn new(text: &Arc<str>, line: u64, column: u64) -> Self {
        Self { text: Some(text.clone()), line: line.max(1) as u32, column: column.max(1) as u32 }
    }

    /// A query error that shows the line with a caret, or a spec error if there is no text.
    pub fn error(&self, message: impl fmt::Display) -> Error {
        let Some(text) = &self.text else { return Error::Spec(message.to_string()) };
        let line = text.lines().nth(self.line as usize - 1).unwrap_or_default();
        let column = self.column as usize - 1;
        let skipped = column.saturating_sub(CONTEXT);
        let mut rest = line.chars().skip(skipped).map(|c| if c.is_control() { ' ' } else { c });
        let shown: String = rest.by_ref().take(2 * CONTEXT).collect();
        let dots = |cut: bool| if cut { "..." } else { "" };
        let head = format!("LINE {}: {}", self.line, dots(skipped > 0));
        let indent = " ".repeat(head.len() + column - skipped);
        Error::Query(format!("{message}\n{head}{shown}{}\n{indent}^", dots(rest.next().is_some())))
    }

    /// Points a spec error at this place. Any other error stays as it is.
    pub fn locate(&self, error: Error) -> Error {
        match error {
            Error::Spec(message) => self.error(message),
            other => other,
        }
    }
}

impl PartialEq for Place {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl fmt::Debug for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.line, self.column)
    }
}
