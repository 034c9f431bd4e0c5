//! Loads a saved spec or a Cube node, checks it against a schema, and saves it again.
#![no_main]

use pivotry::saved::SavedSpec;
use pivotry_fuzz::BATCH;

libfuzzer_sys::fuzz_target!(|text: &str| {
    for saved in [SavedSpec::from_json(text), SavedSpec::from_cube(text)].into_iter().flatten() {
        let _ = saved.spec.validate(BATCH.schema_ref());
        let _ = saved.spec.schema(BATCH.schema_ref());
        let _ = saved.spec.describe(true);
        let _ = saved.spec.column_names();
        if let Ok(json) = saved.to_json() {
            SavedSpec::from_json(&json).expect("what is saved loads");
        }
        if let Ok(node) = saved.to_cube() {
            SavedSpec::from_cube(&node).expect("what is saved loads");
        }
    }
});
