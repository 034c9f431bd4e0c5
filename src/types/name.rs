//! Types as error messages name them.

use arrow::datatypes::DataType::{self, *};
use arrow::datatypes::{FieldRef, TimeUnit};

use super::common::list_item;

/// The type as pyarrow spells it, which is how a caller would write it in `dtypes=`.
pub fn type_name(data_type: &DataType) -> String {
    let member = |field: &FieldRef| format!("{}: {}", field.name(), type_name(field.data_type()));
    match data_type {
        Boolean => "bool".into(),
        Utf8 => "string".into(),
        LargeUtf8 => "large_string".into(),
        Utf8View => "string_view".into(),
        LargeBinary => "large_binary".into(),
        BinaryView => "binary_view".into(),
        FixedSizeBinary(width) => format!("binary({width})"),
        Timestamp(unit, None) => format!("timestamp[{}]", unit_name(unit)),
        Timestamp(unit, Some(zone)) => format!("timestamp[{}, tz={zone}]", unit_name(unit)),
        Time32(unit) => format!("time32[{}]", unit_name(unit)),
        Time64(unit) => format!("time64[{}]", unit_name(unit)),
        Duration(unit) => format!("duration[{}]", unit_name(unit)),
        Dictionary(_, values) => format!("dictionary<{}>", type_name(values)),
        RunEndEncoded(_, values) => format!("run_end_encoded<{}>", type_name(values.data_type())),
        Struct(fields) => {
            format!("struct<{}>", fields.iter().map(member).collect::<Vec<_>>().join(", "))
        }
        other => match list_item(other) {
            Some(item) => format!("list<{}>", type_name(item.data_type())),
            None => other.to_string().to_lowercase(),
        },
    }
}

fn unit_name(unit: &TimeUnit) -> &'static str {
    match unit {
        TimeUnit::Second => "s",
        TimeUnit::Millisecond => "ms",
        TimeUnit::Microsecond => "us",
        TimeUnit::Nanosecond => "ns",
    }
}
