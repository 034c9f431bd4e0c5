//! `strftime`, with DuckDB's specifiers.

use arrow::array::{Array, ArrayRef, Int64Array};
use arrow::datatypes::DataType::{Timestamp, Utf8};
use arrow::datatypes::TimeUnit;
use chrono::format::{Item, StrftimeItems};
use chrono::{FixedOffset, TimeZone};

use super::Draft;
use super::calendar::clock_of;
use super::clock::{Clock, ticks};
use super::day_table::DayTable;
use super::draft::overflow;
use super::strings::build;
use crate::expr::Bound;
use crate::{Error, Result};

/// Specifiers that chrono reads as DuckDB does, of the day and of the time.
const OF_DAY: &str = "aAbBdeFGhjmuUVwWyY%";
const OF_TIME: &str = "HIMpST";

struct Format {
    /// The offset from UTC goes between each two, as chrono has no form that omits zero minutes.
    pieces: Vec<Vec<Item<'static>>>,
    shows_time: bool,
}

pub(super) fn bind(mut draft: Draft) -> Result<Bound> {
    if let Some(null) = draft.null_result(&Utf8) {
        return Ok(null);
    }
    if draft.data_type(1).is_temporal() {
        draft.arguments.swap(0, 1);
    }
    let clock = clock_of(&draft, 0)?;
    let zone = if let Timestamp(_, Some(zone)) = draft.data_type(0) { zone } else { "" };
    let format = Format::parse(&draft.constant_text(1, "format")?.unwrap_or_default(), zone)?;
    let midnights = Clock::new(TimeUnit::Second, None)?;
    let table = DayTable::default();
    Ok(draft.eager(Utf8, move |values| match format.shows_time {
        true => format.write(clock, &ticks(&values[0].array)?),
        false => table.look_up(&clock.days(&values[0].array)?, |days| {
            format.write(midnights, &days.unary(|day| i64::from(day) * midnights.per_day()))
        }),
    }))
}

impl Format {
    fn parse(written: &str, zone: &str) -> Result<Self> {
        let unknown = |what: &str| {
            Error::Spec(format!(
                "the format '{written}' has the unknown specifier %{what}. Write %% for a percent sign"
            ))
        };
        let (mut pieces, mut piece, mut shows_time) = (Vec::new(), String::new(), false);
        let mut rest = written;
        while let Some((text, specified)) = rest.split_once('%') {
            let padding = if specified.starts_with('-') { "-" } else { "" };
            let mut letters = specified[padding.len()..].chars();
            let letter = letters.next().ok_or_else(|| unknown(padding))?;
            rest = letters.as_str();
            shows_time |= !OF_DAY.contains(letter);
            piece += text;
            match letter {
                'f' => piece += "%6f",
                'g' => piece += "%3f",
                'n' => piece += "%9f",
                'c' => piece += "%F %T",
                'x' => piece += "%F",
                'X' => piece += "%T",
                'Z' => piece += zone,
                'z' => pieces.push(std::mem::take(&mut piece)),
                _ if OF_DAY.contains(letter) || OF_TIME.contains(letter) => {
                    piece += &format!("%{padding}{letter}");
                }
                _ => return Err(unknown(&format!("{padding}{letter}"))),
            }
        }
        pieces.push(piece + rest);
        let items = |piece: &String| StrftimeItems::new(piece).parse_to_owned();
        let pieces = pieces.iter().map(items).collect::<Result<_, _>>();
        Ok(Self { pieces: pieces.map_err(|_| unknown("-"))?, shows_time })
    }

    fn write(&self, clock: Clock, instants: &Int64Array) -> Result<ArrayRef> {
        let write = |instant: i64, out: &mut String| {
            let wall = clock.wall(instant)?;
            let offset = FixedOffset::east_opt(((wall - instant) / clock.per_second()) as i32)?;
            let time = offset.from_local_datetime(&clock.date_time(wall)?).single()?;
            for (number, piece) in self.pieces.iter().enumerate() {
                if number > 0 {
                    out.push_str(offset.to_string().trim_end_matches(":00"));
                }
                time.format_with_items(piece.iter()).write_to(out).ok()?;
            }
            Some(())
        };
        let (ticks, nulls) = (instants.values(), instants.nulls().cloned());
        build(
            &Utf8,
            ticks.len(),
            nulls,
            |row, out| Ok(write(ticks[row], out).ok_or_else(overflow)?),
        )
    }
}
