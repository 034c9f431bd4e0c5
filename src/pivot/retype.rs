//! Moves a pivot's state to other input types.

use arrow::array::ArrayRef;

use super::Pivot;
use super::program::Program;
use crate::Result;
use crate::arrays::roomy_type;
use crate::spec::Plan;
use crate::types::cast_exactly;

impl Pivot {
    /// The same state under `plan`, which is this pivot's spec for other input types. Its keys'
    /// types must hold these keys, and its calls must take arguments that are stored alike.
    pub fn retyped(&self, plan: Plan) -> Result<Self> {
        self.check_usable()?;
        let (mut pivot, mut snapshot) = (Self::new(plan, self.limits)?, self.snapshot()?);
        let (old, new) = (&self.program, &mut pivot.program);
        let shared = shared_keys(old, new);
        let mut encode = |key: usize, values: ArrayRef| {
            let field = &new.keys[key].field;
            let values = cast_exactly(&values, &roomy_type(field.data_type()), field.name())?;
            new.codecs[key].learn_and_encode(&values)
        };
        // Categories come first, to keep their order and the unused ones.
        for (from, to) in shared {
            if let Some(categories) = old.categories(from) {
                encode(to, categories.values()?)?;
            }
        }
        let shards = snapshot.shards.iter_mut().map(|shard| (old.index(), &mut shard.keys));
        for (keys, arrays) in shards.chain([(old.on(), &mut snapshot.on)]) {
            for (key, plain) in keys.zip(arrays) {
                *plain = encode(key, old.codecs[key].decode(plain)?)?;
            }
        }
        snapshot.categories = pivot.categories()?;
        pivot.absorb(snapshot)?;
        Ok(pivot)
    }
}

/// The position of each key that both programs have, in the one and in the other.
fn shared_keys(old: &Program, new: &Program) -> Vec<(usize, usize)> {
    let calls = old.calls.iter().zip(&new.calls);
    let arguments = calls.flat_map(|(a, b)| [a.categories.zip(b.categories), a.ranks.zip(b.ranks)]);
    (0..old.on().end).map(|key| (key, key)).chain(arguments.flatten()).collect()
}
