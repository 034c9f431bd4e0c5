//! A running pivot that takes data whose schema differs harmlessly from the first.

use std::sync::Arc;

use arrow::datatypes::{FieldRef, Fields, Schema, SchemaRef};

use super::conform::{check_names, conform, has_same_state, holds, is_blank, mismatch, name_order};
use super::replay::{self, Replay};
use crate::pivot::Pivot;
use crate::spec::{Columns, PivotSpec};
use crate::table::Source;
use crate::{Error, Limits, Result, Table};

pub struct State {
    /// With `index` and `values` spelled out.
    spec: PivotSpec,
    limits: Limits,
    /// Its input has the columns in the order of their names.
    pivot: Pivot,
    replay: Option<Replay>,
}

/// The schema, the pivot's state, and the streams of the replay.
pub type Packed<Bytes> = (Bytes, Bytes, Option<Vec<Bytes>>);

impl State {
    pub fn new(spec: PivotSpec, schema: &Schema, limits: Limits) -> Result<Self> {
        let schema = Arc::new(schema.project(&name_order(schema))?);
        let pivot = Pivot::new(spec.bind_within(&schema, &limits)?, limits)?;
        Ok(Self { spec, limits, pivot, replay: Some(Replay::new(&schema)) })
    }

    pub fn spec(&self) -> &PivotSpec {
        &self.spec
    }

    pub fn pivot(&self) -> &Pivot {
        &self.pivot
    }

    fn schema(&self) -> &SchemaRef {
        &self.pivot.plan().input
    }

    pub fn update(&mut self, input: Source) -> Result<()> {
        check_names(self.schema(), input.schema())?;
        let order = name_order(input.schema());
        let theirs = input.schema().project(&order)?;
        let schema = self.schema_beside(&theirs, |at| match &input {
            Source::Table(table) => table.batches.iter().all(|b| is_blank(b.column(order[at]))),
            Source::Stream(_) => theirs.field(at).data_type().is_null(),
        })?;
        let input = conform(input, order, &schema)?;
        self.retype(&schema)?;
        self.replay = match (self.replay.take(), &input) {
            (Some(replay), Source::Table(table)) => replay.extended(table)?,
            _ => None,
        };
        self.pivot.update(input).inspect_err(|_| self.replay = None)
    }

    pub fn merge(&mut self, other: &Self) -> Result<()> {
        check_names(self.schema(), other.schema())?;
        if let Some(replay) = &other.replay {
            return self.update(Source::Table(replay.table(other.schema())?));
        }
        if (&self.spec.index, &self.spec.values) != (&other.spec.index, &other.spec.values) {
            return Err(Error::Spec(
                "the two accumulators had their columns in different orders, so their default \
                 index or values differ. Name index and values in the spec"
                    .into(),
            ));
        }
        let schema = self.schema_beside(other.schema(), |_| false)?;
        let arguments = self.pivot.plan().calls.iter().flat_map(|call| &call.arguments);
        for at in arguments.flat_map(|argument| argument.columns()) {
            let (ours, theirs) = (schema.field(at), other.schema().field(at));
            if !has_same_state(ours, theirs) {
                return Err(mismatch(ours, theirs.data_type()));
            }
        }
        let converted = (schema != *other.schema()).then(|| self.rebound(&other.pivot, &schema));
        let converted = converted.transpose()?;
        self.retype(&schema)?;
        self.replay = None;
        self.pivot.merge(converted.as_ref().unwrap_or(&other.pivot))
    }

    /// The schema that holds the rows so far and those of `theirs`, which is in name order.
    fn schema_beside(
        &self,
        theirs: &Schema,
        is_blank: impl Fn(usize) -> bool,
    ) -> Result<SchemaRef> {
        let field = |(at, (ours, theirs)): (usize, (&FieldRef, &FieldRef))| {
            let is_open = self.replay.as_ref().is_some_and(|replay| replay.is_blank[at]);
            let differs = ours.data_type() != theirs.data_type();
            let field = match differs && !is_blank(at) {
                true if is_open => theirs,
                true if !holds(ours.data_type(), theirs.data_type()) => {
                    return Err(mismatch(ours, theirs.data_type()));
                }
                _ => ours,
            };
            let is_nullable = ours.is_nullable() || theirs.is_nullable();
            Ok(Arc::new(field.as_ref().clone().with_nullable(is_nullable)))
        };
        let fields = self.schema().fields().iter().zip(theirs.fields()).enumerate().map(field);
        Ok(Arc::new(Schema::new(fields.collect::<Result<Fields>>()?)))
    }

    /// Moves to a schema from [`Self::schema_beside`], or fails and stays as it is.
    fn retype(&mut self, schema: &SchemaRef) -> Result<()> {
        if schema.fields() == self.schema().fields() {
            return Ok(());
        }
        let Some(replay) = &self.replay else {
            self.pivot = self.rebound(&self.pivot, schema)?;
            return Ok(());
        };
        let mut retyped = Self::new(self.spec.clone(), schema, self.limits)?;
        retyped.update(Source::Table(replay.table(self.schema())?))?;
        *self = retyped;
        Ok(())
    }

    /// The state of `pivot` under this spec, for a schema that holds its values.
    fn rebound(&self, pivot: &Pivot, schema: &SchemaRef) -> Result<Pivot> {
        pivot.retyped(self.spec.bind(schema)?)
    }

    pub fn copy(&self, limits: Limits) -> Result<Self> {
        let pivot = Pivot::from_bytes(self.pivot.plan().clone(), limits, &self.pivot.to_bytes()?)?;
        Ok(Self { spec: self.spec.clone(), limits, pivot, replay: self.replay.clone() })
    }

    /// The state in parts. A type that is still open becomes that of `whole`, which it is part of.
    pub fn split(&self, parts: usize, whole: &Self) -> Result<Vec<Self>> {
        let mut retyped = self.replay.as_ref().map(|_| self.copy(self.limits)).transpose()?;
        retyped.as_mut().map(|state| state.retype(whole.schema())).transpose()?;
        let pivots = retyped.as_ref().unwrap_or(self).pivot.split(parts)?;
        Ok(pivots.into_iter().map(|pivot| self.settled(pivot)).collect())
    }

    /// A state that gives the same columns. It has no rows, unless a type is still open.
    pub fn outline(&self) -> Result<Self> {
        match self.replay {
            Some(_) => self.copy(self.limits),
            None => Ok(self.settled(self.pivot.outline()?)),
        }
    }

    fn settled(&self, pivot: Pivot) -> Self {
        Self { spec: self.spec.clone(), limits: self.limits, pivot, replay: None }
    }

    /// How many columns of cells the result has.
    pub fn width(&self) -> Result<usize> {
        let plan = self.pivot.plan();
        let own = match &plan.columns {
            Columns::Listed(listing) => listing.order.len(),
            _ => self.pivot.keys()?.first().map_or(0, |keys| keys.len()),
        };
        Ok((own + plan.with_extra_headings(Vec::new()).len()) * plan.measures.len())
    }

    pub fn pack(&self) -> Result<Packed<Vec<u8>>> {
        let schema = replay::encode(&Table { schema: self.schema().clone(), batches: Vec::new() })?;
        Ok((schema, self.pivot.to_bytes()?, self.replay.clone().map(|replay| replay.streams)))
    }

    pub fn unpack(
        spec: PivotSpec,
        limits: Limits,
        (schema, state, streams): &Packed<impl AsRef<[u8]>>,
    ) -> Result<Self> {
        let schema = replay::decode(schema.as_ref())?.schema;
        let pivot = Pivot::from_bytes(spec.bind(&schema)?, limits, state.as_ref())?;
        let replay = streams.as_ref().map(|streams| Replay::of_streams(&schema, streams));
        Ok(Self { spec, limits, pivot, replay: replay.transpose()?.flatten() })
    }
}
