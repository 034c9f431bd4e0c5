//! Legend Cube's pivot node.

use serde_json::json;

use super::reader::{Fields, Part};
use super::value::{date_text, read_date};
use super::{Json, Object, SavedSpec};
use crate::spec::{Agg, ExtraNames, Listed, Named, Names, PivotSpec, Rule, Totals, Unlisted};
use crate::value::Value;
use crate::{Error, Result};

const COUNT_ROWS: &str = "CountRows";

/// Cube's name for each function, and ours. We have no `DistinctValue`, so it does not validate.
const FUNCTIONS: [(&str, &str); 9] = [
    (COUNT_ROWS, "len"),
    ("Count", "count"),
    ("DistinctCount", "n_unique"),
    ("Sum", "sum"),
    ("Average", "mean"),
    ("Average", "avg"),
    ("Min", "min"),
    ("Max", "max"),
    ("DistinctValue", "DistinctValue"),
];

impl SavedSpec {
    /// Unknown keys inside `aggregation` and `values` are kept in `extra`, under those two names.
    pub fn from_cube(text: &str) -> Result<Self> {
        let mut node = Part::parse(text, "node")?.fields()?;
        node.required("kind")?.parsed("\"pivot\"", |kind| (kind == "pivot").then_some(()))?;
        let rows = node.optional("rows", |part| part.list(Part::text))?.unwrap_or_default();
        let column = node.optional("column", Part::text)?.filter(|name| !name.is_empty());

        let mut annotated = Vec::new();
        let keys =
            node.optional("values", |part| part.list(|key| read_key(key, &mut annotated)))?;
        let mut aggregation = node.optional("aggregation", Part::fields)?;
        let (function, value) = aggregation.as_mut().map_or(Ok(("len", None)), read_aggregation)?;

        let mut extra = node.rest;
        extra.extend((!annotated.is_empty()).then(|| ("values".into(), annotated.into())));
        let unknown = aggregation.map(|fields| fields.rest).filter(|rest| !rest.is_empty());
        extra.extend(unknown.map(|rest| ("aggregation".into(), rest.into())));
        let spec = PivotSpec {
            on: column.into_iter().map(Named::column).collect(),
            index: Some(rows.into_iter().map(Named::column).collect()),
            values: value,
            agg: Agg::Functions(vec![function.into()]),
            on_columns: Some(keys.unwrap_or_default()),
            unlisted: Some(Unlisted::Drop),
            portable: true,
            ..PivotSpec::default()
        };
        Ok(Self { spec, extra, ..Self::default() })
    }

    pub fn to_cube(&self) -> Result<String> {
        let Self { spec, extra, .. } = self;
        let index = spec.index.as_ref().ok_or_else(|| refusal("a default index. Spell it out"))?;
        let rows = index.iter().map(plain_column).collect::<Result<Json>>()?;
        let column = match spec.on.as_slice() {
            [] => "",
            [on] => plain_column(on)?,
            _ => return Err(refusal("several columns in on")),
        };
        let annotated = extra.get("values").and_then(Json::as_array).map_or(&[][..], Vec::as_slice);
        let keys = spec.on_columns.iter().flatten().map(|key| write_key(key, annotated));
        let keys = keys.collect::<Result<Json>>()?;
        let mut aggregation =
            extra.get("aggregation").and_then(Json::as_object).cloned().unwrap_or_default();
        write_aggregation(spec, &mut aggregation)?;
        check_other_options(spec)?;

        let mut node = Object::from_iter([("kind".into(), json!("pivot"))]);
        node.extend(extra.clone());
        if let Some(key) = ["kind", "rows", "column"].iter().find(|key| extra.contains_key(**key)) {
            return Err(refusal(&format!("the extra key \"{key}\", which has a meaning there")));
        }
        node.insert("rows".into(), rows);
        node.insert("column".into(), column.into());
        node.insert("values".into(), keys);
        node.insert("aggregation".into(), aggregation.into());
        Ok(format!("{:#}", Json::Object(node)))
    }
}

fn refusal(what: &str) -> Error {
    Error::Spec(format!("a Cube node cannot express {what}. to_json can save this spec as it is"))
}

fn plain_column(column: &Named) -> Result<&str> {
    column.as_column().ok_or_else(|| refusal(&format!("the expression {column}")))
}

fn check_other_options(spec: &PivotSpec) -> Result<()> {
    let beyond_cube = [
        (spec.top.is_some(), "pv.top"),
        (spec.fill.is_some(), "fill"),
        (spec.sort.rows, "sorted rows"),
        (!matches!(spec.names, Names::Default), "names"),
        (spec.totals != Totals::default(), "totals"),
        (spec.subtotals, "subtotals"),
        (spec.normalize.is_some(), "normalize"),
        (spec.extra_names != ExtraNames::default(), "extra_names"),
        (
            spec.unlisted != Some(Unlisted::Drop) || !spec.portable,
            "this spec, since Cube drops the rows of unlisted keys and ignores case in names. \
             Accept that with replace(unlisted=\"drop\", portable=True)",
        ),
    ];
    beyond_cube.iter().find(|(is_set, _)| *is_set).map_or(Ok(()), |(_, what)| Err(refusal(what)))
}

/// A key that has unknown fields too goes into `annotated` whole.
fn read_key(part: Part, annotated: &mut Vec<Json>) -> Result<Listed> {
    let whole = part.json.clone();
    let mut fields = part.fields()?;
    let (kind, value) = (fields.required("kind")?, fields.required("value")?);
    let key = match kind.json.as_str().unwrap_or_default() {
        "string" => Value::Text(value.text()?),
        "integer" => Value::Integer(value.digits()?),
        "strictDate" => read_date(&value)?,
        "boolean" => Value::Boolean(value.read("true or false", Json::as_bool)?),
        _ => return Err(kind.expected("string, integer, strictDate or boolean")),
    };
    annotated.extend((!fields.rest.is_empty()).then_some(whole));
    Ok(Listed { label: None, rule: Rule::Key(vec![key]) })
}

fn write_key(listed: &Listed, annotated: &[Json]) -> Result<Json> {
    let key = match (&listed.label, &listed.rule) {
        (_, Rule::Predicate(test)) => return Err(refusal(&format!("the predicate {test}"))),
        (Some(label), _) => return Err(refusal(&format!("the label \"{label}\""))),
        (None, Rule::Key(key)) => key.as_slice(),
    };
    let (kind, value) = match key {
        [Value::Text(text)] => ("string", json!(text)),
        [Value::Integer(number)] => ("integer", json!(number.to_string())),
        [Value::Boolean(flag)] => ("boolean", json!(flag)),
        [Value::Date(days)] if let Some(text) = date_text(*days) => ("strictDate", json!(text)),
        _ => {
            let key = listed.written_label()?;
            return Err(refusal(&format!(
                "the key {key}, which is not one string, integer, date or boolean"
            )));
        }
    };
    let as_loaded = annotated.iter().find(|known| known["kind"] == kind && known["value"] == value);
    Ok(as_loaded.cloned().unwrap_or_else(|| json!({"kind": kind, "value": value})))
}

/// Our name for the function, and the `values` that it takes.
fn read_aggregation(fields: &mut Fields) -> Result<(&'static str, Option<Vec<Named>>)> {
    let what = "CountRows, Count, DistinctCount, Sum, Average, Min, Max or DistinctValue";
    let find = |name: &str| FUNCTIONS.into_iter().find(|(theirs, _)| *theirs == name);
    let function = fields.optional("function", |part| part.parsed(what, find))?;
    let (theirs, ours) = function.unwrap_or(FUNCTIONS[0]);
    if theirs == COUNT_ROWS {
        return Ok((ours, None));
    }
    let column = fields.optional("column", Part::text)?.filter(|name| !name.is_empty());
    Ok((ours, Some(column.into_iter().map(Named::column).collect())))
}

fn write_aggregation(spec: &PivotSpec, aggregation: &mut Object) -> Result<()> {
    let function = match &spec.agg {
        Agg::Functions(names) if let [name] = names.as_slice() => FUNCTIONS
            .iter()
            .find(|(_, ours)| ours == name)
            .ok_or_else(|| refusal(&format!("the aggregate \"{name}\"")))?,
        _ => return Err(refusal("any agg but the name of one aggregate")),
    };
    let column = match (function.0, spec.values.as_deref()) {
        (COUNT_ROWS, None | Some([] | [_])) | (_, Some([])) => None,
        (_, Some([value])) => Some(plain_column(value)?),
        _ => return Err(refusal("any values but one named column")),
    };
    aggregation.extend(column.map(|name| ("column".into(), name.into())));
    aggregation.insert("function".into(), function.0.into());
    Ok(())
}
