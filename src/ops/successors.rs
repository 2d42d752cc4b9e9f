//! What stands in for an operator that a model's opset lacks.

pub struct Successor {
    /// The operator, spelt as an edit takes it.
    pub operator: &'static str,
    /// The successor takes the same inputs, so changing the operator is all there is to do.
    pub is_drop_in: bool,
}

pub fn of(op_type: &str) -> Option<Successor> {
    let (operator, is_drop_in) = match op_type {
        "Scatter" => ("ScatterElements", true),
        "ScatterElements" => ("Scatter", false),
        "DynamicSlice" => ("Slice", true),
        "Gelu" => ("com.microsoft.Gelu", false),
        "Trilu" => ("com.microsoft.Trilu", true),
        "Upsample" => ("Resize", false),
        "Crop" => ("Slice", false),
        "Affine" | "ImageScaler" | "Scale" => ("Mul and Add", false),
        "TreeEnsembleClassifier" | "TreeEnsembleRegressor" => ("TreeEnsemble", false),
        _ => return None,
    };
    Some(Successor {
        operator,
        is_drop_in,
    })
}
