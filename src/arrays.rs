//! Views of Arrow arrays that let one kernel serve many types.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayData, ArrayRef, AsArray, DictionaryArray, MutableArrayData, OffsetSizeTrait,
    PrimitiveArray, downcast_integer_array, downcast_primitive, downcast_primitive_array,
    make_array,
};
use arrow::buffer::{Buffer, NullBuffer, ScalarBuffer};
use arrow::compute::{CastOptions, cast_with_options, concat};
use arrow::datatypes::{
    ArrowDictionaryKeyType, ArrowNativeType, ArrowPrimitiveType, DataType, Float16Type,
    Float32Type, Float64Type,
};
use arrow::error::ArrowError;
use half::f16;

use crate::limits::Budget;
use crate::texts::{self, Texts};
use crate::types::{decode, decoded_type};
use crate::{Result, bits, interrupt, parallel};

/// The values of a fixed-width array as bytes, or `None` for any other array.
pub fn raw_values(array: &dyn Array) -> Option<Buffer> {
    buffer_of(array).cloned()
}

/// As [`raw_values`], but borrowed, and empty for any other array.
pub fn raw_bytes(array: &dyn Array) -> &[u8] {
    buffer_of(array).map_or(&[], Buffer::as_slice)
}

fn buffer_of(array: &dyn Array) -> Option<&Buffer> {
    downcast_primitive_array!(array => Some(array.values().inner()), _ => None)
}

/// The inverse of [`raw_values`].
pub fn from_raw(
    data_type: &DataType,
    len: usize,
    values: Buffer,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    fn of<T: ArrowPrimitiveType>(
        data_type: &DataType,
        len: usize,
        values: Buffer,
        nulls: Option<NullBuffer>,
    ) -> Result<ArrayRef> {
        let is_aligned = values.as_ptr().align_offset(align_of::<T::Native>()) == 0;
        let values = if is_aligned { values } else { Buffer::from_slice_ref(values.as_slice()) };
        let nulls = nulls.filter(|nulls| nulls.null_count() > 0);
        let array = PrimitiveArray::<T>::try_new(ScalarBuffer::new(values, 0, len), nulls)?;
        Ok(Arc::new(array.with_data_type(data_type.clone())))
    }
    macro_rules! of {
        ($type:ty) => {
            of::<$type>(data_type, len, values, nulls)
        };
    }
    downcast_primitive!(
        data_type => (of),
        other => Err(ArrowError::InvalidArgumentError(format!("{other} has no fixed width")).into()),
    )
}

/// As `DictionaryArray::try_new`, for keys of any type.
pub fn dictionary(keys: &dyn Array, values: ArrayRef) -> Result<ArrayRef> {
    fn of<K: ArrowDictionaryKeyType<Native: Ord>>(
        keys: &PrimitiveArray<K>,
        values: ArrayRef,
    ) -> Result<ArrayRef> {
        // With no early exit this is vectorised, and many times faster than Arrow's own check.
        let extend = |(least, most): (K::Native, K::Native), &key| (least.min(key), most.max(key));
        let (least, most) = keys.values().iter().fold(Default::default(), extend);
        if least.to_usize().is_none() || most.as_usize() >= values.len() {
            return Ok(Arc::new(DictionaryArray::try_new(keys.clone(), values)?));
        }
        // SAFETY: every key is an index of `values`.
        Ok(Arc::new(unsafe { DictionaryArray::new_unchecked(keys.clone(), values) }))
    }
    downcast_integer_array!(
        keys => of(keys, values),
        other => Err(ArrowError::InvalidArgumentError(format!("{other} cannot index a dictionary")).into()),
    )
}

/// A cast that fails rather than give a null.
pub fn cast(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    if array.data_type() == to {
        return Ok(array.clone());
    }
    // Arrow goes bit by bit.
    if let (Some(flags), DataType::UInt8 | DataType::Int8) = (array.as_boolean_opt(), to) {
        let bytes = bits::spread(flags.values()).into_inner();
        return from_raw(to, flags.len(), bytes, flags.nulls().cloned());
    }
    let views = match (array.data_type(), to) {
        (DataType::Utf8, DataType::Utf8View) => texts::to_views(array.as_string::<i32>()),
        (DataType::LargeUtf8, DataType::Utf8View) => texts::to_views(array.as_string::<i64>()),
        _ => None,
    };
    let options = CastOptions { safe: false, ..Default::default() };
    Ok(views.map_or_else(|| cast_with_options(array, to, &options), Ok)?)
}

/// The decoded type, with 64-bit offsets for text and bytes so that gathering cannot overflow.
pub fn roomy_type(data_type: &DataType) -> DataType {
    match decoded_type(data_type) {
        DataType::Utf8 | DataType::Utf8View => DataType::LargeUtf8,
        DataType::Binary | DataType::BinaryView => DataType::LargeBinary,
        other => other.clone(),
    }
}

/// The array as its [`roomy_type`].
pub fn roomy(array: &ArrayRef) -> Result<ArrayRef> {
    let to = roomy_type(array.data_type());
    // Decoding would overflow the offsets of the dictionary's own entries.
    match array.as_any_dictionary_opt().and_then(|_| Texts::new(array)) {
        Some(texts) => {
            texts::collect(array.len(), None, |row| Some((&texts, row)), &to, &Budget::new(None))
        }
        None => cast(&decode(array)?, &to),
    }
}

/// The offsets of a roomy array of text or bytes.
pub fn roomy_offsets(array: &dyn Array) -> Option<&[i64]> {
    let text = array.as_string_opt::<i64>().map(|array| array.value_offsets());
    text.or_else(|| array.as_binary_opt::<i64>().map(|array| array.value_offsets()))
}

/// Joins arrays of one type. Text and bytes past 2 GiB become roomy.
pub fn join(mut arrays: Vec<ArrayRef>) -> Result<ArrayRef> {
    if arrays.len() == 1 {
        return Ok(arrays.remove(0));
    }
    let span = |array: &ArrayRef| {
        let text = array.as_string_opt::<i32>().map(|array| array.value_offsets());
        let offsets =
            text.or_else(|| array.as_binary_opt::<i32>().map(|array| array.value_offsets()))?;
        Some((offsets[offsets.len() - 1] - offsets[0]) as usize)
    };
    if arrays.iter().map_while(span).sum::<usize>() > i32::MAX as usize {
        arrays = arrays.iter().map(roomy).collect::<Result<_>>()?;
    }
    // Arrow's `concat` would panic if the offsets of a list overflowed, as those of bits may from here.
    let nested = arrays.iter().take_while(|array| array.data_type().is_nested());
    if nested.map(|array| bytes_of(array)).sum::<usize>() > i32::MAX as usize / 8 {
        let sources: Vec<_> = arrays.iter().map(|array| array.to_data()).collect();
        let ranges = sources.iter().map(|source| 0..source.len()).enumerate();
        return copy_ranges(sources.iter().collect(), ranges, arrays.iter().map(Array::len).sum());
    }
    Ok(concat(&arrays.iter().map(AsRef::as_ref).collect::<Vec<_>>())?)
}

/// An array of `len` rows, of which `make` gives a range at a time, in parallel.
pub fn in_pieces(
    len: usize,
    make: impl Fn(Range<usize>) -> Result<ArrayRef> + Sync,
) -> Result<ArrayRef> {
    if len == 0 {
        return make(0..0);
    }
    join(parallel::map(parallel::ranges(0..len, parallel::PIECE), len, make)?)
}

/// Copies ranges of `sources`, which have one type, into one array of `len` rows.
pub fn copy_ranges(
    sources: Vec<&ArrayData>,
    ranges: impl IntoIterator<Item = (usize, Range<usize>)>,
    len: usize,
) -> Result<ArrayRef> {
    let mut copy = MutableArrayData::try_new(sources, false, len)?;
    let mut unchecked = 0;
    for (source, range) in ranges {
        unchecked += range.len();
        if unchecked > 1 << 16 {
            unchecked = 0;
            interrupt::check()?;
        }
        copy.try_extend(source, range.start, range.end)?;
    }
    Ok(make_array(copy.freeze()))
}

/// The array with one NaN and one zero, at any depth, so that equal floats have equal bits.
pub fn canonical_floats(array: &ArrayRef) -> Result<ArrayRef> {
    macro_rules! canonical {
        ($arrow:ty, $float:ty, $zero:expr) => {{
            let canonical = |x: $float| if x.is_nan() { <$float>::NAN } else { x + $zero };
            Arc::new(array.as_primitive::<$arrow>().unary::<_, $arrow>(canonical))
        }};
    }
    Ok(match array.data_type() {
        DataType::Float16 => canonical!(Float16Type, f16, f16::ZERO),
        DataType::Float32 => canonical!(Float32Type, f32, 0.0),
        DataType::Float64 => canonical!(Float64Type, f64, 0.0),
        other
            if (other.is_nested() || decoded_type(other) != other)
                && has_floats(&array.to_data()) =>
        {
            // A slice shares its parent's whole children; the copy has only its own.
            let data =
                copy_ranges(vec![&array.to_data()], [(0, 0..array.len())], array.len())?.to_data();
            let children = (data.child_data().iter())
                .map(|child| Ok(canonical_floats(&make_array(child.clone()))?.to_data()))
                .collect::<Result<_>>()?;
            make_array(data.into_builder().child_data(children).build()?)
        }
        _ => array.clone(),
    })
}

fn has_floats(data: &ArrayData) -> bool {
    data.data_type().is_floating() || data.child_data().iter().any(has_floats)
}

/// About how many bytes this slice of an array covers, leaving out what it shares with others.
pub fn bytes_of(array: &dyn Array) -> usize {
    fn items<O: OffsetSizeTrait>(offsets: &[O], items: &dyn Array) -> usize {
        let (start, end) = (offsets[0].as_usize(), offsets[offsets.len() - 1].as_usize());
        size_of_val(offsets) + bytes_of(&items.slice(start, end - start))
    }
    match array.data_type() {
        fixed if let Some(width) = fixed.primitive_width() => width * array.len(),
        DataType::Utf8View => 16 * array.len() + array.as_string_view().total_buffer_bytes_used(),
        DataType::BinaryView => 16 * array.len() + array.as_binary_view().total_buffer_bytes_used(),
        DataType::List(_) => {
            items(array.as_list::<i32>().offsets(), array.as_list::<i32>().values())
        }
        DataType::LargeList(_) => {
            items(array.as_list::<i64>().offsets(), array.as_list::<i64>().values())
        }
        DataType::Map(..) => items(array.as_map().offsets(), array.as_map().entries()),
        DataType::FixedSizeList(..) => bytes_of(array.as_fixed_size_list().values()),
        DataType::Struct(_) => {
            array.as_struct().columns().iter().map(|column| bytes_of(column)).sum()
        }
        DataType::Dictionary(..) => bytes_of(array.as_any_dictionary().keys()),
        DataType::ListView(_)
        | DataType::LargeListView(_)
        | DataType::RunEndEncoded(..)
        | DataType::Union(..) => 16 * array.len(),
        _ => array.to_data().get_slice_memory_size().unwrap_or_default(),
    }
}
