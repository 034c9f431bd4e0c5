//! Parses, binds and runs a SQL query.
#![no_main]

use pivotry::syntax::Language;

libfuzzer_sys::fuzz_target!(|text: &str| pivotry_fuzz::query(text, Language::Sql));
