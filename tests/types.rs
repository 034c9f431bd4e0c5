//! Labels, the common type, and what a type can hold.

use std::sync::Arc;

use arrow::array::*;
use arrow::datatypes::DataType::{self, *};
use arrow::datatypes::TimeUnit::{Microsecond, Millisecond, Nanosecond, Second};
use arrow::datatypes::{Int32Type, Int64Type, IntervalMonthDayNano, i256};
use half::f16;
use pivotry::Error;
use pivotry::label::{label, labels, show};
use pivotry::types::{cast_exactly, common_type, decode};
use pivotry::value::Value;

fn zoned(unit: arrow::datatypes::TimeUnit, zone: &str) -> DataType {
    Timestamp(unit, Some(zone.into()))
}

fn decimals(digits: Vec<i128>, precision: u8, scale: i8) -> ArrayRef {
    Arc::new(Decimal128Array::from(digits).with_precision_and_scale(precision, scale).unwrap())
}

#[test]
fn values_are_labelled_as_they_read() {
    let times =
        |zone: &str, seconds: Vec<i64>| TimestampSecondArray::from(seconds).with_timezone(zone);
    let floats = vec![1.0, 1e-5, 1e-4, 1e15, 1e16, -1.5e300, -0.0, f64::NAN, f64::NEG_INFINITY];
    let cases: Vec<(ArrayRef, &str)> = vec![
        (Arc::new(Int8Array::from(vec![Some(-1), None])), "-1|null"),
        (
            Arc::new(Float64Array::from(floats)),
            "1.0|1e-05|0.0001|1000000000000000.0|1e+16|-1.5e+300|0.0|nan|-inf",
        ),
        (Arc::new(Float32Array::from(vec![0.1])), "0.1"),
        (Arc::new(Float16Array::from(vec![f16::from_f32(0.1)])), "0.1"),
        (decimals(vec![150, -5, 0], 5, 2), "1.50|-0.05|0.00"),
        (Arc::new(BooleanArray::from(vec![true])), "true"),
        (Arc::new(Date32Array::from(vec![18263, i32::MAX])), "2020-01-02|5881580-07-11"),
        (Arc::new(Date64Array::from(vec![0, 1])), "1970-01-01|1970-01-01 00:00:00.001"),
        (
            Arc::new(TimestampMillisecondArray::from(vec![1_577_934_245_120, -1])),
            "2020-01-02 03:04:05.12|1969-12-31 23:59:59.999",
        ),
        (
            Arc::new(times("Europe/Oslo", vec![1_603_585_800, 1_603_589_400])),
            "2020-10-25 02:30:00+02|2020-10-25 02:30:00+01",
        ),
        (Arc::new(times("Asia/Kolkata", vec![0])), "1970-01-01 05:30:00+05:30"),
        (
            Arc::new(times("UTC", vec![0, i64::MAX])),
            "1970-01-01 00:00:00+00|292277026596-12-04 15:30:07+00",
        ),
        (
            Arc::new(Time64NanosecondArray::from(vec![1, 36_000_000_000_000])),
            "00:00:00.000000001|10:00:00",
        ),
        (
            Arc::new(DurationSecondArray::from(vec![0, -90, 90_000])),
            "00:00:00|-00:01:30|1 day 01:00:00",
        ),
        (
            Arc::new(IntervalMonthDayNanoArray::from(vec![IntervalMonthDayNano::new(14, 1, 0)])),
            "1 year 2 months 1 day",
        ),
        (Arc::new(BinaryArray::from(vec![&b"a\xff"[..], b"a\\xFF"])), "a\\xFF|a\\x5CxFF"),
        (Arc::new(DictionaryArray::<Int32Type>::from_iter([Some("a"), None])), "a|null"),
        (Arc::new(RunArray::<Int32Type>::from_iter(["a", "a", "b"]).slice(1, 2)), "a|b"),
        (
            Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>([Some([Some(1), None])])),
            "[1, null]",
        ),
    ];
    for (array, expected) in cases {
        assert_eq!(labels(&array).unwrap().join("|"), expected);
    }
}

#[test]
fn an_error_shows_text_quoted_and_cut_short() {
    let texts = StringArray::from(vec!["a\n".to_string(), "é".repeat(1000)]);
    assert_eq!(show(&texts, 0), r#""a\n""#);
    assert_eq!(show(&texts, 1), format!("\"{}...", "é".repeat(79)));
}

#[test]
fn the_common_type_is_the_same_in_either_order() {
    let list = |item| DataType::new_list(item, true);
    let cases = [
        (Int8, UInt8, Some(Int16)),
        (Int64, UInt32, Some(Int64)),
        (UInt8, UInt64, Some(UInt64)),
        (Int64, UInt64, Some(Decimal128(20, 0))),
        (Boolean, Float32, Some(Float32)),
        (Boolean, Decimal32(5, 2), Some(Decimal32(5, 2))),
        (Boolean, Decimal128(2, 2), Some(Decimal128(3, 2))),
        (Int8, Float32, Some(Float64)),
        (Decimal128(5, 2), Float32, Some(Float64)),
        (Decimal128(5, 2), Int32, Some(Decimal128(12, 2))),
        (Decimal128(38, 0), Decimal128(38, 20), Some(Decimal256(58, 20))),
        (Date32, Timestamp(Second, None), Some(Timestamp(Second, None))),
        (zoned(Second, "+01:00"), zoned(Nanosecond, "+01:00"), Some(zoned(Nanosecond, "+01:00"))),
        (zoned(Second, "+01:00"), zoned(Second, "Asia/Tokyo"), Some(zoned(Second, "UTC"))),
        (zoned(Second, "UTC"), Timestamp(Second, None), None),
        (zoned(Second, "UTC"), Date32, None),
        (Time32(Second), Time64(Microsecond), Some(Time64(Microsecond))),
        (Duration(Second), Duration(Millisecond), Some(Duration(Millisecond))),
        (Dictionary(Int8.into(), Utf8.into()), LargeUtf8, Some(LargeUtf8)),
        (list(Int8), list(Float32), Some(list(Float64))),
        (list(Int8), list(Utf8), None),
        (Null, Date32, Some(Date32)),
        (Int64, Utf8, None),
        (Int64, Duration(Second), None),
        (Binary, Utf8, None),
    ];
    for (left, right, expected) in cases {
        assert_eq!(common_type(&left, &right), expected, "{left} with {right}");
        assert_eq!(common_type(&right, &left), expected, "{right} with {left}");
    }
}

#[test]
fn a_cast_names_the_value_that_it_would_change() {
    let big = (1 << 53) + 1;
    let lists =
        ListArray::from_iter_primitive::<Int64Type, _, _>([Some([Some(big)]), Some([Some(1)])]);
    let cases: [(ArrayRef, DataType, &str); 8] = [
        (Arc::new(Int64Array::from(vec![1 << 60, big])), Float64, "9007199254740993"),
        (Arc::new(Int64Array::from(vec![i64::MIN, i64::MAX])), Float64, "9223372036854775807"),
        (Arc::new(UInt64Array::from(vec![u64::MAX])), Float64, "18446744073709551615"),
        (
            decimals(vec![10i128.pow(19), 10i128.pow(19) + 1], 38, 20),
            Float64,
            "0.10000000000000000001",
        ),
        (Arc::new(Date32Array::from(vec![2_932_896])), Timestamp(Nanosecond, None), "9999-12-31"),
        (
            Arc::new(DurationSecondArray::from(vec![86_400 << 20])),
            Duration(Nanosecond),
            "1048576 days",
        ),
        (Arc::new(Float64Array::from(vec![1.0, 1.5])), Int64, "1.5"),
        (Arc::new(lists.clone()), DataType::new_list(Float64, true), "9007199254740993"),
    ];
    for (array, to, value) in cases {
        let Err(Error::Precision(message)) = cast_exactly(&array, &to, "c") else {
            panic!("{value} was cast to {to}");
        };
        assert!(message.contains(&format!("value {value} of column \"c\"")), "{message}");
    }
    let rest: ArrayRef = Arc::new(lists.slice(1, 1));
    let cast = cast_exactly(&rest, &DataType::new_list(Float64, true), "c").unwrap();
    assert_eq!(labels(&cast).unwrap(), ["[1.0]"]);
}

#[test]
fn a_sliced_run_end_array_decodes_to_its_own_rows() {
    let runs: ArrayRef =
        Arc::new(RunArray::<Int32Type>::from_iter(["a", "a", "b", "c"]).slice(1, 2));
    assert_eq!(decode(&runs).unwrap().as_ref(), &StringArray::from(vec!["a", "b"]) as &dyn Array);
}

#[test]
fn a_value_becomes_another_type_only_exactly() {
    let text = |text: &str| Value::Text(text.into());
    let tenth = Value::Decimal { digits: i256::from(10), scale: 2 };
    let cases = [
        (Value::Float(2005.0), Int16, Some("2005")),
        (Value::Float(0.5), Int16, None),
        (Value::Float(f64::NAN), Int16, None),
        (Value::Float(0.1), Float32, Some("0.1")),
        (Value::Float(0.1 + 0.2), Float32, None),
        (Value::Float(1e300), Float32, None),
        (Value::Float(0.1), Decimal128(3, 2), Some("0.10")),
        (Value::Float(0.125), Decimal128(3, 2), None),
        (Value::Integer(300), Int8, None),
        (Value::Integer(-1), UInt64, None),
        (Value::Integer(10), Decimal32(3, 2), None),
        (Value::Integer(1 << 60), Float64, Some("1.152921504606847e+18")),
        (Value::Integer((1 << 53) + 1), Float64, None),
        (Value::Integer((1 << 24) + 1), Float32, None),
        (Value::Integer(1), Utf8, None),
        (Value::Boolean(true), Int8, None),
        (tenth, Float64, Some("0.1")),
        (text(" 2010 "), Int32, Some("2010")),
        (text("noyear"), Int32, None),
        (text(""), Int32, None),
        (text("-"), Int32, None),
        (text("."), Float64, None),
        (text("NaN"), Float64, Some("nan")),
        (text("1e99999"), Float64, None),
        (text("a"), Dictionary(Int8.into(), Utf8View.into()), Some("a")),
        (text("ab"), FixedSizeBinary(3), None),
        (text("2020-01-02"), Date32, Some("2020-01-02")),
        (text("2020-01-02 10:00:00"), Date32, None),
        (text("2020-01-02 10:00"), Timestamp(Second, None), Some("2020-01-02 10:00:00")),
        (text("2020-01-02"), zoned(Second, "Europe/Oslo"), Some("2020-01-02 00:00:00+01")),
        (text("2020-01-02 00:00:00+00"), zoned(Second, "+02:00"), Some("2020-01-02 02:00:00+02")),
        (text("2020-01-02T00:00:00Z"), Timestamp(Second, None), None),
        (text("2020-10-25 02:30:00"), zoned(Second, "Europe/Oslo"), None),
        (text("2020-01-02 00:00:00.5"), Timestamp(Second, None), None),
        (text("10:30"), Time32(Second), Some("10:30:00")),
        (text("2 days"), Duration(Second), Some("2 days")),
        (Value::Date(2_932_896), Timestamp(Nanosecond, None), None),
        (Value::Time(1), Time64(Microsecond), None),
        (Value::Null, Date32, Some("null")),
    ];
    for (value, to, expected) in cases {
        let array = value.exactly_as(&to);
        assert!(array.iter().all(|array| *array.data_type() == to));
        let shown = array.map(|array| label(&array, 0).unwrap());
        assert_eq!(shown.as_deref(), expected, "{value:?} as {to}");
    }
}
