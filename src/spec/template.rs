//! Templates for column names, such as `{value}@{label}`.

use super::naming::MeasureName;
use crate::{Error, Result};

pub struct Template<'a>(Vec<Piece<'a>>);

enum Piece<'a> {
    Text(&'a str),
    Label,
    Measure,
    Value,
    Agg,
}

impl<'a> Template<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        let mut pieces = Vec::new();
        let mut rest = text;
        while let Some(brace) = rest.find(['{', '}']) {
            pieces.push(Piece::Text(&rest[..brace]));
            rest = &rest[brace..];
            let is_doubled = rest.starts_with("{{") || rest.starts_with("}}");
            let end = if is_doubled { 2 } else { rest.find('}').map_or(rest.len(), |at| at + 1) };
            pieces.push(match &rest[..end] {
                "{{" => Piece::Text("{"),
                "}}" => Piece::Text("}"),
                "{label}" => Piece::Label,
                "{measure}" => Piece::Measure,
                "{value}" => Piece::Value,
                "{agg}" => Piece::Agg,
                unknown => {
                    return Err(Error::Spec(format!(
                        "the template \"{text}\" has \"{unknown}\". Use {{label}}, {{measure}}, \
                         {{value}} or {{agg}}, and double a brace that is meant as text"
                    )));
                }
            });
            rest = &rest[end..];
        }
        pieces.push(Piece::Text(rest));
        Ok(Self(pieces))
    }

    pub fn render(&self, label: &str, measure: &MeasureName) -> String {
        let text = self.0.iter().map(|piece| match piece {
            Piece::Text(text) => text,
            Piece::Label => label,
            Piece::Measure => &measure.name,
            Piece::Value => &measure.value,
            Piece::Agg => &measure.agg,
        });
        let mut name = String::with_capacity(text.clone().map(str::len).sum());
        name.extend(text);
        name
    }
}
