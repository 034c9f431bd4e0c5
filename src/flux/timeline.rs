//! Finds the last point of each cell when series come in runs and the row key is a time.
//!
//! A group's series mostly go through the same times in the same order, so a point's row is nearly
//! always the one after its predecessor's, or a new one. Only the other points are looked up.

use std::sync::Arc;

use arrow::array::{ArrayRef, UInt32Array};
use arrow::buffer::{BooleanBuffer, ScalarBuffer};
use arrow::datatypes::DataType;
use foldhash::HashMap;

use super::cells::{Grid, grid_of};
use super::groups::{Groups, Placing};
use super::points::Points;
use crate::arrays::{from_raw, raw_values};
use crate::limits::{Budget, Claim};
use crate::{Limits, Result, interrupt, parallel};

/// Small groups share a grid of about this many points.
const GRID_POINTS: usize = 1 << 18;
/// A cell's place, and the value that it will get.
const CELL_BYTES: usize = 4 + 8;
/// The place of a cell without a value. There are fewer points than this.
const EMPTY: u32 = u32::MAX;

/// Consecutive points of one series.
struct Run {
    times: ScalarBuffer<i64>,
    slot: usize,
    /// Where its values start in their pool.
    start: Option<u32>,
}

pub(super) struct Timelines<'a> {
    time_type: &'a DataType,
    groups: &'a Groups,
    /// Each group's runs, in input order.
    runs: Vec<Vec<Run>>,
}

impl<'a> Timelines<'a> {
    /// `None` for points of another shape.
    pub fn new(points: &'a Points, groups: &'a Groups, placings: &[Placing]) -> Option<Self> {
        let [_, [time], _] = points.split(&points.keys) else { return None };
        let time_type = time.data_type();
        if !matches!(time_type, DataType::Timestamp(..) | DataType::Int64) {
            return None;
        }
        let mut runs: Vec<Vec<Run>> = groups.columns.iter().map(|_| Vec::new()).collect();
        for (chunk, placing) in points.chunks.iter().zip(placings) {
            let [_, row_key, _] = points.split(&chunk.keys);
            let times = row_key.first().filter(|times| times.null_count() == 0)?;
            let times = ScalarBuffer::<i64>::from(raw_values(times)?);
            for (series, rows) in placing.runs()? {
                runs[series.group as usize].push(Run {
                    times: times.slice(rows.start, rows.len()),
                    slot: series.slot as usize,
                    start: chunk.start.map(|start| start + rows.start as u32),
                });
            }
        }
        Some(Self { time_type, groups, runs })
    }

    pub fn last_points(&self) -> Result<Vec<Grid>> {
        let size_of = |&group: &usize| grid_of(self.groups.columns[group].len());
        let mut groups: Vec<usize> = (0..self.runs.len()).collect();
        groups.sort_by_key(size_of);
        let mut points = 0;
        let shares = groups.chunk_by(|group, next| {
            points += self.runs[*group].iter().map(|run| run.times.len()).sum::<usize>();
            let is_shared = points < GRID_POINTS && size_of(group) == size_of(next);
            points *= usize::from(is_shared);
            is_shared
        });
        let work = self.runs.iter().flatten().map(|run| run.times.len()).sum();
        let budget = Budget::new(None);
        let grids = parallel::map(shares, work, |groups| self.grid(groups, &budget))?;
        Ok(grids.into_iter().map(|(grid, _claim)| grid).collect())
    }

    fn grid(&self, groups: &[usize], budget: &Budget) -> Result<(Grid, Claim)> {
        let runs = || groups.iter().flat_map(|&group| &self.runs[group]);
        let mut point_rows = Vec::with_capacity(runs().map(|run| run.times.len()).sum());
        let (mut timeline, mut row_groups, mut slots) = (Timeline::default(), Vec::new(), 0);
        for &group in groups {
            timeline.start_group();
            let mut next_rows = vec![timeline.first_row; self.groups.columns[group].len()];
            for run in &self.runs[group] {
                interrupt::check()?;
                timeline.add(&run.times, &mut next_rows[run.slot], &mut point_rows);
            }
            row_groups.resize(timeline.times.len(), group as u32);
            slots = slots.max(next_rows.len());
        }
        let rows = row_groups.len();
        Limits::default().check_columns(slots)?;
        let purpose = || format!("a result of {rows} rows and {slots} columns");
        let claim = budget.claim(rows.saturating_mul(CELL_BYTES * slots), purpose)?;

        let (mut places, mut point_rows) = (vec![vec![EMPTY; rows]; slots], point_rows.as_slice());
        for run in runs() {
            interrupt::check()?;
            let (rows, rest) = point_rows.split_at(run.times.len());
            let places = places[run.slot].as_mut_slice();
            for (&row, point) in rows.iter().zip(0..) {
                places[row as usize] = run.start.map_or(EMPTY, |start| start + point);
            }
            point_rows = rest;
        }
        let grid = Grid {
            groups: row_groups.into(),
            row_keys: vec![from_raw(self.time_type, rows, timeline.times.into(), None)?],
            places: places.into_iter().map(with_nulls).collect(),
        };
        Ok((grid, claim))
    }
}

fn with_nulls(mut places: Vec<u32>) -> ArrayRef {
    let filled = || BooleanBuffer::collect_bool(places.len(), |row| places[row] != EMPTY).into();
    let nulls = places.contains(&EMPTY).then(filled);
    // Not every kernel of Arrow's leaves alone what lies under a null.
    places.iter_mut().for_each(|place| *place = if *place == EMPTY { 0 } else { *place });
    Arc::new(UInt32Array::new(places.into(), nulls))
}

/// Gives the times of one group after another their rows, in first-seen order.
#[derive(Default)]
struct Timeline {
    /// The time of each row.
    times: Vec<i64>,
    /// The current group's first row, and its greatest time.
    first_row: usize,
    latest: Option<i64>,
    /// The group's first rows, by their times. It catches up when a time has to be looked up.
    index: HashMap<i64, usize>,
}

impl Timeline {
    fn start_group(&mut self) {
        (self.first_row, self.latest) = (self.times.len(), None);
        self.index = HashMap::default();
    }

    /// Appends the row of each of `times` to `rows`. `next` is where their series left off.
    fn add(&mut self, mut times: &[i64], next: &mut usize, rows: &mut Vec<u32>) {
        let mut row = *next;
        while let Some(&time) = times.first() {
            if self.latest < Some(time) {
                let count = 1 + times.windows(2).take_while(|pair| pair[0] < pair[1]).count();
                (row, self.latest) = (self.times.len(), Some(times[count - 1]));
                self.times.extend_from_slice(&times[..count]);
            } else if self.times.get(row) != Some(&time) {
                row = self.look_up(time);
            }
            let count = times.iter().zip(&self.times[row..]).take_while(|(a, b)| a == b).count();
            rows.extend(row as u32..(row + count) as u32);
            (times, row) = (&times[count..], row + count);
        }
        *next = row;
    }

    fn look_up(&mut self, time: i64) -> usize {
        let indexed = self.first_row + self.index.len();
        self.index.extend(self.times[indexed..].iter().copied().zip(indexed..));
        *self.index.entry(time).or_insert_with(|| {
            self.times.push(time);
            self.times.len() - 1
        })
    }
}
