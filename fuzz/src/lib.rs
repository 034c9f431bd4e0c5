//! What the fuzz targets share. An error is a fine outcome; a panic, a hang or a crash is not.

use std::sync::{Arc, LazyLock};

use arrow::array::{ArrayRef, RecordBatch, StringArray};
use arrow::compute::cast;
use pivotry::Limits;
use pivotry::query::Input;
use pivotry::syntax::Language;
use pivotry::syntax::query::parse_query;
use pivotry::table::Source;

/// Columns of many types and layouts, with the values at the ends of their ranges.
pub static BATCH: LazyLock<RecordBatch> = LazyLock::new(|| {
    let extremes = ["0", "-9223372036854775808", "9223372036854775807", "7"];
    let words = ["a", "É%_\\", "", "a"];
    let columns = [
        ("i", "Int64", extremes),
        ("j", "Int8", ["1", "-128", "127", "0"]),
        ("u", "UInt64", ["0", "18446744073709551615", "1", "1"]),
        ("x", "Float64", ["-0.0", "NaN", "1e308", "2.5"]),
        ("h", "Float16", ["0", "inf", "1", "2.5"]),
        (
            "m",
            "Decimal128(38, 2)",
            ["0", "-0.01", "999999999999999999999999999999999999.99", "2.5"],
        ),
        ("w", "Decimal256(76, 40)", ["0", "-1", "1", "2.5"]),
        ("b", "Boolean", ["true", "false", "true", "true"]),
        ("s", "Utf8", words),
        ("v", "Utf8View", ["12", "2020-01-02", "more than twelve bytes", " 1.5"]),
        ("c", "Dictionary(Int8, Utf8)", words),
        ("y", "Binary", words),
        ("l", "List(Utf8)", words),
        ("n", "Null", words),
        ("d", "Date32", ["2020-02-29", "0001-01-01", "9999-12-31", "1970-01-01"]),
        ("tm", "Time64(ns)", ["00:00:00", "23:59:59.999999999", "12:00:00", "12:00:00"]),
        ("iv", "Interval(MonthDayNano)", ["1 day", "-1 month", "2147483647 months", "1 second"]),
        ("ts", "Timestamp(s)", extremes),
        ("tz", "Timestamp(ns, \"America/Havana\")", extremes),
        ("du", "Duration(ms)", extremes),
    ];
    let columns = columns.map(|(name, data_type, texts)| (name, column(data_type, texts)));
    RecordBatch::try_from_iter(columns).unwrap()
});

/// The values, and then a null.
fn column(data_type: &str, texts: [&str; 4]) -> ArrayRef {
    use arrow::datatypes::DataType::{Duration, Int64, Null, Timestamp};
    let texts: ArrayRef =
        Arc::new(StringArray::from_iter(texts.map(Some).into_iter().chain([None])));
    match data_type.parse().unwrap() {
        Null => arrow::array::new_null_array(&Null, texts.len()),
        ticks @ (Timestamp(..) | Duration(_)) => {
            cast(&cast(&texts, &Int64).unwrap(), &ticks).unwrap()
        }
        other => cast(&texts, &other).unwrap(),
    }
}

/// Parses a query, and explains and runs it with [`BATCH`] as the table `t`.
pub fn query(text: &str, language: Language) {
    let Ok(query) = parse_query(text, language, &["t".to_owned()]) else { return };
    let inputs = || {
        let names: Vec<_> = BATCH.schema_ref().fields().iter().map(|f| f.name().clone()).collect();
        let input = |table| {
            let used = BATCH.project(&query.columns_used(table, &names)).unwrap();
            Input { names: names.clone(), source: Source::Table(used.into()) }
        };
        (0..query.tables().count()).map(input).collect()
    };
    let _ = query.to_string();
    let _ = query.schema(inputs());
    let limits = Limits { columns: 1000, bytes: Some(64 << 20), ..Limits::default() };
    let _ = query.run(inputs(), limits, false).and_then(Source::into_table);
}
