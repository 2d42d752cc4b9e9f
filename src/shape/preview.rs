//! What sizes will be once axes are set, from the expressions that inference gave while they were
//! free. That takes no walk through the graph, but it cannot find conflicts, or sizes that only
//! numbers settle.

use super::dim::{Dims, Substitution, Table};
use super::overrides::Resolved;
use super::{Axis, Inference, Overrides};
use crate::ir::{Model, Size};

impl Inference {
    /// `None` if the overrides do more than give sizes to axes that depend on nothing.
    pub fn preview_sizes(
        &self,
        model: &Model,
        free: &Table,
        overrides: &Overrides,
    ) -> Option<Substitution> {
        let is_plain = |(name, size): (&String, &Size)| {
            *size != Size::Unknown
                && self
                    .axes
                    .find(name)
                    .is_some_and(|axis| !self.axes.list[axis].is_derived())
        };
        if !overrides.shapes.is_empty() || !overrides.axes.iter().all(is_plain) {
            return None;
        }
        let dims = Dims::resume(free);
        let resolved = Resolved::new(model, &self.axes, overrides, &dims).ok()?;
        let sizes = resolved.axes.iter().map(|&(size, _)| size);
        let values = self.axes.list.iter().map(Axis::name).zip(sizes).collect();
        Some(Substitution::new(free, dims, &values))
    }
}

#[cfg(test)]
mod tests {
    use crate::{Loader, Overrides};

    #[test]
    fn previewed_types_are_those_that_inference_then_gives() {
        let model = Loader::new().load_path("assets/tagger.onnx").unwrap();
        let free = model.shapes();
        let mut rng = fastrand::Rng::with_seed(4);
        let mut cases = vec![
            Overrides::new().axis("length", "2*n + 1"),
            Overrides::new().axis("batch", 3),
        ];
        cases.extend((0..20).map(|_| {
            Overrides::new()
                .axis("batch", rng.u64(1..9))
                .axis("length", rng.u64(1..60))
        }));
        for overrides in cases {
            let exact = model.infer(&overrides).unwrap();
            let substitution = model
                .inference()
                .preview_sizes(&model, free.table(), &overrides)
                .unwrap();
            let previewed = free.view(None).substituted(Some(&substitution));
            for value in model.main_graph().nodes().flat_map(|node| node.writes()) {
                assert_eq!(
                    previewed.type_of(value),
                    exact.type_of(value),
                    "{}",
                    value.name()
                );
            }
        }
    }

    #[test]
    fn a_replaced_shape_is_not_previewed() {
        let model = Loader::new().load_path("assets/tagger.onnx").unwrap();
        let overrides = Overrides::new().shape("tokens", [2, 3]);
        assert!(
            model
                .inference()
                .preview_sizes(&model, model.shapes().table(), &overrides)
                .is_none()
        );
    }
}
