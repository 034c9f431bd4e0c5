//! Holds the distinct text and bytes of a column, laid out as an array is.

use std::sync::Arc;

use arrow::array::LargeBinaryArray;
use arrow::buffer::{Buffer, NullBuffer, OffsetBuffer};
use bytemuck::Pod;
use bytes::Bytes;

use super::bytes::{ByteHead, SHORT};
use super::plain::same_bytes;
use super::store::{Bodies, reserve};
use crate::prefetch;

/// Arrays of the keys share its memory, which is copied only if it changes while they live.
#[derive(Clone)]
pub struct ByteBodies {
    offsets: Arc<Vec<i64>>,
    bytes: Arc<Vec<u8>>,
    has_long: bool,
}

impl Default for ByteBodies {
    fn default() -> Self {
        Self { offsets: vec![0].into(), bytes: Arc::default(), has_long: false }
    }
}

impl ByteBodies {
    pub fn to_array(&self, nulls: Option<NullBuffer>) -> LargeBinaryArray {
        LargeBinaryArray::new(
            OffsetBuffer::new(share(&self.offsets).into()),
            share(&self.bytes),
            nulls,
        )
    }

    pub fn bytes(&self) -> usize {
        self.bytes.len() + size_of_val(self.offsets.as_slice())
    }
}

fn share<T: Pod + Send + Sync>(items: &Arc<Vec<T>>) -> Buffer {
    struct Shared<T>(Arc<Vec<T>>);
    impl<T: Pod> AsRef<[u8]> for Shared<T> {
        fn as_ref(&self) -> &[u8] {
            bytemuck::cast_slice(&self.0)
        }
    }
    Bytes::from_owner(Shared(items.clone())).into()
}

impl Bodies for ByteBodies {
    type Head = ByteHead;

    #[inline(always)]
    fn get(&self, code: usize) -> &[u8] {
        let end = self.offsets[code + 1] as usize;
        &self.bytes[self.offsets[code] as usize..end]
    }

    #[inline(always)]
    fn extend<'a>(&mut self, keys: impl Iterator<Item = (ByteHead, &'a [u8])>) {
        let (offsets, bytes) = (Arc::make_mut(&mut self.offsets), Arc::make_mut(&mut self.bytes));
        for (head, body) in keys {
            if body.len() <= SHORT {
                let end = bytes.len() + body.len();
                bytes.extend_from_slice(&head.to_bytes());
                bytes.truncate(end);
            } else {
                bytes.extend_from_slice(body);
                self.has_long = true;
            }
            offsets.push(bytes.len() as i64);
        }
    }

    fn reserve_like(&mut self, sample: &Self, scale: f64) {
        reserve(Arc::make_mut(&mut self.offsets), sample.offsets.len(), scale);
        reserve(Arc::make_mut(&mut self.bytes), sample.bytes.len() + SHORT, scale);
    }

    fn truncate(&mut self, count: usize) {
        Arc::make_mut(&mut self.bytes).truncate(self.offsets[count] as usize);
        Arc::make_mut(&mut self.offsets).truncate(count + 1);
    }

    fn are_needless(&self) -> bool {
        !self.has_long
    }

    #[inline(always)]
    fn confirm(&self, code: u32, body: &[u8]) -> bool {
        body.len() <= SHORT || same_bytes(body, self.get(code as usize))
    }

    fn prefetch(&self) {
        if self.has_long {
            prefetch::all(&self.offsets);
            prefetch::all(&self.bytes);
        }
    }
}
