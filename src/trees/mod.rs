//! Tree ensembles: the forest and its walks, the operators around it, and predictions with their
//! explanations.

pub mod ensemble;
pub mod pipeline;
pub mod predict;
