//! Queries: the few operators that feed and finish a reshape, and how they are run.
//!
//! A node is bound only when its inputs' columns are known, so a dynamic pivot has run by the time
//! that the query above it is bound, and nothing is read twice.

mod axis;
mod columns;
mod explain;
mod group;
mod names;
mod outputs;
mod pivot;
mod rows;
mod select;
mod sort;
pub mod tree;
mod union;
mod unpivot;
mod usage;
mod values;

use arrow::array::RecordBatch;
use arrow::datatypes::{Schema, SchemaRef};

use self::tree::{Node, Relation, Step};
use self::usage::Usage;
use crate::expr::{Binder, Place};
use crate::table::{Source, Stream};
use crate::{Error, Limits, Result};

/// A parsed query. It displays as its operator tree.
#[derive(Debug)]
pub struct Query {
    relations: Vec<Relation>,
    root: Node,
    /// One for each relation.
    usage: Vec<Usage>,
}

/// One of the tables that a query reads.
pub struct Input {
    /// The names of all its columns.
    pub names: Vec<String>,
    /// At least the columns that the query [uses](Query::columns_used), in the table's order.
    pub source: Source,
}

impl Query {
    pub fn new(relations: Vec<Relation>, root: Node) -> Self {
        Self { usage: Usage::of(&relations, &root), relations, root }
    }

    /// The tables that it reads, in the order in which the text first names them.
    pub fn tables(&self) -> impl Iterator<Item = &str> {
        self.table_relations().map(|relation| self.relations[relation].name.as_str())
    }

    /// Which columns, given all their `names`, it needs from one of its [`Self::tables`].
    pub fn columns_used(&self, table: usize, names: &[String]) -> Vec<usize> {
        let usage = self.table_relations().nth(table).map(|relation| &self.usage[relation]);
        usage.map_or_else(Vec::new, |usage| usage.columns(names))
    }

    /// The result's schema, or `None` if a dynamic pivot decides it. No row is read.
    pub fn schema(&self, tables: Vec<Input>) -> Result<Option<SchemaRef>> {
        self.bind(&padded(tables)?)
    }

    /// Runs the query on an input for each of its [`Self::tables`]. The result is a stream if rows
    /// flow to it from one, or, with `lazy`, from an unpivot.
    pub fn run(&self, tables: Vec<Input>, limits: Limits, lazy: bool) -> Result<Source> {
        let pivots = self.root.depth.dynamic_pivots;
        if pivots > limits.depth {
            return Err(Error::Limit(format!(
                "the query nests {pivots} dynamic pivots, over the limit of {}. List the values \
                 of some with IN, or raise the limit with limits=pv.Limits(depth=...)",
                limits.depth
            )));
        }
        let tables = padded(tables)?;
        // A stream can be read only once, so a misspelt name must not use it up.
        if tables.iter().any(|table| matches!(table, Source::Stream(_)))
            && let Err(error @ Error::Query(_)) = self.bind(&tables)
        {
            return Err(error);
        }
        let result = self.execute(tables, limits, false, lazy)?;
        result.ok_or_else(|| Error::Spec("the query lacks one of its tables".into()))
    }

    fn table_relations(&self) -> impl Iterator<Item = usize> {
        let is_read =
            |&at: &usize| self.relations[at].definition.is_none() && self.usage[at].scans > 0;
        (0..self.relations.len()).filter(is_read)
    }

    /// Runs on no rows, up to the dynamic pivots.
    fn bind(&self, tables: &[Source]) -> Result<Option<SchemaRef>> {
        let empty = |table: &Source| {
            Source::Stream(Stream {
                schema: table.schema().clone(),
                batches: Box::new(std::iter::empty()),
            })
        };
        let limits = Limits { columns: usize::MAX, ..Limits::default() };
        let result = self.execute(tables.iter().map(empty).collect(), limits, true, true)?;
        Ok(result.map(|result| result.schema().clone()))
    }

    fn execute(
        &self,
        tables: Vec<Source>,
        limits: Limits,
        dry: bool,
        lazy: bool,
    ) -> Result<Option<Source>> {
        let mut run = Run { query: self, limits, dry, held: Vec::new() };
        run.held.resize_with(self.relations.len(), || None);
        for (relation, table) in self.table_relations().zip(tables) {
            run.held[relation] = Some(table);
        }
        for (at, relation) in self.relations.iter().enumerate() {
            if self.usage[at].scans > 1 {
                let shared = match &relation.definition {
                    Some(definition) => run.node(definition, false)?,
                    None => run.held[at].take(),
                };
                run.held[at] = shared.map(Source::into_table).transpose()?.map(Source::Table);
            }
        }
        run.node(&self.root, lazy)
    }
}

fn padded(tables: Vec<Input>) -> Result<Vec<Source>> {
    tables.into_iter().map(|Input { names, source }| rows::pad(source, &names)).collect()
}

/// Each step of a stream calls the one below it, so a deep query may need more stack than it has.
fn with_stack(source: Source) -> Source {
    #[recursive::recursive]
    fn next(stream: &mut Stream) -> Option<Result<RecordBatch>> {
        stream.batches.next()
    }
    let Source::Stream(mut stream) = source else { return source };
    let schema = stream.schema.clone();
    Source::Stream(Stream {
        schema,
        batches: Box::new(std::iter::from_fn(move || next(&mut stream))),
    })
}

/// One pass over the tree.
struct Run<'a> {
    query: &'a Query,
    limits: Limits,
    /// Whether the tables are empty stand-ins, so that a dynamic pivot's columns stay unknown.
    dry: bool,
    /// The rows of each table, and of each CTE that is scanned more than once.
    held: Vec<Option<Source>>,
}

impl Run<'_> {
    /// The node's rows, or `None` if its columns are unknown. With `lazy`, the node above has no
    /// use for all rows at once.
    #[recursive::recursive]
    fn node(&mut self, node: &Node, lazy: bool) -> Result<Option<Source>> {
        let lazy_inputs = match &node.step {
            Step::Scan(relation) => return self.scan(*relation, lazy),
            Step::Pivot(_) => true,
            Step::Select(select) if select.is_grouped() || select.distinct => true,
            Step::Select(select) => select.limit.is_some() || (lazy && select.order_by.is_none()),
            _ => lazy,
        };
        let inputs = node.inputs.iter().map(|input| self.node(input, lazy_inputs));
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        let Some(inputs) = inputs.into_iter().collect() else { return Ok(None) };
        let result = with_stack(self.apply(node, inputs, lazy)?);
        Ok((!self.dry || !node.step.is_dynamic()).then_some(result))
    }

    fn scan(&mut self, relation: usize, lazy: bool) -> Result<Option<Source>> {
        let query = self.query;
        match (&self.held[relation], &query.relations[relation].definition) {
            (Some(Source::Table(table)), _) if query.usage[relation].scans > 1 => {
                Ok(Some(Source::Table(table.clone())))
            }
            (_, Some(definition)) if query.usage[relation].scans == 1 => {
                self.node(definition, lazy)
            }
            _ => Ok(self.held[relation].take()),
        }
    }

    fn apply(&self, node: &Node, inputs: Vec<Source>, lazy: bool) -> Result<Source> {
        let table = node.inputs.first().and_then(|input| input.alias.as_deref());
        let context = Context { table, place: &node.place, limits: self.limits };
        let mut inputs = inputs.into_iter();
        match (&node.step, inputs.next()) {
            (Step::Values(rows), _) => values::values(rows, &node.place),
            (Step::Rename(names), Some(input)) => names::rename(input, names, &node.place),
            (Step::Select(select), Some(input)) => select.run(input, context),
            (Step::Pivot(pivot), Some(input)) => pivot.run(input, inputs, context),
            (Step::Unpivot(unpivot), Some(input)) => unpivot.run(input, context, lazy),
            (Step::Union, Some(first)) => union::union(first, inputs.collect(), &node.place),
            _ => Err(node.place.error("this step of the query has no input")),
        }
    }
}

/// What a step needs besides its rows.
#[derive(Clone, Copy)]
struct Context<'a> {
    /// The name that may qualify the input's columns.
    table: Option<&'a str>,
    place: &'a Place,
    limits: Limits,
}

impl Context<'_> {
    fn binder<'a>(&'a self, schema: &'a Schema) -> Binder<'a> {
        Binder::new(schema).with_table(self.table)
    }
}
