//! Our own format, version 1. An option at its default is left out, and whatever has an order is
//! a list, since stores reorder the keys of an object.

use serde_json::json;

use super::reader::{Fields, Part};
use super::{Annotated, Json, Object, SavedSpec, value};
use crate::expr::Expr;
use crate::spec::{
    Agg, Choice, ExtraNames, Fill, Listed, Named, Names, PivotSpec, Rule, Setting, Sort, Top,
    Totals,
};
use crate::syntax::parse_expression;
use crate::{Error, Result};

const VERSION: u64 = 1;

/// Holds the extra keys that the format has a use of its own for, as a Cube node's may be.
const SHELTER: &str = "extra";

impl SavedSpec {
    pub fn to_json(&self) -> Result<String> {
        Ok(format!("{:#}", Json::Object(self.document()?)))
    }

    /// Equal for two specs that mean the same and have the same extra keys.
    pub fn document(&self) -> Result<Object> {
        let options = write_options(&self.spec)?;
        let is_ours = |key: &str| key == SHELTER || options.iter().any(|(ours, _)| *ours == key);
        let (sheltered, plain): (Object, Object) =
            self.extra.clone().into_iter().partition(|(key, _)| is_ours(key));
        let sheltered = (!sheltered.is_empty()).then_some(sheltered.into());
        let ours = options.into_iter().chain([(SHELTER, sheltered)]);
        let restored = |(key, json): (&str, Option<Json>)| {
            let json = self.annotated.restore(key, json.unwrap_or_default());
            (!json.is_null()).then(|| (key.to_owned(), json))
        };
        Ok(ours.filter_map(restored).chain(plain).collect())
    }

    pub fn from_json(text: &str) -> Result<Self> {
        let mut fields = Part::parse(text, "spec")?.fields()?;
        check_version(&mut fields)?;
        let loaded = fields.rest.clone();
        let spec = read_options(&mut fields)?;
        let (mut annotated, unknown) = (Annotated::default(), fields.unknown.take());
        if !unknown.is_empty() {
            for (option, ours) in write_options(&spec)? {
                if let Some(loaded) = loaded.get(option) {
                    annotated.keep(option, loaded, ours.unwrap_or_default(), &unknown);
                }
            }
        }
        let sheltered = fields.optional(SHELTER, |part| Ok(part.json))?;
        let mut extra = fields.rest;
        match sheltered {
            Some(Json::Object(sheltered)) => extra.extend(sheltered),
            other => extra.extend(other.map(|json| (SHELTER.to_owned(), json))),
        }
        Ok(Self { spec, extra, annotated })
    }
}

fn check_version(fields: &mut Fields) -> Result<()> {
    if !fields.rest.contains_key("version") && fields.rest.contains_key("kind") {
        return Err(Error::Spec(
            "spec: the key \"version\" is missing. Open a Cube node with Spec.from_cube".into(),
        ));
    }
    let version = fields.required("version")?;
    match version.json.as_u64() {
        Some(VERSION) => Ok(()),
        Some(newer @ VERSION..) => Err(Error::Spec(format!(
            "the spec has version {newer}, which is newer than this pivotry reads (version \
             {VERSION}). Upgrade pivotry"
        ))),
        _ => Err(version.expected("the number 1")),
    }
}

fn write_options(spec: &PivotSpec) -> Result<[(&'static str, Option<Json>); 17]> {
    let columns = |all: &Vec<Named>| all.iter().map(write_column).collect();
    let (functions, measures) = match &spec.agg {
        Agg::None => (None, None),
        Agg::Functions(names) => (Some(json!(names)), None),
        Agg::Measures(measures) => (None, Some(measures.iter().map(write_named).collect())),
    };
    let names = match &spec.names {
        Names::Default => None,
        Names::Template(template) => Some(json!(template)),
        Names::Function(_) => {
            return Err(Error::Spec(
                "names: a spec with a Python function in it cannot be saved. Use a template such \
                 as \"{measure}_{label}\", or labels in on_columns"
                    .into(),
            ));
        }
    };
    let top = |top: &Top| json!({"n": top.count, "by": top.by.as_ref().map(Expr::to_string)});
    let renamed: Object = spec.extra_names.renamed().map(|(a, b)| (a.into(), b.into())).collect();
    Ok([
        ("version", Some(json!(VERSION))),
        ("on", (!spec.on.is_empty()).then(|| columns(&spec.on))),
        ("top", spec.top.as_ref().map(top)),
        ("index", spec.index.as_ref().map(columns)),
        ("values", spec.values.as_ref().map(columns)),
        ("agg", functions),
        ("measures", measures),
        ("on_columns", spec.on_columns.as_ref().map(|all| all.iter().map(write_listed).collect())),
        ("unlisted", spec.unlisted.map(write_choice)),
        ("fill", spec.fill.as_ref().map(write_fill)),
        ("sort", (spec.sort != Sort::default()).then(|| write_choice(spec.sort))),
        ("names", names),
        ("totals", (spec.totals != Totals::default()).then(|| write_choice(spec.totals))),
        ("subtotals", spec.subtotals.then_some(json!(true))),
        ("normalize", spec.normalize.map(write_choice)),
        ("extra_names", (!renamed.is_empty()).then_some(renamed.into())),
        ("portable", spec.portable.then_some(json!(true))),
    ])
}

fn read_options(fields: &mut Fields) -> Result<PivotSpec> {
    let columns = |part: Part| part.list(read_column);
    let functions = fields.optional("agg", |part| part.list(Part::text).map(Agg::Functions))?;
    let measures = fields.optional("measures", |part| match functions {
        Some(_) => Err(part.error("a spec has either \"agg\" or \"measures\", not both")),
        None => part.list(read_named).map(Agg::Measures),
    })?;
    let on = fields.optional("on", columns)?.unwrap_or_default();
    Ok(PivotSpec {
        top: fields.optional("top", read_top)?,
        on,
        index: fields.optional("index", columns)?,
        values: fields.optional("values", columns)?,
        agg: functions.or(measures).unwrap_or_default(),
        on_columns: fields.optional("on_columns", |part| part.list(read_listed))?,
        unlisted: fields.optional("unlisted", read_choice)?,
        fill: fields.optional("fill", read_fill)?,
        sort: fields.optional("sort", read_choice)?.unwrap_or_default(),
        names: fields.optional("names", Part::text)?.map(Names::Template).unwrap_or_default(),
        totals: fields.optional("totals", read_choice)?.unwrap_or_default(),
        subtotals: fields.optional("subtotals", read_choice)?.unwrap_or_default(),
        normalize: fields.optional("normalize", read_choice)?,
        extra_names: fields.optional("extra_names", read_extra_names)?.unwrap_or_default(),
        portable: fields.optional("portable", read_choice)?.unwrap_or_default(),
    })
}

fn write_column(column: &Named) -> Json {
    column.as_column().map_or_else(|| write_named(column), Json::from)
}

fn read_column(part: Part) -> Result<Named> {
    if part.json.is_object() { read_named(part) } else { part.text().map(Named::column) }
}

fn write_named(named: &Named) -> Json {
    json!({"name": named.name, "sql": named.expr.to_string()})
}

fn read_named(part: Part) -> Result<Named> {
    part.object(|fields| {
        let name = fields.required("name")?.text()?;
        Ok(Named { name, expr: read_sql(fields.required("sql")?)? })
    })
}

fn read_sql(part: Part) -> Result<Expr> {
    let parsed = part.parsed("SQL in a string", |text| Some(parse_expression(text)))?;
    parsed.map(|named| named.expr).map_err(|error| part.error(error))
}

fn read_top(part: Part) -> Result<Top> {
    part.object(|fields| {
        Top::new(fields.required("n")?.number()?, fields.optional("by", read_sql)?)
    })
}

fn write_listed(listed: &Listed) -> Json {
    let mut json = match &listed.rule {
        Rule::Key(values) => json!({"key": values.iter().map(value::write).collect::<Json>()}),
        Rule::Predicate(predicate) => json!({"sql": predicate.to_string()}),
    };
    if let Some(label) = &listed.label {
        json["label"] = json!(label);
    }
    json
}

fn read_listed(part: Part) -> Result<Listed> {
    part.object(|fields| {
        let label = fields.optional("label", Part::text)?;
        Ok(match fields.optional("sql", read_sql)? {
            Some(predicate) => Listed {
                label: label.or_else(|| Some(predicate.default_name())),
                rule: Rule::Predicate(predicate),
            },
            None => Listed { label, rule: Rule::Key(fields.required("key")?.list(value::read)?) },
        })
    })
}

fn write_fill(fill: &Fill) -> Json {
    match fill {
        Fill::Value(value) => value::write(value),
        Fill::List(values) => values.iter().map(value::write).collect(),
    }
}

fn read_fill(part: Part) -> Result<Fill> {
    match part.json.is_array() {
        true => part.list(value::read).map(Fill::List),
        false => value::read(part).map(Fill::Value),
    }
}

fn write_choice(choice: impl Choice) -> Json {
    match choice.setting() {
        Setting::Flag(flag) => json!(flag),
        Setting::Word(word) => json!(word),
    }
}

fn read_choice<C: Choice>(part: Part) -> Result<C> {
    let setting = part.json.as_str().map(Setting::Word).or(part.json.as_bool().map(Setting::Flag));
    C::choose(setting).ok_or_else(|| part.expected(&C::choices().to_lowercase()))
}

fn read_extra_names(part: Part) -> Result<ExtraNames> {
    part.object(|fields| {
        let mut extra = ExtraNames::default();
        for default in ["other", "Total", "level"] {
            fields.optional(default, |name| extra.rename(default, name.text()?))?;
        }
        Ok(extra)
    })
}
