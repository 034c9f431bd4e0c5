//! Functions of text.

use std::sync::Arc;

use arrow::array::{AsArray, Int64Array};
use arrow::datatypes::DataType::{self, *};
use arrow::datatypes::Int64Type;

use super::Draft;
use super::strings::{Strings, build, build_from};
use crate::expr::operand::Operand;
use crate::expr::{Bound, Operator};
use crate::types::common_type;
use crate::{Error, Result};

/// How much longer a replacement may make one text. Nested ones grow exponentially.
const MAX_GROWTH: usize = 16 << 20;

/// Checks that the first `count` arguments are text, and returns a layout that suits them all.
pub(super) fn require_text(draft: &mut Draft, count: usize) -> Result<DataType> {
    let mut layout = Utf8;
    for argument in 0..count.min(draft.arguments.len()) {
        match draft.data_type(argument) {
            Null => draft.widen(argument, &Utf8),
            text if text.is_string() => layout = common_type(&layout, text).unwrap_or(LargeUtf8),
            _ => return Err(draft.mismatch("text")),
        }
    }
    Ok(layout)
}

/// Appends `text` with each of `matches`, as its range and a writer of its replacement, replaced.
pub(super) fn write_replaced<W: FnOnce(&mut String)>(
    text: &str,
    matches: impl Iterator<Item = (std::ops::Range<usize>, W)>,
    out: &mut String,
) -> Result<()> {
    let (limit, mut done) = (out.len() + text.len() + MAX_GROWTH, 0);
    for (range, write) in matches {
        out.push_str(&text[done..range.start]);
        write(out);
        done = range.end;
        if out.len() > limit {
            return Err(Error::Limit(format!(
                "a replacement makes one text more than {MAX_GROWTH} bytes longer. Replace less"
            )));
        }
    }
    out.push_str(&text[done..]);
    Ok(())
}

pub(super) fn lower(draft: Draft) -> Result<Bound> {
    change_case(draft, str::make_ascii_lowercase, |c| c.to_lowercase().next().unwrap_or(c))
}

pub(super) fn upper(draft: Draft) -> Result<Bound> {
    change_case(draft, str::make_ascii_uppercase, |c| match c.to_uppercase() {
        mut upper if upper.len() == 1 => upper.next().unwrap_or(c),
        _ if c == 'ß' => 'ẞ',
        _ => c,
    })
}

/// As in DuckDB, one character stays one character.
fn change_case(mut draft: Draft, ascii: fn(&mut str), other: fn(char) -> char) -> Result<Bound> {
    let layout = require_text(&mut draft, 1)?;
    Ok(draft.infallible().eager(layout.clone(), move |values| {
        let texts = Strings::of(&values[0]);
        build_from(values, &layout, |row, out| {
            let (text, start) = (texts.get(row), out.len());
            if text.is_ascii() {
                out.push_str(text);
                ascii(&mut out[start..]);
            } else {
                out.extend(text.chars().map(other));
            }
            Ok(())
        })
    }))
}

pub(super) fn length(mut draft: Draft) -> Result<Bound> {
    require_text(&mut draft, 1)?;
    Ok(draft.infallible().eager(Int64, |values| {
        let texts = Strings::of(&values[0]);
        let lengths = (0..Operand::count(values)).map(|row| texts.get(row).chars().count() as i64);
        Ok(Arc::new(Int64Array::new(lengths.collect(), Operand::nulls(values))))
    }))
}

pub(super) fn substring(mut draft: Draft) -> Result<Bound> {
    let layout = require_text(&mut draft, 1)?;
    for argument in 1..draft.arguments.len() {
        if !draft.data_type(argument).is_integer() && !draft.data_type(argument).is_null() {
            return Err(draft.mismatch("text, then integers"));
        }
        draft.widen(argument, &Int64);
    }
    Ok(draft.infallible().eager(layout.clone(), move |values| {
        let texts = Strings::of(&values[0]);
        let numbers = |at: &Operand| at.array.as_primitive::<Int64Type>().values().clone();
        let (starts, lengths) = (numbers(&values[1]), values.get(2).map(numbers));
        build_from(values, &layout, |row, out| {
            let length = lengths.as_ref().map(|lengths| lengths[values[2].index(row)]);
            out.push_str(characters(texts.get(row), starts[values[1].index(row)], length));
            Ok(())
        })
    }))
}

/// `start` counts from 1, or from the end if it is negative. A negative length reaches backward.
fn characters(text: &str, start: i64, length: Option<i64>) -> &str {
    let start = if start < 0 { text.chars().count() as i64 + start } else { start - 1 };
    let end = length.map_or(i64::MAX, |length| start.saturating_add(length));
    let is_ascii = text.is_ascii();
    let byte = |character: i64| match character.max(0) as usize {
        character if is_ascii => character.min(text.len()),
        character => text.char_indices().nth(character).map_or(text.len(), |(byte, _)| byte),
    };
    &text[byte(start.min(end))..byte(start.max(end))]
}

pub(super) fn trim(mut draft: Draft) -> Result<Bound> {
    let layout = require_text(&mut draft, 2)?;
    let (at_start, at_end) = (draft.name() != "rtrim", draft.name() != "ltrim");
    // As in DuckDB, these are Unicode's spaces, and not tabs or line ends.
    let is_space =
        |c: char| c.is_whitespace() && !c.is_control() && !matches!(c, '\u{2028}' | '\u{2029}');
    Ok(draft.infallible().eager(layout.clone(), move |values| {
        let (texts, unwanted) = (Strings::of(&values[0]), values.get(1).map(Strings::of));
        build_from(values, &layout, |row, out| {
            let goes = |c| unwanted.as_ref().map_or(is_space(c), |set| set.get(row).contains(c));
            let text = texts.get(row);
            let text = if at_start { text.trim_start_matches(goes) } else { text };
            out.push_str(if at_end { text.trim_end_matches(goes) } else { text });
            Ok(())
        })
    }))
}

pub(super) fn replace(mut draft: Draft) -> Result<Bound> {
    let layout = require_text(&mut draft, 3)?;
    Ok(draft.eager(layout.clone(), move |values| {
        let texts = [0, 1, 2].map(|argument| Strings::of(&values[argument]));
        build_from(values, &layout, |row, out| {
            let [text, old, new] = texts.each_ref().map(|texts| texts.get(row));
            let found = text.match_indices(old).take_while(|_| !old.is_empty());
            let write = |out: &mut String| out.push_str(new);
            write_replaced(text, found.map(|(start, _)| (start..start + old.len(), write)), out)
        })
    }))
}

/// `||`, which is null if a part is, and `concat`, which skips nulls. Any value joins as its text.
pub(super) fn concat(mut draft: Draft) -> Result<Bound> {
    let as_text =
        |part: Bound| if part.data_type().is_string() { Ok(part) } else { part.cast(&Utf8, false) };
    let keeps_nulls = draft.operator == Operator::Concat;
    if keeps_nulls && draft.arguments.iter().any(|part| part.data_type().is_nested()) {
        return Err(draft.mismatch("text or other single values"));
    }
    draft.arguments = draft.arguments.into_iter().map(as_text).collect::<Result<_>>()?;
    let layout = require_text(&mut draft, usize::MAX)?;
    Ok(draft.infallible().eager(layout.clone(), move |values| {
        let parts: Vec<_> = values.iter().map(Strings::of).collect();
        let nulls = Operand::nulls(values).filter(|_| keeps_nulls);
        build(&layout, Operand::count(values), nulls, |row, out| {
            out.extend(parts.iter().map(|part| part.get(row)));
            Ok(())
        })
    }))
}
