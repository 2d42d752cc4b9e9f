//! A whole slice as a heat map, or a picture in its own colours.

use std::cmp::Ordering;
use std::ops::ControlFlow;

use image::RgbImage;
use image::imageops::{self, FilterType};
use ratatui::layout::Rect;

use super::slice::Plane;
use crate::app::tui::widgets::raster::{Raster, heat, nearest_colour};
use crate::base::error::Result;
use crate::base::text::rounded;
use crate::inspect::dequantise::Numbers;
use crate::run::report::MASK_FILL;

pub struct HeatMap {
    pub raster: Raster,
    /// What dark and light stand for.
    pub legend: String,
}

impl HeatMap {
    pub fn of_picture(picture: &RgbImage, room: Rect) -> Self {
        let [width, height] = Raster::fitted(picture.width().into(), picture.height().into(), room);
        let small = imageops::resize(picture, width as u32, height as u32, FilterType::Triangle);
        let pixels = small
            .pixels()
            .map(|pixel| Some(nearest_colour(pixel.0)))
            .collect();
        Self {
            raster: Raster { width, pixels },
            legend: "the picture as it was fed".into(),
        }
    }

    /// A pixel that stands for many elements shows the one of the largest magnitude, so that no
    /// outlier is averaged away.
    pub fn of(
        numbers: Numbers<'_>,
        plane: Plane,
        room: Rect,
        is_wanted: &dyn Fn() -> bool,
    ) -> Result<Self> {
        let [width, height] = Raster::fitted(plane.columns, plane.rows, room);
        let [columns, rows] = [
            plane.columns.min(width as u64),
            plane.rows.min(height as u64),
        ];
        if columns * rows == 0 {
            let raster = Raster {
                width,
                pixels: Vec::new(),
            };
            return Ok(Self {
                raster,
                legend: "empty".into(),
            });
        }
        // A mask's fill is darker than all, and is left out of the scale.
        let mut cells = vec![None::<f64>; (columns * rows) as usize];
        let (mut least, mut most) = (f64::INFINITY, f64::NEG_INFINITY);
        let (mut index, mut skip) = (0, 0);
        let span = plane.span(0, 0, plane.rows.saturating_mul(plane.columns));
        numbers.read(span, &mut |chunk| {
            for &number in chunk.iter().skip(skip).step_by(plane.stride as usize) {
                let row = index / plane.columns * rows / plane.rows;
                let column = index % plane.columns * columns / plane.columns;
                index += 1;
                if number <= MASK_FILL {
                    continue;
                }
                if number.is_finite() {
                    (least, most) = (least.min(number), most.max(number));
                }
                let cell = &mut cells[(row * columns + column) as usize];
                if number.is_nan() || cell.is_none_or(|held| number.abs() > held.abs()) {
                    *cell = Some(number);
                }
            }
            skip = (skip as i64 - chunk.len() as i64).rem_euclid(plane.stride as i64) as usize;
            if is_wanted() {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        })?;
        let pixel = |at: usize| {
            let row = at / width * rows as usize / height;
            let column = at % width * columns as usize / width;
            match cells[row * columns as usize + column] {
                None => Some(heat(0.0)),
                Some(number) => number
                    .is_finite()
                    .then(|| heat((number - least) / (most - least))),
            }
        };
        let legend = match least.total_cmp(&most) {
            Ordering::Less => format!("dark {} … {} light", rounded(least, 3), rounded(most, 3)),
            Ordering::Equal => format!("all {}", rounded(least, 3)),
            Ordering::Greater => "masked, or not finite".into(),
        };
        let pixels = (0..width * height).map(pixel).collect();
        Ok(Self {
            raster: Raster { width, pixels },
            legend,
        })
    }
}
