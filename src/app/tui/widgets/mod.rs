//! The pieces that panes are drawn from. They know nothing of models.

pub mod area;
pub mod cells;
pub mod cursor;
pub mod field;
pub mod fold_list;
pub mod panel;
pub mod plain;
pub mod raster;
mod shorten;
pub mod theme;
