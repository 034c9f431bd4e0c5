//! A plan, compiled: how its keys are encoded, what its kernels read, and its slots.
//!
//! A *slot* is a column of the grid of cells. Discovered keys take slots in first-seen order. A
//! listing has its keys, then its predicates, then `other`, then a slot for all the rows that count.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;

use crate::aggregate::{Aggregates, Function, Kernel, Need, Shape};
use crate::expr::{Aggregate, Bound};
use crate::keys::{Categories, Codec, KeyTable};
use crate::spec::{Columns, Listing, Normalize, Plan, Unlisted};
use crate::types::decoded_type;
use crate::{Error, Result, label};

#[derive(Clone)]
pub struct Program {
    pub plan: Plan,
    /// The index, then `on`, then the dictionary arguments whose entries or order a result needs.
    pub keys: Vec<Bound>,
    pub codecs: Vec<Codec>,
    /// The last of `keys`: the columns that decide a row's [class](super::classes), if those apply.
    pub tested: Range<usize>,
    /// What the kernels read, each once.
    pub operands: Vec<Operand>,
    pub calls: Vec<Call>,
    pub aggregates: Arc<Aggregates>,
}

#[derive(Clone, PartialEq)]
pub enum Operand {
    Values(Bound, Shape),
    /// The categories of this key.
    Rank(usize),
    RowNumber,
}

#[derive(Clone)]
pub struct Call {
    pub operands: Vec<usize>,
    /// A row is skipped if it is null in one of these operands.
    pub required: Vec<usize>,
    /// The key whose categories the result has.
    pub categories: Option<usize>,
    /// The key whose categories it orders by.
    pub ranks: Option<usize>,
}

impl Program {
    pub fn new(plan: Plan) -> Result<Self> {
        let (mut dictionaries, axes) = (Distinct::new(), plan.index.len() + plan.on.len());
        let mut dictionary =
            |argument: &Bound| axes + dictionaries.position(argument.as_column(), argument.clone());
        let mut operands = Distinct::new();
        let (mut calls, mut kernels) = (Vec::new(), Vec::new());
        for Aggregate { function, arguments, distinct, filter } in &plan.calls {
            let fields: Vec<_> = arguments.iter().map(|argument| argument.field.clone()).collect();
            let kernel = Kernel::new(function, &fields, *distinct)?;
            let (mut read, mut ranks) = (Vec::new(), None);
            for need in &kernel.needs {
                read.push(match need {
                    Need::Argument(at, shape) => operands.position(
                        arguments[*at].as_column(),
                        Operand::Values(arguments[*at].clone(), shape.clone()),
                    ),
                    Need::Rank(at) => operands
                        .position(None, Operand::Rank(*ranks.insert(dictionary(&arguments[*at])))),
                    Need::RowNumber => operands.position(None, Operand::RowNumber),
                });
            }
            let condition = filter.clone().map(|filter| Operand::Values(filter, Shape::Condition));
            let mut required = read[..kernel.required].to_vec();
            required.extend(condition.map(|condition| operands.position(None, condition)));
            let categories = kernel.result.dict_is_ordered().map(|_| dictionary(&arguments[0]));
            calls.push(Call { operands: read, required, categories, ranks });
            kernels.push(kernel);
        }
        let (keys, operands) =
            ([plan.index.as_slice(), &plan.on, &dictionaries.items].concat(), operands.items);
        share_sums(&plan, &calls, &mut kernels);
        let tested = tested_columns(&plan);
        let (tested, keys) = (keys.len()..keys.len() + tested.len(), [keys, tested].concat());
        let codecs =
            keys.iter().map(|key| Codec::new(key.field.data_type())).collect::<Result<_>>()?;
        Ok(Self {
            plan,
            keys,
            codecs,
            tested,
            operands,
            calls,
            aggregates: Arc::new(Aggregates::new(kernels)),
        })
    }

    pub fn index(&self) -> Range<usize> {
        0..self.plan.index.len()
    }

    pub fn on(&self) -> Range<usize> {
        self.plan.index.len()..self.plan.index.len() + self.plan.on.len()
    }

    pub fn key_table(&self, keys: Range<usize>) -> KeyTable {
        KeyTable::new(&self.codecs[keys])
    }

    pub fn listing(&self) -> Option<&Listing> {
        if let Columns::Listed(listing) = &self.plan.columns { Some(listing) } else { None }
    }

    /// The table of pivot keys before any row is read.
    pub fn listed_keys(&mut self) -> Result<KeyTable> {
        let (on, listed) =
            (self.on(), self.listing().map(|listing| listing.keys.clone()).unwrap_or_default());
        let mut table = self.key_table(on.clone());
        let plain = (self.codecs[on].iter_mut().zip(&listed))
            .map(|(codec, keys)| codec.learn_and_encode(keys))
            .collect::<Result<Vec<_>>>()?;
        table.codes(&plain, 0..plain.first().map_or(0, |keys| keys.len()))?;
        Ok(table)
    }

    /// Whether the result or its shares need a total over the columns.
    pub fn needs_column_total(&self) -> bool {
        self.plan.totals.columns
            || matches!(self.plan.normalize, Some(Normalize::All | Normalize::Index))
    }

    pub fn listed_slots(&self) -> Option<ListedSlots> {
        let listing = self.listing()?;
        let keys = listing.keys.first().map_or(0, |keys| keys.len()) as u32;
        let mut count = keys + listing.predicates.len() as u32;
        let mut next_if = |wanted: bool| wanted.then(|| (count, count += 1).0);
        let other = next_if(listing.unlisted == Unlisted::Other);
        // Predicates overlap, so their total cannot be made from their cells.
        let total = next_if(!listing.predicates.is_empty() && self.needs_column_total());
        Some(ListedSlots { keys, other, total, count })
    }

    /// How many slots there are, given the pivot keys so far.
    pub fn slots(&self, on: &KeyTable) -> usize {
        self.listed_slots().map_or(on.count(), |slots| slots.count as usize)
    }

    /// The values of some plain arrays, which are those of consecutive keys.
    pub fn decode(&self, keys: Range<usize>, plain: &[ArrayRef]) -> Result<Vec<ArrayRef>> {
        self.codecs[keys].iter().zip(plain).map(|(codec, plain)| codec.decode(plain)).collect()
    }

    /// Arrays that sort as the keys should.
    pub fn sortable(&self, keys: Range<usize>, plain: &[ArrayRef]) -> Result<Vec<ArrayRef>> {
        let is_ordered = |key: usize| self.keys[key].field.dict_is_ordered() == Some(true);
        keys.zip(plain)
            .map(|(key, plain)| self.codecs[key].sortable(plain, is_ordered(key)))
            .collect()
    }

    pub fn categories(&self, key: usize) -> Option<&Categories> {
        self.codecs[key].categories()
    }

    /// One row of some plain arrays, for a message: `year = 2005, region = "EU"`.
    pub fn show(&self, keys: Range<usize>, plain: &[ArrayRef], row: usize) -> Result<String> {
        let one_row: Vec<_> = plain.iter().map(|plain| plain.slice(row, 1)).collect();
        let values = self.decode(keys.clone(), &one_row)?;
        let part = |(key, value): (&Bound, &ArrayRef)| {
            format!("\"{}\" = {}", key.field.name(), label::show(value, 0))
        };
        Ok(self.keys[keys].iter().zip(&values).map(part).collect::<Vec<_>>().join(", "))
    }

    /// Names a cell in a message, by its row of `index` and its slot.
    pub fn show_cell(
        &self,
        index: &[ArrayRef],
        row: usize,
        on: &KeyTable,
        slot: u32,
    ) -> Result<String> {
        let row = self.show(0..index.len(), index, row)?;
        let column = match self.listed_slots() {
            Some(slots) if Some(slot) == slots.other => "the column of other keys".into(),
            Some(slots) if Some(slot) == slots.total => "the total column".into(),
            Some(slots) if slot >= slots.keys => {
                let position = (slot - slots.keys) as usize;
                format!("the predicate \"{}\"", self.plan.naming.predicate_label(position))
            }
            _ => self.show(self.on(), &on.keys()?, slot as usize)?,
        };
        let parts: Vec<_> = [row, column].into_iter().filter(|part| !part.is_empty()).collect();
        Ok(if parts.is_empty() {
            "the only cell".into()
        } else {
            format!("the cell for {}", parts.join(" and "))
        })
    }
}

#[derive(Clone, Copy)]
pub struct ListedSlots {
    /// How many keys there are, and so the first predicate's slot.
    pub keys: u32,
    pub other: Option<u32>,
    pub total: Option<u32>,
    pub count: u32,
}

/// Has each sum read the total of a mean over the same values, if there is one.
fn share_sums(plan: &Plan, calls: &[Call], kernels: &mut [Kernel]) {
    let of = |function: Function| {
        let is_wanted =
            move |&at: &usize| plan.calls[at].function == function && !plan.calls[at].distinct;
        (0..calls.len())
            .filter(is_wanted)
            .map(|at| ((&calls[at].operands, &calls[at].required), at))
    };
    let means: HashMap<_, _> = of(Function::Mean).collect();
    for (values, sum) in of(Function::Sum) {
        kernels[sum].host = means.get(&values).copied();
    }
}

/// The columns that a listing's keys and predicates read. None where rows cannot be aggregated by
/// class: states must merge in any order, and float keys would make one of the two zeros.
fn tested_columns(plan: &Plan) -> Vec<Bound> {
    let Columns::Listed(listing) = &plan.columns else { return Vec::new() };
    let columns = plan.columns_read(plan.on.iter().chain(&listing.predicates));
    let is_exact = |data_type: &DataType| !data_type.is_floating() && !data_type.is_nested();
    let applies = listing.predicates.len() > 1
        && listing.unlisted != Unlisted::Drop
        && plan.calls.iter().all(|call| call.function.rolls_up())
        && columns.iter().all(|column| is_exact(decoded_type(column.field.data_type())));
    if applies { columns } else { Vec::new() }
}

/// A list with nothing twice.
struct Distinct<T> {
    items: Vec<T>,
    /// Only items of one column are compared, so that thousands of columns cost no more each.
    by_column: HashMap<Option<usize>, Vec<usize>>,
}

impl<T: PartialEq> Distinct<T> {
    fn new() -> Self {
        Self { items: Vec::new(), by_column: HashMap::new() }
    }

    /// Where `item` is, after adding it if need be.
    fn position(&mut self, column: Option<usize>, item: T) -> usize {
        let known = self.by_column.entry(column).or_default();
        known.iter().copied().find(|&at| self.items[at] == item).unwrap_or_else(|| {
            known.push(self.items.len());
            self.items.push(item);
            self.items.len() - 1
        })
    }
}

pub fn duplicate_cell(cell: &str) -> Error {
    Error::DuplicateCell(format!(
        "{cell} has more than one row. Choose an aggregate, such as agg=\"sum\" or agg=\"first\", \
         or add a column that tells the rows apart to index"
    ))
}
