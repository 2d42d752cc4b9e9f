//! The scale and the zero point of an activation.

use super::calibration::FeatureMap;

const TOP: f32 = 255.0;
/// A range of 0 needs a scale too.
const LEAST_SCALE: f32 = 1e-12;
/// Each end of a range is tried at so many places, down to [`LEAST_SHARE`] of its extreme.
const TRIES: u8 = 13;
const LEAST_SHARE: f32 = 0.4;
/// Clipping always errs towards 0, and hits the rare large numbers that a detection consists of.
const CLIPPING_WEIGHT: f32 = 10.0;

#[derive(Clone, Copy)]
pub struct Grid {
    pub scale: f32,
    pub zero_point: u8,
}

impl Grid {
    /// The range must take in 0.
    pub fn over(least: f32, most: f32) -> Self {
        let scale = ((most - least) / TOP).max(LEAST_SCALE);
        Self {
            scale,
            zero_point: (-least / scale).round() as u8,
        }
    }

    /// The one with the least squared error. Its readers take all numbers below `floor` for the same.
    pub fn best(map: &FeatureMap, floor: f32) -> Self {
        let bins: Vec<_> = map
            .bins()
            .map(|(middle, count)| (middle.max(floor), count as f64))
            .collect();
        let error = |grid: &Self| {
            let least = -f32::from(grid.zero_point) * grid.scale;
            let of_rounding = grid.scale * grid.scale / 12.0;
            let of_bin = |&(middle, count): &(f32, f64)| {
                let clipped = middle - middle.clamp(least, least + TOP * grid.scale);
                count
                    * f64::from(
                        CLIPPING_WEIGHT * clipped * clipped + of_rounding.min(middle * middle),
                    )
            };
            bins.iter().map(of_bin).sum::<f64>()
        };
        let shares = || {
            (0..TRIES)
                .map(|step| 1.0 - (1.0 - LEAST_SHARE) * f32::from(step) / f32::from(TRIES - 1))
        };
        let least = map.least.max(floor);
        let grids = shares()
            .flat_map(|low| shares().map(move |high| Self::over(low * least, high * map.most)));
        let best = grids
            .map(|grid| (error(&grid), grid))
            .min_by(|a, b| a.0.total_cmp(&b.0));
        best.map_or(Self::over(least, map.most), |(_, grid)| grid)
    }
}
