//! LIKE and regular expressions.

use std::str::Chars;
use std::sync::Arc;

use arrow::compute::kernels::comparison;
use arrow::datatypes::DataType::{Boolean, Utf8};
use regex::{Captures, Regex, RegexBuilder};

use super::Draft;
use super::strings::{Strings, build_from};
use super::text::{require_text, write_replaced};
use crate::expr::{Bound, Operator};
use crate::{Error, Result};

pub(super) fn like(mut draft: Draft) -> Result<Bound> {
    require_text(&mut draft, 2)?;
    let kernel = match draft.operator {
        Operator::Like { ignore_case: false, negated: true } => comparison::nlike,
        Operator::Like { ignore_case: true, negated: true } => comparison::nilike,
        Operator::Like { ignore_case: true, .. } => comparison::ilike,
        _ if draft.name() == "ilike_escape" => comparison::ilike,
        _ => comparison::like,
    };
    let escape = draft.constant_text(2, "escape")?.unwrap_or_default();
    if escape.chars().count() > 1 {
        return Err(Error::Spec(format!("ESCAPE takes one character, not '{escape}'")));
    }
    let escape = escape.chars().next();
    let draft = if escape.is_none() { draft.infallible() } else { draft };
    Ok(draft.eager(Boolean, move |values| {
        let written = Strings::of(&values[1]);
        let translate = |row, out: &mut String| write_for_arrow(written.get(row), escape, out);
        let patterns = build_from(&values[1..2], values[0].data_type(), translate)?;
        Ok(Arc::new(kernel(&values[0], &values[1].with(patterns))?))
    }))
}

/// Arrow's escape is always a backslash, which in SQL is an ordinary character.
fn write_for_arrow(pattern: &str, escape: Option<char>, out: &mut String) -> Result<()> {
    let mut characters = pattern.chars();
    while let Some(mut c) = characters.next() {
        let is_escaped = Some(c) == escape;
        if is_escaped {
            c = characters.next().ok_or_else(|| {
                Error::Spec(format!("the pattern '{pattern}' ends in its escape. Write it twice"))
            })?;
        }
        if c == '\\' || (is_escaped && matches!(c, '%' | '_')) {
            out.push('\\');
        }
        out.push(c);
    }
    Ok(())
}

pub(super) fn regexp_replace(mut draft: Draft) -> Result<Bound> {
    if let Some(null) = draft.null_result(&Utf8) {
        return Ok(null);
    }
    let layout = require_text(&mut draft, 3)?;
    let options = draft.constant_text(3, "options")?.unwrap_or_default();
    let regex = compile(&draft, &options.replace('g', ""))?;
    let most = if options.contains('g') { usize::MAX } else { 1 };
    Ok(draft.eager(layout.clone(), move |values| {
        let (texts, replacements) = (Strings::of(&values[0]), Strings::of(&values[2]));
        // A copy has its own scratch space, for which threads would otherwise contend.
        let regex = regex.clone();
        build_from(values, &layout, |row, out| {
            let (text, replacement) = (texts.get(row), replacements.get(row));
            if !replacement.contains('\\') {
                let write = |out: &mut String| out.push_str(replacement);
                let found = regex.find_iter(text).take(most).map(|found| (found.range(), write));
                return write_replaced(text, found, out);
            }
            check_groups(replacement, &regex)?;
            let found = regex.captures_iter(text).take(most).map(|groups| {
                (groups.get_match().range(), move |out: &mut String| {
                    expand(replacement, &groups, out)
                })
            });
            write_replaced(text, found, out)
        })
    }))
}

/// The text and the group, if any, of each piece of a replacement. `\\` is a backslash.
fn pieces(mut replacement: &str) -> impl Iterator<Item = (&str, Option<char>)> {
    std::iter::from_fn(move || {
        let all = Some(std::mem::take(&mut replacement)).filter(|rest| !rest.is_empty())?;
        let Some((text, escaped)) = all.split_once('\\') else { return Some((all, None)) };
        let mut rest = escaped.chars();
        let piece = match rest.next() {
            Some('\\') => (&all[..=text.len()], None),
            group => (text, group.or(Some(' '))),
        };
        replacement = rest.as_str();
        Some(piece)
    })
}

fn check_groups(replacement: &str, regex: &Regex) -> Result<()> {
    let exists =
        |group: char| group.to_digit(10).is_some_and(|n| (n as usize) < regex.captures_len());
    match pieces(replacement).filter_map(|(_, group)| group).find(|group| !exists(*group)) {
        None => Ok(()),
        Some(group) => Err(Error::Spec(format!(
            "the replacement '{replacement}' has \\{group}, which is no group of its pattern. \
             Write \\\\ for a backslash"
        ))),
    }
}

fn expand(replacement: &str, groups: &Captures, out: &mut String) {
    for (text, group) in pieces(replacement) {
        out.push_str(text);
        let found = group.and_then(|group| groups.get(group.to_digit(10)? as usize));
        out.push_str(found.map_or("", |found| found.as_str()));
    }
}

/// Empty where nothing matches.
pub(super) fn regexp_extract(mut draft: Draft) -> Result<Bound> {
    if let Some(null) = draft.null_result(&Utf8) {
        return Ok(null);
    }
    let layout = require_text(&mut draft, 2)?;
    let has_group = draft.arguments.get(2).is_some_and(|third| !third.data_type().is_string());
    if !has_group && draft.arguments.len() == 4 {
        return Err(draft.mismatch("its group before its options"));
    }
    let group = if has_group { draft.constant_integer(2, "group")?.unwrap_or(0) } else { 0 };
    let group = usize::try_from(group).map_err(|_| draft.mismatch("a group from 0 up"))?;
    let options = draft.constant_text(2 + usize::from(has_group), "options")?.unwrap_or_default();
    let regex = compile(&draft, &options)?;
    Ok(draft.infallible().eager(layout.clone(), move |values| {
        let (texts, regex) = (Strings::of(&values[0]), regex.clone());
        let mut groups = regex.capture_locations();
        build_from(values, &layout, |row, out| {
            let text = texts.get(row);
            let found = regex.captures_read(&mut groups, text).and_then(|_| groups.get(group));
            out.push_str(found.map_or("", |(start, end)| &text[start..end]));
            Ok(())
        })
    }))
}

/// Compiles the second argument, with DuckDB's option letters.
fn compile(draft: &Draft, options: &str) -> Result<Regex> {
    let written = draft.constant_text(1, "pattern")?.unwrap_or_default();
    let is_literal = options.contains('l');
    let mut builder = RegexBuilder::new(&if is_literal {
        regex::escape(&written)
    } else {
        from_duckdb(&written)
    });
    for option in options.chars() {
        match option {
            'c' | 'i' => builder.case_insensitive(option == 'i'),
            'm' | 'n' | 'p' | 's' => builder.dot_matches_new_line(option == 's'),
            'l' => continue,
            _ => {
                let name = draft.name();
                return Err(Error::Spec(format!(
                    "{name} has no option '{option}'. Use i, c, l or s"
                )));
            }
        };
    }
    builder.build().map_err(|fault| {
        let reason = fault.to_string();
        let reason = reason.lines().last().unwrap_or_default().trim_start_matches("error: ");
        Error::Spec(format!("the regular expression '{written}' is not valid: {reason}"))
    })
}

/// A pattern in DuckDB's syntax, in that of the regex crate.
fn from_duckdb(pattern: &str) -> String {
    let (mut translated, mut characters) = (String::new(), pattern.chars());
    while let Some(c) = characters.next() {
        match c {
            '\\' => write_escape(&mut characters, &mut translated),
            '[' => write_class(&mut characters, &mut translated),
            _ => translated.push(c),
        }
    }
    translated
}

/// What follows a backslash. In DuckDB `\d`, `\s`, `\w` and `\b` know only ASCII.
fn write_escape(characters: &mut Chars, out: &mut String) {
    let escaped = characters.next();
    let not = if escaped.is_some_and(char::is_uppercase) { "^" } else { "" };
    *out += &match escaped {
        Some('d' | 'D') => format!("[[:{not}digit:]]"),
        Some('s' | 'S') => format!("[[:{not}space:]]"),
        Some('w' | 'W') => format!("[[:{not}word:]]"),
        Some(boundary @ ('b' | 'B')) => format!("(?-u:\\{boundary})"),
        Some(bracket @ ('<' | '>')) => bracket.to_string(),
        _ => std::iter::once('\\').chain(escaped).collect(),
    };
}

/// What follows a `[`. DuckDB has no nested classes, and `&&`, `--` and `~~` are no operators.
fn write_class(characters: &mut Chars, out: &mut String) {
    out.push('[');
    if characters.as_str().starts_with('^') {
        out.extend(characters.next());
    }
    let start = out.len();
    let mut is_in_range = false;
    while let Some(c) = characters.next() {
        let is_first = out.len() == start;
        is_in_range = c == '-' && !is_first && !is_in_range;
        match c {
            ']' if !is_first => return out.push(c),
            '\\' => write_escape(characters, out),
            '[' if let Some(rest) = characters.as_str().strip_prefix(':')
                && let Some((name, rest)) = rest.split_once(":]") =>
            {
                *out += &format!("[:{name}:]");
                *characters = rest.chars();
            }
            '[' | ']' | '&' | '~' | '-' if !is_in_range => out.extend(['\\', c]),
            _ => out.push(c),
        }
    }
}
