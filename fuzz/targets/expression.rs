//! Parses, prints, binds and evaluates an expression.
#![no_main]

use pivotry::expr::Binder;
use pivotry::syntax::parse_expression;
use pivotry_fuzz::BATCH;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(named) = parse_expression(text) else { return };
    // Saved specs rely on this.
    let printed = named.expr.to_string();
    let again = parse_expression(&printed).expect("what is printed parses");
    assert_eq!(again.expr.to_string(), printed);

    let binder = Binder::new(BATCH.schema_ref());
    let _ = binder.bind_measure(&named.expr, &mut Vec::new());
    let Ok(bound) = binder.bind(&named.expr) else { return };
    // Alone, a row is not hidden by the error of another.
    let rows = (0..BATCH.num_rows()).map(|row| BATCH.slice(row, 1));
    for batch in rows.chain([BATCH.clone()]) {
        if let Ok(values) = bound.evaluate(&batch) {
            assert_eq!(values.len(), batch.num_rows());
            assert_eq!(values.data_type(), bound.field.data_type());
            values.to_data().validate_full().unwrap();
        }
    }
});
