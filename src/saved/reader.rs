//! Takes a JSON document apart, and says where it is not as expected.

use std::cell::RefCell;
use std::fmt::Display;
use std::rc::Rc;

use foldhash::HashSet;

use super::{Json, Object};
use crate::{Error, Result};

/// The entries of a document that hold unknown keys, at any depth: `on[0]`, `top`.
pub type Unknown = Rc<RefCell<HashSet<String>>>;

/// One part of a document, and the path to it.
pub struct Part {
    pub json: Json,
    path: String,
    unknown: Unknown,
}

/// An object whose keys are taken one by one.
pub struct Fields {
    pub rest: Object,
    path: String,
    pub unknown: Unknown,
}

impl Part {
    /// `root` starts each path. serde_json refuses nesting past 128 levels.
    pub fn parse(text: &str, root: &str) -> Result<Self> {
        match serde_json::from_str(text.trim_start_matches('\u{feff}')) {
            Ok(json) => Ok(Self { json, path: root.to_owned(), unknown: Unknown::default() }),
            Err(error) if error.to_string().starts_with("recursion limit") => Err(Error::Spec(
                format!("the {root} is nested too deeply. Keep it under 128 levels ({error})"),
            )),
            Err(error) => Err(Error::Spec(format!("the {root} is not valid JSON: {error}"))),
        }
    }

    pub fn error(&self, problem: impl Display) -> Error {
        Error::Spec(format!("{}: {problem}", self.path))
    }

    pub fn expected(&self, what: &str) -> Error {
        let found: String = self.json.to_string().chars().take(80).collect();
        self.error(format_args!("expected {what}, but found {found}"))
    }

    /// What `read` makes of the JSON, which is `what` if it makes anything.
    pub fn read<T>(&self, what: &str, read: impl FnOnce(&Json) -> Option<T>) -> Result<T> {
        read(&self.json).ok_or_else(|| self.expected(what))
    }

    /// As [`Self::read`], for something that is written as a string.
    pub fn parsed<T>(&self, what: &str, parse: impl FnOnce(&str) -> Option<T>) -> Result<T> {
        self.read(what, |json| parse(json.as_str()?))
    }

    pub fn text(self) -> Result<String> {
        self.parsed("a string", |text| Some(text.to_owned()))
    }

    pub fn number<T: TryFrom<i64>>(self) -> Result<T> {
        self.read("a whole number in range", |json| json.as_i64()?.try_into().ok())
    }

    /// A whole number in a string, as those are that JavaScript would round.
    pub fn digits<T: std::str::FromStr>(self) -> Result<T> {
        self.parsed("a string with a whole number in range", |text| text.parse().ok())
    }

    pub fn list<T>(self, mut read: impl FnMut(Self) -> Result<T>) -> Result<Vec<T>> {
        let Json::Array(items) = self.json else { return Err(self.expected("a list")) };
        let item = |(at, json)| {
            read(Self { json, path: format!("{}[{at}]", self.path), unknown: self.unknown.clone() })
        };
        items.into_iter().enumerate().map(item).collect()
    }

    pub fn fields(self) -> Result<Fields> {
        let Json::Object(rest) = self.json else { return Err(self.expected("an object")) };
        Ok(Fields { rest, path: self.path, unknown: self.unknown })
    }

    /// Reads an object, and notes it if `read` leaves keys over.
    pub fn object<T>(self, read: impl FnOnce(&mut Fields) -> Result<T>) -> Result<T> {
        let mut fields = self.fields()?;
        let result = read(&mut fields)?;
        if !fields.rest.is_empty() {
            fields.unknown.borrow_mut().extend(fields.path.split('.').nth(1).map(str::to_owned));
        }
        Ok(result)
    }
}

impl Fields {
    pub fn error(&self, problem: impl Display) -> Error {
        Error::Spec(format!("{}: {problem}", self.path))
    }

    pub fn required(&mut self, key: &str) -> Result<Part> {
        match self.rest.shift_remove(key) {
            Some(json) => Ok(Part {
                json,
                path: format!("{}.{key}", self.path),
                unknown: self.unknown.clone(),
            }),
            None => Err(self.error(format_args!("the key \"{key}\" is missing"))),
        }
    }

    /// `None` if the key is absent or null.
    pub fn optional<T>(
        &mut self,
        key: &str,
        read: impl FnOnce(Part) -> Result<T>,
    ) -> Result<Option<T>> {
        self.required(key).ok().filter(|part| !part.json.is_null()).map(read).transpose()
    }
}
