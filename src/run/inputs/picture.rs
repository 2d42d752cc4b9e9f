//! Turns a PNG or JPEG picture into the array that an input takes, as Pillow would.

use std::io::Cursor;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

use image::imageops::FilterType;
use image::{DynamicImage, GrayImage, ImageDecoder, ImageFormat, ImageReader, RgbImage};

use crate::base::error::{Error, Result};
use crate::base::memory::ensure_available;
use crate::base::text::{grouped, join};
use crate::ir::{DType, Size, Type, shape_text};
use crate::weights::{Array, count_of};

const MAX_PIXELS: u64 = 120_000_000;
const MAX_FILE_BYTES: u64 = 256 << 20;
/// The resizer holds four floats for each pixel between its two passes.
const BYTES_PER_RESIZED_PIXEL: u64 = 16;

/// How a picture's bytes become floats.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Normalize {
    /// From 0 to 1.
    #[default]
    Unit,
    /// With ImageNet's means and deviations.
    ImageNet,
    /// From -1 to 1.
    Signed,
    /// From 0 to 255.
    None,
    /// Less a mean and over a deviation, for red, green and blue on the unit scale.
    Custom([f64; 3], [f64; 3]),
}

impl Normalize {
    fn means_and_deviations(self) -> ([f64; 3], [f64; 3]) {
        match self {
            Self::Unit => ([0.0; 3], [1.0; 3]),
            Self::ImageNet => ([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
            Self::Signed => ([0.5; 3], [0.5; 3]),
            Self::None => ([0.0; 3], [1.0 / 255.0; 3]),
            Self::Custom(means, deviations) => (means, deviations),
        }
    }

    fn words(self) -> &'static str {
        match self {
            Self::Unit => "0 to 1",
            Self::ImageNet => "normalised for ImageNet",
            Self::Signed => "-1 to 1",
            Self::None => "0 to 255",
            Self::Custom(..) => "normalised as given",
        }
    }
}

impl std::fmt::Display for Normalize {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Custom(means, deviations) => {
                write!(f, "{}/{}", join(means, ","), join(deviations, ","))
            }
            named => f.write_str(&format!("{named:?}").to_lowercase()),
        }
    }
}

/// Reads `unit`, `imagenet`, `signed`, `none` or `M,M,M/S,S,S`.
impl FromStr for Normalize {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let numbers = |list: &str| {
            let number = |item: &str| item.trim().parse().ok().filter(|it: &f64| it.is_finite());
            match *list.split(',').map(number).collect::<Option<Vec<_>>>()? {
                [all] => Some([all; 3]),
                [red, green, blue] => Some([red, green, blue]),
                _ => None,
            }
        };
        let lists = text.split_once('/');
        let lists = lists.and_then(|(means, deviations)| numbers(means).zip(numbers(deviations)));
        match (&*text.trim().to_lowercase(), lists) {
            ("unit", _) => Ok(Self::Unit),
            ("imagenet", _) => Ok(Self::ImageNet),
            ("signed", _) => Ok(Self::Signed),
            ("none", _) => Ok(Self::None),
            (_, Some((means, deviations))) => Ok(Self::Custom(means, deviations)),
            _ => Err(Error::input(
                "expected unit, imagenet, signed, none, or means and deviations such as \
                 0.5,0.5,0.5/0.2,0.2,0.2",
            )),
        }
    }
}

/// The order of a picture's channels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ChannelOrder {
    /// Red, green, blue.
    #[default]
    Rgb,
    /// Blue, green, red, as OpenCV has them.
    Bgr,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Preprocessing {
    /// `None` unless the user has chosen.
    pub normalize: Option<Normalize>,
    pub order: ChannelOrder,
}

/// A picture as it was fed.
#[derive(Clone)]
pub struct Picture {
    /// What was done to it, in words.
    pub steps: String,
    pub has_own_size: bool,
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub pixels: Arc<RgbImage>,
}

/// Which axes of an input are what.
#[derive(Clone, Copy)]
pub struct Layout {
    channels: u64,
    is_channels_last: bool,
    /// `None` if the input has no such axis.
    batch: Option<u64>,
    height: Option<u64>,
    width: Option<u64>,
}

impl Layout {
    pub fn of(known: &Type) -> Result<Self> {
        let unfit = || {
            Error::input(format!(
                "it takes {known}, and a picture needs floats or bytes with a height, a width, \
                 and 1 or 3 channels"
            ))
        };
        let holds_pixels = |dtype: DType| dtype.is_float() || dtype == DType::UInt8;
        if !known.dtype().is_some_and(holds_pixels) {
            return Err(unfit());
        }
        let (batch, [first, middle, last]) = match known.shape().ok_or_else(unfit)? {
            [batch, a, b, c] => (Some(batch.fixed().unwrap_or(1)), [a, b, c]),
            [a, b, c] => (None, [a, b, c]),
            _ => return Err(unfit()),
        };
        let is_named_channels = |size: &Size| size.to_string().to_lowercase().contains("channel");
        let (channels, is_channels_last) = match (first.fixed(), last.fixed()) {
            (Some(3), _) => (3, false),
            (_, Some(3)) => (3, true),
            (Some(1), _) => (1, false),
            (_, Some(1)) => (1, true),
            (_, None) if is_named_channels(last) => (3, true),
            (None, _) if batch.is_some() || is_named_channels(first) => (3, false),
            _ => return Err(unfit()),
        };
        let [height, width] = if is_channels_last {
            [first, middle]
        } else {
            [middle, last]
        };
        Ok(Self {
            channels,
            is_channels_last,
            batch,
            height: height.fixed(),
            width: width.fixed(),
        })
    }

    fn dims(self, height: u64, width: u64) -> Vec<i64> {
        let sizes = if self.is_channels_last {
            [height, width, self.channels]
        } else {
            [self.channels, height, width]
        };
        let all = self.batch.into_iter().chain(sizes);
        all.map(|size| size as i64).collect()
    }
}

#[cfg(feature = "cli")]
pub fn takes_picture(input: crate::ir::Value<'_>) -> bool {
    let known = input.declared_type();
    known.is_some_and(|known| Layout::of(known).is_ok()) && !crate::run::outputs::is_cache(input)
}

/// `known` is the input's type, with the sizes that the user has set.
pub fn read(path: &Path, known: &Type, options: Preprocessing) -> Result<(Array, Picture)> {
    let layout = Layout::of(known)?;
    let dtype = known.dtype().unwrap_or(DType::Float32);
    let normalize = match options.normalize {
        _ if dtype.is_float() => options.normalize.unwrap_or_default(),
        None | Some(Normalize::None) => Normalize::None,
        Some(_) => {
            return Err(Error::input(
                "the input takes bytes, so --normalize cannot be applied",
            ));
        }
    };
    let (means, deviations) = normalize.means_and_deviations();
    if deviations.iter().any(|&deviation| deviation <= 0.0) {
        return Err(Error::input(
            "each deviation of --normalize must be above 0",
        ));
    }
    if layout.channels == 1 && (means != [means[0]; 3] || deviations != [deviations[0]; 3]) {
        return Err(Error::input(
            "the input has one channel, so --normalize takes one mean and deviation, as in 0.5/0.2",
        ));
    }

    let mut image = DynamicImage::from(decode(path)?.into_rgb8());
    if layout.channels == 1 {
        image = luma(&image.into_rgb8()).into();
    }
    let own = [image.height(), image.width()].map(u64::from);
    let [height, width] = [
        layout.height.unwrap_or(own[0]),
        layout.width.unwrap_or(own[1]),
    ];
    let dims = layout.dims(height, width);
    let mut steps = format!("{}x{}", own[0], own[1]);
    if count_of(&dims) == 0 || count_of(&dims) as u64 > 3 * MAX_PIXELS {
        let sizes: Vec<_> = dims.iter().copied().map(Size::declared).collect();
        return Err(Error::input(format!(
            "no picture can have the shape {}",
            shape_text(&sizes)
        )));
    }
    if [height, width] != own {
        ensure_available(BYTES_PER_RESIZED_PIXEL * height * own[1].max(width))?;
        image = image.resize_exact(width as u32, height as u32, FilterType::Triangle);
        steps += &format!(" resized to {height}x{width}");
    }
    let (colours, sources) = match (layout.channels, options.order) {
        (1, _) => ("grey", [0; 3]),
        (_, ChannelOrder::Rgb) => ("RGB", [0, 1, 2]),
        (_, ChannelOrder::Bgr) => ("BGR", [2, 1, 0]),
    };

    let pixels = image.into_rgb8();
    let (area, channels) = ((height * width) as usize, layout.channels as usize);
    let numbers = (0..count_of(&dims)).map(|index| {
        let (pixel, channel) = if layout.is_channels_last {
            (index / channels % area, index % channels)
        } else {
            (index % area, index / area % channels)
        };
        let source = sources[channel];
        let byte = f64::from(pixels.as_raw()[3 * pixel + source]);
        match normalize {
            Normalize::None => byte,
            _ => (byte / 255.0 - means[source]) / deviations[source],
        }
    });
    let array = Array::of_numbers(dtype, dims, numbers)
        .ok_or_else(|| Error::unsupported(format!("a picture cannot be written as {dtype}")))?;
    let picture = Picture {
        steps: format!("{steps}, {colours}, {}", normalize.words()),
        has_own_size: layout.height.is_none() || layout.width.is_none(),
        pixels: pixels.into(),
    };
    Ok((array, picture))
}

fn decode(path: &Path) -> Result<DynamicImage> {
    let bytes = super::files::read_whole(path, MAX_FILE_BYTES)?;
    let broken = |error| Error::malformed(format!("the picture cannot be decoded: {error}"));
    let format = image::guess_format(&bytes).map_err(broken)?;
    if format == ImageFormat::Jpeg && !has_end_marker(&bytes) {
        return Err(Error::malformed("the picture is cut short"));
    }
    let reader = ImageReader::with_format(Cursor::new(bytes), format);
    let mut decoder = reader.into_decoder().map_err(broken)?;
    let (width, height) = decoder.dimensions();
    if u64::from(width) * u64::from(height) > MAX_PIXELS {
        return Err(Error::limit(format!(
            "the picture is {height}x{width}, and may have {} pixels at most",
            grouped(MAX_PIXELS)
        )));
    }
    ensure_available(2 * decoder.total_bytes())?;
    let orientation = decoder.orientation().map_err(broken)?;
    let mut image = DynamicImage::from_decoder(decoder).map_err(broken)?;
    image.apply_orientation(orientation);
    Ok(image)
}

/// The decoder fills in a JPEG that is cut short. A thumbnail has an end marker of its own, so the
/// segments before the first scan are skipped.
fn has_end_marker(jpeg: &[u8]) -> bool {
    const START_OF_SCAN: u8 = 0xda;
    let mut rest = jpeg.get(2..).unwrap_or_default();
    while let [0xff, marker, high, low, ..] = *rest
        && marker != START_OF_SCAN
    {
        let length = match marker {
            0xff => 1,
            _ => 2 + usize::from(u16::from_be_bytes([high, low])),
        };
        rest = rest.get(length..).unwrap_or_default();
    }
    memchr::memmem::find(rest, &[0xff, 0xd9]).is_some()
}

/// With the weights of ITU-R 601, which models are trained on. The crate has other ones.
fn luma(image: &RgbImage) -> GrayImage {
    GrayImage::from_fn(image.width(), image.height(), |x, y| {
        let [red, green, blue] = image.get_pixel(x, y).0.map(f32::from);
        [(0.299 * red + 0.587 * green + 0.114 * blue).round() as u8].into()
    })
}
